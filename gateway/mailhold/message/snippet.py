"""One line of a text, around a word that was searched for, without reading all of the text."""

import re
from collections.abc import Callable, Sequence

from mailhold.message.folding import fold

_LENGTH = 200
_LEAD = 60
# Never shown, since a code with spaces in it may have been cut in two there.
_EDGE = 40
_FIRST_CHUNK = 2048
_MAX_CHUNK = 32_768
_SPACE = re.compile(r"[ \n]|\Z")


def snippet(text: str, words: Sequence[str], treat: Callable[[str], str]) -> str:
    """`treat` gets whole words only, and more on both sides than is shown."""
    word, place = _first_found(text, words)
    margin = 2 * (_LENGTH + _EDGE)
    while True:
        start, end = _word_start(text, place - margin + _LENGTH), _word_end(text, place + margin)
        treated = treat(text[start:end])
        # Long links and padding shrink, so where the word now stands has to be found again.
        at = _find(treated, word) if word else 0
        if at < 0:
            at = len(treat(text[start : _word_start(text, place)]))
        has_context = at >= _LEAD + _EDGE or start == 0
        if has_context and (len(treated) - at >= _LENGTH + _EDGE or end == len(text)):
            break
        if margin > len(text) + _LENGTH:
            break
        margin *= 4
    last = len(treated) if end == len(text) else len(treated) - _EDGE
    return _line(treated[:last], at, starts_text=start == 0, ends_text=end == len(text))


def _line(text: str, at: int, *, starts_text: bool, ends_text: bool) -> str:
    start = max(0, at - _LEAD)
    if start and (space := _SPACE.search(text, start - 1, at)) and space[0]:
        start = space.end()
    end = start + 2 * _LENGTH
    line = " ".join(text[start:end].split())
    if len(line) > _LENGTH:
        space_at = line.rfind(" ", _LENGTH - 30, _LENGTH)
        line, ends_text = line[: space_at if space_at > 0 else _LENGTH], False
    is_start = starts_text and not text[:start].strip()
    is_end = ends_text and not text[end:].strip()
    return f"{'' if is_start else '…'}{line}{'' if is_end else '…'}"


def _first_found(text: str, words: Sequence[str]) -> tuple[str, int]:
    for word in filter(None, (fold(word).strip() for word in words)):
        if (place := _find(text, word)) >= 0:
            return word, place
    return "", 0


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


def _word_start(text: str, place: int) -> int:
    if place <= 0:
        return 0
    space = text.rfind(" ", 0, place)
    return max(space, text.rfind("\n", space + 1, place)) + 1


def _word_end(text: str, place: int) -> int:
    space = _SPACE.search(text, min(place, len(text)))
    return space.start() if space else len(text)
