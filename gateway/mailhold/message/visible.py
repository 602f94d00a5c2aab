"""Shows the characters that would otherwise hide text, reorder it or drive a terminal."""

import re
import unicodedata

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Drawn as nothing, though Unicode files them as letters, marks, symbols or unassigned.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\ufffc\U0001d159\U000e0000-\U000e0fff]"
)
# Format characters of Arabic script that have a shape of their own.
_DRAWN = "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u08e2"

_EMOJI = (
    "[\xa9\xae\u203c\u2049\u2122\u2139\u2194-\u21aa\u231a-\u23ff\u24c2\u25aa-\u27bf\u2934\u2935"
    "\u2b05-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
# Arabic, Syriac, N'Ko, the scripts of India and Sri Lanka, Myanmar, Khmer and Mongolian.
_JOINING = (
    "[\u0620-\u06d3\u06d5\u06fa-\u06ff\u0710-\u077f\u07ca-\u07f5\u0900-\u0dff\u1000-\u109f"
    "\u1780-\u17b3\u17b6-\u17d3\u1820-\u18aa]"
)
_VIRAMA = "[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca]"
# Tag characters spell ASCII unseen, so only the three flags that clients draw may use them.
_FLAG_TAGS = "|".join(
    "".join(chr(0xE0000 + ord(letter)) for letter in region)
    for region in ("gbeng", "gbsct", "gbwls")
)
_ORDINARY_USE = re.compile(
    f"(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|[\ufe0e\ufe0f])"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    f"|(?<=\U0001f3f4)(?:{_FLAG_TAGS})\U000e007f"
    f"|(?<={_JOINING})[\u200c\u200d](?={_JOINING})"
    f"|(?<={_VIRAMA})[\u200c\u200d]"
    "|(?<=[\u1820-\u18aa])[\u180b-\u180f]"
)


def make_visible(text: str, *, one_line: bool = False) -> str:
    """Replace each such character with a marker like ⟦U+202E⟧, except where writing needs it."""
    kept = "\t" if one_line else "\t\n"
    markers = {ord(c): f"⟦U+{ord(c):04X}⟧" for c in set(text) if c not in kept and _is_hidden(c)}
    if not markers:
        return text
    pieces = []
    position = 0
    for use in _ORDINARY_USE.finditer(text):
        pieces += [text[position : use.start()].translate(markers), use[0]]
        position = use.end()
    return "".join([*pieces, text[position:].translate(markers)])


def _is_hidden(character: str) -> bool:
    if unicodedata.category(character) in _HIDDEN_CATEGORIES:
        return character not in _DRAWN
    return bool(_BLANK.match(character))
