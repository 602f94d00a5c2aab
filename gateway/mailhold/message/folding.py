"""Text without the differences that a reader looks past: case, accents, widths and look-alikes."""

import re
import unicodedata
from functools import lru_cache

from mailhold.message.characters import beyond_ascii, is_invisible

# Cyrillic, Greek and small capitals that pass for Latin letters in one case or the other.
_LOOK_ALIKES = str.maketrans(
    "авекмнорстухіјѕԁԛԝαβεηικμνορτυχıɡɑᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢøłđ’‘ʼ“”„«»。、",
    'abekmhopctyxijsdqwabenikmvoptuxigaabcdefghijklmnoprstuvwyzold\'\'\'""""".,',
)
# White letters in black circles and squares, which Unicode does not decompose.
_LOOK_ALIKES |= {first + n: ord("a") + n for first in (0x1F150, 0x1F170) for n in range(26)}
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u065f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]")
_FEW_CHARACTERS = 48


def fold(text: str) -> str:
    """For comparing only: the result is not fit to be shown, and its length may differ."""
    if text.isascii():
        return text.lower()
    changes = {old: new for old in set(beyond_ascii(text)) if (new := _folded(old)) != old}
    # Translating costs as much as some fifty replacements.
    if len(changes) > _FEW_CHARACTERS:
        text = text.translate(str.maketrans(changes))
    else:
        for old, new in changes.items():
            text = text.replace(old, new)
    return text.encode(errors="replace").lower().decode()


@lru_cache(maxsize=16_384)
def _folded(character: str) -> str:
    if character.isspace():
        return " "
    if is_invisible(character) or not character.isprintable():
        return ""
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", character).casefold())
    letters = unicodedata.normalize("NFC", letters).translate(_LOOK_ALIKES)
    is_sign = len(letters) == 1 and unicodedata.category(letters)[0] in "PS"
    return " " if is_sign and not letters.isascii() else letters
