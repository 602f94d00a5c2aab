"""What the GIN index is told of a mail, and what it is asked.

It only names candidates: every mail that meets a criterion, and perhaps more. So it needs no
positions or weights, and their limits do not matter. Lexemes are written out, and pass no parser or
dictionary. Terms hold no ASCII sign, so none is syntax or can be taken for a lexeme made up here.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from mailhold.message.criteria import AllOf, AnyOf, Criterion, Not, Phrase, Tagged
from mailhold.message.terms import Field

# In characters. A lexeme may have 2 kB.
LONGEST = 200
# So many characters of a line hold all of a text that drafts are compared with, spaced out.
BEGINNING = 200_000
# A tsvector may have 1 MB, and the connection's escapes can double a text.
_MOST_BYTES = 500_000
# Tags, the terms of a header, and words. Like the terms themselves, this must never change.
_KEPT = re.compile(r"[§/]|[^0-9]{1,24}\Z")

# A mail with too many terms is mostly a log or a dump. It keeps its words and tags, and gets this,
# which makes it a candidate wherever something else is sought.
_WORDS_ONLY = "'#'"
# A mail that still has too many keeps only the terms of its beginning, and gets this, which makes
# it a candidate in every search.
_UNLISTED = "'!'"
# Every other mail has this. Without it, a negation would read the whole index.
_LISTED = "'*'"


def vector_of(lines: Mapping[Field, str], tags: Iterable[str]) -> str:
    lexemes = set(tags)
    for field, line in lines.items():
        terms = line.split(" ")
        lexemes.update(terms)
        if field is not Field.BODY:
            lexemes.update(_in_field(field, term) for term in terms if term)
    lexemes.discard("")
    if max(map(len, lexemes)) > LONGEST:
        lexemes = {lexeme[:LONGEST] for lexeme in lexemes}
    if listed := _listed(lexemes):
        return listed
    listed = _listed(filter(_KEPT.match, lexemes))
    return f"{_WORDS_ONLY} {listed}" if listed else f"{_UNLISTED} {_beginning(lines[Field.BODY])}"


def query_for(wanted: Criterion) -> str | None:
    """None if the index can rule out no mail."""
    query = _query(wanted, is_negated=False)
    return query and f"{query} | {_UNLISTED}"


def query_for_beginning(terms: Sequence[str]) -> str | None:
    """For mail that has them all within BEGINNING. Every draft asks, so a huge one must earn it."""
    return _with(Phrase(tuple(terms)))


def _beginning(line: str) -> str:
    length = BEGINNING
    while not (listed := _listed({it[:LONGEST] for it in line[:length].split(" ") if it} or "*")):
        length //= 2
    return listed


def _listed(lexemes: Iterable[str]) -> str | None:
    quoted = "' '".join(lexemes)
    return f"{_LISTED} '{quoted}'" if len(quoted.encode()) <= _MOST_BYTES else None


def _query(wanted: Criterion, *, is_negated: bool) -> str | None:
    match wanted:
        case Not(part):
            return _query(part, is_negated=not is_negated)
        case AllOf(parts) | AnyOf(parts):
            queries = [query for part in parts if (query := _query(part, is_negated=is_negated))]
            if isinstance(wanted, AllOf) != is_negated:
                return _joined("&", queries)
            return _joined("|", queries) if len(queries) == len(parts) else None
        case Tagged(tag):
            return _query(Phrase((tag,)), is_negated=is_negated)
        case Phrase(terms) if terms:
            return _without(wanted) if is_negated else _with(wanted)
    return None


def _with(phrase: Phrase) -> str | None:
    choices = []
    for field in phrase.fields or (Field.BODY,):
        lexemes = [_in_field(field, term)[:LONGEST] for term in phrase.terms]
        start = lexemes.pop() if phrase.is_prefix else None
        needed = [f"'{it}'" if _KEPT.match(it) else f"('{it}' | {_WORDS_ONLY})" for it in lexemes]
        needed += [f"('{start}':* | {_WORDS_ONLY})"] if start else []
        choices.append(f"({' & '.join(needed)})")
    return _joined("|", choices)


def _without(phrase: Phrase) -> str | None:
    """Only where a lexeme proves that a mail has the phrase."""
    lexemes = [_in_field(field, phrase.terms[0]) for field in phrase.fields or (Field.BODY,)]
    if len(phrase.terms) > 1 or Field.BODY in phrase.fields or max(map(len, lexemes)) >= LONGEST:
        return None
    return _joined("&", [_LISTED, *(f"!'{it}'{':*' * phrase.is_prefix}" for it in lexemes)])


def _in_field(field: Field, term: str) -> str:
    """A bare term stands for any field. The body, being most of a mail, has no others."""
    return term if field is Field.BODY else f"/{field}/{term}"


def _joined(operator: str, queries: list[str]) -> str | None:
    return f"({f' {operator} '.join(queries)})" if queries else None
