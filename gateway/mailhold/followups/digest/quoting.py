"""Short quotes that the safe read allows and the stored mail contains, word for word."""

import re

from mailhold.message.characters import one_line
from mailhold.message.model import Message
from mailhold.message.safe import safe_read

LONGEST = 160
_SEARCHED = 4000
_SENTENCE_END = re.compile(r"(?<=[.?!؟])\s+|(?<=[。？！])|\n\s*\n")
_GREETING = re.compile(r"\A\s*[^\n]{1,40}[,:]\s*\n")


def quote_of(message: Message, claimed: str | None = None) -> str | None:
    """`claimed` if the mail says that. Without one, its first question or else its opening."""
    if message.flags:
        return None
    safe = safe_read(message).new_text
    if claimed is None:
        pieces = _SENTENCE_END.split(_GREETING.sub("", safe[:_SEARCHED]))
        sentences = [line for piece in pieces if len(line := one_line(piece)) >= 12]
        choices = sorted(sentences, key=lambda line: not line.endswith(("?", "？", "؟")))
    else:
        choices = [one_line(claimed)]
    shown, stored = one_line(safe), one_line(message.text)
    # What the safe read has masked or cut is in one of the two only.
    exact = next((line for line in choices if line and line in shown and line in stored), None)
    if exact is None or len(exact) <= LONGEST:
        return exact
    return f"{exact[:LONGEST].rpartition(' ')[0] or exact[: LONGEST - 1]}…"
