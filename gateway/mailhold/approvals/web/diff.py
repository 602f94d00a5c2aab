"""A line diff with the changed words picked out, since a paragraph of mail is often one line."""

import difflib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

# Comparing is quadratic at worst. Past these, whole lines are marked.
_MOST_LINES = 2000
_MOST_WORDS = 1500
_WORD = re.compile(r"\w+|\W")


@dataclass(frozen=True, slots=True)
class Change:
    # "+", "-" or " ".
    sign: str
    # The text in pieces, each with whether it is what changed.
    pieces: tuple[tuple[str, bool], ...]


def lines_between(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
    """In the form of a card's `changes`."""
    if max(len(old), len(new)) > _MOST_LINES:
        return [] if old == new else [(" ", "The text is too long to compare.")]
    lines = list(difflib.unified_diff(old, new, lineterm="", n=1))[3:]
    return [(" ", "…") if line[0] == "@" else (line[0], line[1:]) for line in lines]


def by_word(lines: Iterable[tuple[str, str]]) -> list[Change]:
    changes: list[Change] = []
    for is_context, group in itertools.groupby(lines, lambda line: line[0] == " "):
        run = list(group)
        if is_context:
            changes += [Change(" ", ((text, False),)) for _, text in run]
        else:
            changes += _replacement(*([text for s, text in run if s == sign] for sign in "-+"))
    return changes


def _replacement(removed: list[str], added: list[str]) -> Iterator[Change]:
    old, new = _WORD.findall("\n".join(removed)), _WORD.findall("\n".join(added))
    kept_old: set[int] = set()
    kept_new: set[int] = set()
    if max(len(old), len(new)) <= _MOST_WORDS:
        for a, b, size in difflib.SequenceMatcher(None, old, new).get_matching_blocks():
            if "".join(old[a : a + size]).strip():
                kept_old.update(range(a, a + size))
                kept_new.update(range(b, b + size))
    if removed:
        yield Change("-", _pieces(old, kept_old))
    if added:
        yield Change("+", _pieces(new, kept_new))


def _pieces(words: list[str], kept: set[int]) -> tuple[tuple[str, bool], ...]:
    runs = itertools.groupby(enumerate(words), lambda word: word[0] not in kept)
    return tuple(("".join(word for _, word in run), changed) for changed, run in runs)
