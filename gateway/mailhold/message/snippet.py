"""One line of a text, around a word that was searched for."""

import re
from collections.abc import Callable, Sequence

from mailhold.message.folding import fold

_LENGTH = 200
_LEAD = 60
# Never shown, since a code with spaces in it may have been cut in two there.
_EDGE = 40
_MOST_SEARCHED = 200_000
_FIRST_CHUNK = 2048
_MAX_CHUNK = 32_768
_SPACE = re.compile(r"[ \n]|\Z")


def snippet(text: str, words: Sequence[str], treat: Callable[[str], str]) -> str:
    """`treat` gets whole words only, and more than is shown.

    The words are sought in what it returns. Were they sought in `text`, the place of the snippet
    would tell a right guess at hidden text from a wrong one.
    """
    size = _MOST_SEARCHED if words else 2 * (_LENGTH + _EDGE)
    while True:
        end = _word_end(text, size)
        treated, ends_text = treat(text[:end]), end == len(text)
        if ends_text or len(treated) >= _LENGTH + _EDGE:
            break
        size *= 4
    shown = treated if ends_text else treated[:-_EDGE]
    return _line(shown, _first_found(shown, words), ends_text=ends_text)


def _line(text: str, at: int, *, ends_text: bool) -> str:
    start = max(0, at - _LEAD)
    if start and (space := _SPACE.search(text, start - 1, at)) and space[0]:
        start = space.end()
    end = start + 2 * _LENGTH
    line = " ".join(text[start:end].split())
    if len(line) > _LENGTH:
        space_at = line.rfind(" ", _LENGTH - 30, _LENGTH)
        line, ends_text = line[: space_at if space_at > 0 else _LENGTH], False
    is_start = not text[:start].strip()
    is_end = ends_text and not text[end:].strip()
    return f"{'' if is_start else '…'}{line}{'' if is_end else '…'}"


def _first_found(text: str, words: Sequence[str]) -> int:
    for word in filter(None, (fold(word).strip() for word in words)):
        if (place := _find(text, word)) >= 0:
            return place
    return 0


def _find(text: str, word: str) -> int:
    """Where the folded word starts a word of the text, or else where it is inside one, or -1."""
    start, size, inside = 0, _FIRST_CHUNK, None
    while start < len(text):
        chunk = text[start : start + size + 2 * len(word)]
        folded = fold(chunk)
        at = folded.find(word)
        while at >= 0:
            previous = folded[at - 1] if at else text[start - 1 : start]
            if not (previous.isascii() and previous.isalnum() and word.isascii()):
                return start + _unfolded_place(chunk, at)
            inside = inside or (start, chunk, at)
            at = folded.find(word, at + len(word))
        start, size = start + size, min(2 * size, _MAX_CHUNK)
    return inside[0] + _unfolded_place(*inside[1:]) if inside else -1


def _unfolded_place(text: str, at: int) -> int:
    if text.isascii() or len(fold(text[:at])) == at:
        return at
    low, high = 0, len(text)
    length_to_low = 0
    while high - low > 1:
        middle = (low + high) // 2
        length = length_to_low + len(fold(text[low:middle]))
        if length <= at:
            low, length_to_low = middle, length
        else:
            high = middle
    return low


def _word_end(text: str, place: int) -> int:
    space = _SPACE.search(text, min(place, len(text)))
    return space.start() if space else len(text)
