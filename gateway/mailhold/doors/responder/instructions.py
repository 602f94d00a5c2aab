"""The file in which the owner tells the responder how to answer."""

import os
import re
from pathlib import Path

from mailhold.config import Settings
from mailhold.config.written import NOT_UTF8, UNDECODABLE, line_place, read_text
from mailhold.errors import SettingsError

DEFAULT_FILE = "instructions.md"
MOST_CHARACTERS = 32_000

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
# It has no blanks to fill in, since a model would copy them into mail.
_TEMPLATE = """\
<!-- Tell the responder how to answer, as you would a new colleague. A change counts from the next
mail. Comments like this one are left out. Anything else can end up in a reply: no secrets. -->

# Who we are

<!-- For example: We are a bicycle shop in Leeds. You answer customers' questions. -->

# Facts that you may give out

<!-- Opening hours, prices, delivery times, how to return something. It knows nothing else. -->

# How to write

Be brief, friendly and plain. Answer in the language of the mail.
If you do not know the answer, say that we will look into it.
Promise no dates, refunds or discounts.

# When not to reply

Do not reply to advertising, to a mail that only says thanks, or to legal threats.
"""


def file_of(settings: Settings) -> Path:
    return _chosen(settings) or settings.home / DEFAULT_FILE


def write_template(settings: Settings) -> bool:
    """Never to a file that the owner named: if that is missing, its name is mistyped."""
    file = file_of(settings)
    if _chosen(settings) or os.path.lexists(file):
        return False
    try:
        file.write_text(_TEMPLATE, encoding="utf-8")
    except OSError as error:
        raise SettingsError(f"{file} cannot be written: {error.strerror}.") from None
    return True


def read(settings: Settings) -> str:
    file = file_of(settings)
    written = read_text(file)
    if written.startswith(("{\\rtf", "%PDF-")):
        raise SettingsError(f"{file} is a formatted document. Save it as plain text.")
    if UNDECODABLE in written:
        line = written.count("\n", 0, written.index(UNDECODABLE)) + 1
        raise SettingsError(f"{line_place(file, line)}: the line {NOT_UTF8}")
    if written.rfind("<!--") > written.rfind("-->"):
        line = written.count("\n", 0, written.rfind("<!--")) + 1
        raise SettingsError(f"{line_place(file, line)}: the comment has no end. Close it with -->")
    text = _meant(written)
    if not text:
        raise SettingsError(f"{file} is empty. Write in it how the responder should answer.")
    if len(text) > MOST_CHARACTERS:
        raise SettingsError(f"{file} has over {MOST_CHARACTERS:,} characters. Shorten it.")
    return text


def is_template(text: str) -> bool:
    return text == _meant(_TEMPLATE)


def _chosen(settings: Settings) -> Path | None:
    return settings.responder.instructions if settings.responder else None


def _meant(written: str) -> str:
    lines = _COMMENT.sub("", written).removesuffix("\x1a").split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip()
