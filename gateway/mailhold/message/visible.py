"""Shows the characters that would otherwise hide text, reorder it or drive a terminal."""

import unicodedata

from mailhold.message.characters import INVISIBLE_RUN, is_invisible, is_part_of_writing

# Controls, surrogates, private characters, and line and paragraph separators.
_UNDRAWN_CATEGORIES = {"Cc", "Cs", "Co", "Zl", "Zp"}


def make_visible(text: str, *, one_line: bool = False) -> str:
    """Replace each such character with a marker like ⟦U+202E⟧, except where writing needs it."""
    kept = "\t" if one_line else "\t\n"
    markers = {ord(c): f"⟦U+{ord(c):04X}⟧" for c in set(text) if c not in kept and _is_hidden(c)}
    if not markers:
        return text
    pieces = []
    position = 0
    for run in filter(is_part_of_writing, INVISIBLE_RUN.finditer(text)):
        pieces += [text[position : run.start()].translate(markers), run[0]]
        position = run.end()
    return "".join([*pieces, text[position:].translate(markers)])


def _is_hidden(character: str) -> bool:
    return unicodedata.category(character) in _UNDRAWN_CATEGORIES or is_invisible(character)
