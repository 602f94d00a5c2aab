"""What the GIN index is told of a mail, and what it is asked.

It only names candidates: every mail that meets a criterion, and perhaps more. So it needs no
positions or weights, and their limits do not matter. Lexemes are written out, and pass no parser or
dictionary. Terms hold no ASCII sign, so none is syntax or can be taken for a lexeme made up here.
"""

from collections.abc import Iterable, Mapping

from mailhold.message.criteria import AllOf, AnyOf, Criterion, Not, Phrase, Tagged
from mailhold.message.terms import Field

# In characters. A lexeme may have 2 kB.
LONGEST = 200
# A tsvector may have 1 MB, and the connection's escapes can double a text.
MOST_BYTES = 500_000

# The one lexeme of a mail that has too many. Such a mail is a candidate in every search.
_TOO_MANY = "'!'"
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
    listed = "' '".join(lexemes)
    return _TOO_MANY if len(listed.encode()) > MOST_BYTES else f"{_LISTED} '{listed}'"


def query_for(wanted: Criterion) -> str | None:
    """None if the index can rule out no mail."""
    query = _query(wanted, is_negated=False)
    return query and f"{query} | {_TOO_MANY}"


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
            query, is_exact = _phrase(wanted)
            if not is_negated:
                return query
            return f"({_LISTED} & !{query})" if is_exact else None
    return None


def _phrase(phrase: Phrase) -> tuple[str | None, bool]:
    """Also says whether each mail that has these lexemes has the phrase."""
    is_exact = len(phrase.terms) == 1 and Field.BODY not in phrase.fields
    choices = []
    for field in phrase.fields or (Field.BODY,):
        lexemes = [_in_field(field, term) for term in phrase.terms]
        is_exact &= len(lexemes[0]) < LONGEST
        quoted = " & ".join(f"'{lexeme[:LONGEST]}'" for lexeme in lexemes)
        choices.append(f"({quoted}{':*' * phrase.is_prefix})")
    return _joined("|", choices), is_exact


def _in_field(field: Field, term: str) -> str:
    """A bare term stands for any field. The body, being most of a mail, has no others."""
    return term if field is Field.BODY else f"/{field}/{term}"


def _joined(operator: str, queries: list[str]) -> str | None:
    return f"({f' {operator} '.join(queries)})" if queries else None
