"""Finds the newest mail that meets a criterion, in PostgreSQL.

A statement takes candidates in their order, and judges one after another until it has enough. What
is common is soon found among the latest mails. For the rest the indexes name the candidates, since
GIN gives all of its matches or none. That choice is made here, and the statements leave the planner
no other, because it knows nothing of a store that was just filled.
"""

from collections.abc import Collection, Sequence
from typing import Any

from mailhold.message.criteria import AllOf, AnyOf, Criterion, Mark, Not, Phrase, Since, Tagged
from mailhold.message.terms import Field
from mailhold.store.backend import Tx
from mailhold.store.positions import first_at
from mailhold.store.postgres import lexemes

# So many of the latest mails are judged first.
_GLANCE = 128
# If one in so many of them is a hit, going on is quicker than the index.
_COMMON = 40

_ALL = "SELECT position AS at FROM messages"
# These repeat the conditions of the partial indexes.
_MARKED = {
    Mark.UNREAD: "locations WHERE flags & 1 <> 0",
    Mark.FLAGGED: "locations WHERE flags & 4 <> 0",
    Mark.SENT: "messages WHERE is_sent",
    Mark.INBOX: "locations WHERE ((account, folder) IN "
    "(SELECT account, name FROM folders WHERE role = 'inbox')) IS TRUE",
}
# Each column that is asked for is unpacked once, and not once for each term.
_LINES = f"""(
    SELECT {", ".join(f"{name} || '' AS {name}" for name in (*Field, "tags"))},
    concat_ws('|', {", ".join(Field)}) AS anywhere FROM search WHERE position = at OFFSET 0
) AS lines"""
_BEGINNINGS = ", ".join(f"substr({name}, 1, {lexemes.BEGINNING})" for name in Field)
# The pattern is a quick first test, and the window the exact one.
_HOLDERS = f"""
    SELECT ARRAY(
        SELECT at FROM (SELECT at FROM search_candidates(query) ORDER BY at OFFSET 0) AS candidates
        WHERE (
            SELECT CASE WHEN line ~ pattern THEN EXISTS (
                SELECT FROM (
                    SELECT array_agg(term) OVER (ORDER BY n RANGE %(reach)s PRECEDING) AS near
                    FROM string_to_table(line, ' ') WITH ORDINALITY AS terms (term, n)
                    WHERE term = ANY(sought)
                ) AS windows WHERE near @> sought
            ) END
            FROM (
                SELECT concat_ws(%(gap)s::text, {_BEGINNINGS}) AS line
                FROM search WHERE position = at OFFSET 0
            ) AS lines
        ) ORDER BY at LIMIT %(most)s
    )
    FROM (
        SELECT query, pattern, string_to_array(words, ' ') AS sought, place
        FROM unnest(%(queries)s::tsquery[], %(patterns)s::text[], %(words)s::text[])
        WITH ORDINALITY AS asked (query, pattern, words, place) OFFSET 0
    ) AS asked ORDER BY place
"""


def positions(tx: Tx, wanted: Criterion, limit: int, before: int, since: int) -> list[int]:
    sql, found = _Statement(), list[int]()
    is_hit, count = f"at >= {since:d} AND {sql.meets(wanted)}", min(_GLANCE, before - since)
    while count > 0:
        latest = _latest(wanted, before)
        more = sql.first(tx, f"{latest} LIMIT {count:d}", is_hit, "DESC", limit - len(found))
        found += more
        if len(found) == limit or count >= before - since:
            break
        last_judged = _rows(tx, f"{latest} LIMIT 1 OFFSET {count - 1:d}", {})
        if not last_judged or (before := last_judged[0][0]) <= since:
            break
        if len(more) * _COMMON < count:
            candidates = (
                f"SELECT at FROM ({sql.candidates(wanted) or _ALL}) AS every "
                f"WHERE at >= {since:d} AND at < {before:d} ORDER BY at DESC"
            )
            return found + sql.first(tx, candidates, is_hit, "DESC", limit - len(found))
        count = 2 * _COMMON * (limit - len(found))
    return found


def in_threads(tx: Tx, wanted: Criterion, thread_refs: Collection[str]) -> dict[str, list[int]]:
    sql = _Statement()
    threads = f"ANY({sql.value(list(thread_refs))}::text[])"
    query = f"""
        SELECT thread_ref, array_agg(at ORDER BY at DESC) FROM (
            SELECT thread_ref, position AS at FROM messages WHERE thread_ref = {threads} OFFSET 0
        ) AS candidates WHERE {sql.meets(wanted)} GROUP BY thread_ref
    """
    return dict(_rows(tx, query, sql.values))


def sent_with(tx: Tx, account: str, wanted: Criterion, most: int) -> list[int]:
    sql = _Statement()
    ours = f"(SELECT is_sent AND account = {sql.value(account)} FROM messages WHERE position = at)"
    is_hit = f"CASE WHEN {ours} THEN {sql.meets(wanted)} END"
    return sql.first(tx, f"{sql.candidates(wanted) or _ALL} ORDER BY at", is_hit, "ASC", most)


def holders_of(tx: Tx, groups: Sequence[Sequence[str]], span: int, most: int) -> list[list[int]]:
    values = {
        "queries": [lexemes.query_for_beginning(group) for group in groups],
        "patterns": [_first_two_near(group, span) for group in groups],
        "words": [" ".join(group) for group in groups],
        "gap": " ".join("|" * span),
        "reach": span - 1,
        "most": most,
    }
    holders = [found for (found,) in _rows(tx, _HOLDERS, values)]
    return holders if any(holders) else []


def _first_two_near(group: Sequence[str], span: int) -> str:
    # A whole term could be too long for a regular expression.
    starts = list(dict.fromkeys(term[:20] for term in group))
    if len(starts) < 2:
        return ""
    one, other, between = *starts[:2], f"[^ ]* (?:[^ ]+ ){{0,{span - 2}}}"
    return f" (?:{one}{between}{other}|{other}{between}{one})"


def _latest(wanted: Criterion, before: int) -> str:
    """All mail, or that with a mark which every hit has and which has an index."""
    parts = wanted.parts if isinstance(wanted, AllOf) else (wanted,)
    marks = (mark for mark in (Mark.FLAGGED, Mark.UNREAD, Mark.SENT) if mark in parts)
    source = next((_MARKED[mark] for mark in marks), "messages WHERE true")
    # A mail can lie in two folders.
    once = "DISTINCT ON (position) " if source.startswith("locations") else ""
    # If the planner saw the bound, it might expect few rows below it, and sort them all.
    below = f"position < (SELECT {before:d})"
    return f"SELECT {once}position AS at FROM {source} AND {below} ORDER BY position DESC"


class _Statement:
    """Its parts call a mail's position `at`."""

    def __init__(self) -> None:
        self.values: dict[str, object] = {}

    def value(self, value: object) -> str:
        name = f"v{len(self.values)}"
        self.values[name] = value
        return f"%({name})s"

    def first(self, tx: Tx, candidates: str, is_hit: str, order: str, limit: int) -> list[int]:
        # OFFSET keeps the test from being pushed below the sort, where all would undergo it.
        query = (
            f"SELECT at FROM ({candidates} OFFSET 0) AS candidates WHERE {is_hit} "
            f"ORDER BY at {order} LIMIT {limit:d}"
        )
        return [at for (at,) in _rows(tx, query, self.values)]

    def candidates(self, wanted: Criterion) -> str | None:
        """Each mail that may be a hit, once. None for all mail."""
        match wanted:
            case Mark():
                return f"SELECT DISTINCT position AS at FROM {_MARKED[wanted]}"
            case Not(Mark() as mark):
                return f"{_ALL} EXCEPT {self.candidates(mark)}"
            case AnyOf(parts) if not _is_of_terms(wanted):
                sides = [side for part in parts if (side := self.candidates(part))]
                return _combined("UNION", sides) if len(sides) == len(parts) else None
            case AllOf(parts):
                others = (self.candidates(part) for part in parts if not _is_of_terms(part))
                return _combined("INTERSECT", [self._indexed(wanted), *others])
        return self._indexed(wanted)

    def meets(self, wanted: Criterion) -> str:
        test = self._test(wanted)
        return f"(SELECT {test} FROM {_LINES})" if "strpos" in test else test

    def _indexed(self, wanted: Criterion) -> str | None:
        query = lexemes.query_for(wanted)
        return query and f"SELECT at FROM search_candidates({self.value(query)}::tsquery)"

    def _test(self, wanted: Criterion) -> str:
        match wanted:
            case Not(part):
                return f"(NOT {self._test(part)})"
            case AllOf(parts):
                return f"({' AND '.join(map(self._test, parts)) or 'true'})"
            case AnyOf(parts):
                return f"({' OR '.join(map(self._test, parts)) or 'false'})"
            case Since(moment):
                return f"(at >= {first_at(moment):d})"
            case Mark():
                # EXISTS might become a join, or a pass over the whole table.
                return f"(SELECT count(*) > 0 FROM {_MARKED[wanted]} AND position = at)"
            case Tagged(tag):
                return f"(strpos(tags, {self.value(f' {tag} ')}) > 0)"
            case Phrase(terms, fields, is_prefix):
                if not terms:
                    return "false"
                sought = self.value(f" {' '.join(terms)}{'' if is_prefix else ' '}")
                tests = (f"strpos({line}, {sought}) > 0" for line in fields or ["anywhere"])
                return f"({' OR '.join(tests)})"


def _is_of_terms(wanted: Criterion) -> bool:
    match wanted:
        case Not(part):
            return _is_of_terms(part)
        case AllOf(parts) | AnyOf(parts):
            return all(map(_is_of_terms, parts))
    return isinstance(wanted, Phrase | Tagged)


def _combined(operator: str, sides: Sequence[str | None]) -> str | None:
    return f" {operator} ".join(f"({side})" for side in sides if side) or None


def _rows(tx: Tx, query: str, values: dict[str, Any]) -> list[Any]:
    """Never prepared: a plan that was made for a small store would be kept as it grows."""
    driver: Any = tx.connection.driver_connection
    return list(driver.execute(query, values, prepare=False))
