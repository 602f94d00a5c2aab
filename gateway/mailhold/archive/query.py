"""Reads what a person types into a search box. Any text is a query."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from mailhold.archive import operators
from mailhold.message.criteria import (
    EVERYTHING,
    NOTHING,
    Criterion,
    Phrase,
    all_of,
    any_of,
    negated,
)
from mailhold.message.terms import terms_of

MOST_TERMS = 100
_MOST_CHARACTERS = 5000
# Parentheses nested deeper are ignored, which keeps well within the limits of SQLite's parsers.
_DEEPEST = 5

_QUOTES = '"“”„‟«»＂「」『』'
_TOKEN = re.compile(
    rf"""(?P<minus>[-−–]+(?=[^\s)）]))?
    (?:(?P<name>(?ai:{"|".join(operators.NAMES)}))[:：]\s*+(?=[^)）]))?
    (?:(?P<open>[(（]) | (?P<close>[)）])
      | [{_QUOTES}](?P<quoted>[^{_QUOTES}]*)(?:[{_QUOTES}](?P<star>\*)?)?
      | (?P<bare>[^\s()（）{_QUOTES}]+))""",
    re.VERBOSE,
)
_EDGES = re.compile(r"\A[ -/:-@\[-`{-~]+|(?<![ -/:-@\[-`{-~])[ -/:-@\[-`{-~]+\Z")


@dataclass(frozen=True, slots=True)
class Query:
    wanted: Criterion
    # The words and phrases to show in a hit, as they were typed.
    words: tuple[str, ...]
    # Sentences on what was not taken as it may have been meant.
    notes: tuple[str, ...]


def parse_query(text: str, now: datetime, own_addresses: Sequence[str] = ()) -> Query:
    """Dates are read in the time zone of `now`."""
    if not text.strip():
        return Query(EVERYTHING, (), ())
    parser = _Parser(text, now, own_addresses)
    wanted = parser.group("", is_negated=False, depth=0)
    if wanted is None:
        parser.notes.append("There is no word to look for. Signs and emoji are not searched.")
    return Query(
        wanted or NOTHING, *(tuple(dict.fromkeys(x)) for x in (parser.words, parser.notes))
    )


class _Parser:
    def __init__(self, text: str, now: datetime, own_addresses: Sequence[str]) -> None:
        self.words: list[str] = []
        self.notes: list[str] = []
        self._now, self._own_addresses = now, own_addresses
        self._room = MOST_TERMS
        if len(text) > _MOST_CHARACTERS:
            self._note_cut()
        storable = text[:_MOST_CHARACTERS].encode(errors="replace").decode()
        self._tokens = deque(_TOKEN.finditer(storable))

    def group(self, name: str, *, is_negated: bool, depth: int) -> Criterion | None:
        """Up to the closing parenthesis. As in Gmail, OR binds its two neighbours only."""
        choices: list[list[Criterion]] = []
        after_or = after_not = False
        ignored_parentheses = 0
        while self._tokens:
            token = self._tokens.popleft()
            if token["close"]:
                if depth and not ignored_parentheses:
                    break
                ignored_parentheses = max(0, ignored_parentheses - 1)
            elif token["open"] and depth == _DEEPEST:
                ignored_parentheses += 1
                self.notes.append(f"Parentheses more than {_DEEPEST} deep were ignored.")
            elif token[0] in ("OR", "|") and choices and self._has_operand():
                after_or = True
            elif token[0] == "NOT" and self._has_operand():
                after_not = not after_not
            elif not (token[0] == "AND" and choices and self._has_operand()):
                negates = after_not != bool(token["minus"])
                if part := self._part(token, name, is_negated != negates, depth):
                    if not after_or:
                        choices.append([])
                    choices[-1].append(negated(part) if negates else part)
                after_or = after_not = False
        return all_of(*(any_of(*choice) for choice in choices)) if choices else None

    def _has_operand(self) -> bool:
        return bool(self._tokens) and not self._tokens[0]["close"]

    def _part(
        self, token: re.Match[str], name: str, is_negated: bool, depth: int
    ) -> Criterion | None:
        name = (token["name"] or name).lower()
        if token["open"]:
            return self.group(name, is_negated=is_negated, depth=depth + 1)
        if not self._room:
            self._note_cut()
            return None
        value = token["bare"] or token["quoted"] + (token["star"] or "")
        if exact := operators.exact(name, value.strip(), self._now, self._own_addresses):
            self._room -= 1
            return exact
        if name in operators.TAKES:
            self.notes.append(f"{name}: takes {operators.TAKES[name]}, so it was read as a word.")
            name, value = "", f"{name}:{value}"
        elif not name and (lacking := operators.LACKING.match(token["bare"] or "")):
            self.notes.append(f"{lacking[1]}: is not an operator here, so it was read as a word.")
        if not (terms := terms_of(value)):
            return None
        if len(terms) > self._room:
            self._note_cut()
            del terms[self._room :]
        self._room -= len(terms)
        if not is_negated and name in ("", "subject"):
            self.words.append(_EDGES.sub("", " ".join(value.split())))
        return Phrase(tuple(terms), operators.FIELDS.get(name, ()), value.endswith("*"))

    def _note_cut(self) -> None:
        self.notes.append(
            f"Only the start of the query was used: the limit is {MOST_TERMS} words "
            f"and {_MOST_CHARACTERS:,} characters."
        )
