"""Finds the newest mail that meets a criterion, in SQLite.

Each source of positions is read in descending order from an index, and SQLite merges the sides of
a compound SELECT as they come. So a search stops at its last hit, and nothing is counted or sorted.
"""

import json
from collections.abc import Collection, Sequence

from mailhold.message.criteria import AllOf, AnyOf, Criterion, Mark, Not, Phrase, Since, Tagged
from mailhold.store.backend import Tx
from mailhold.store.positions import END, first_at

_ALL = "messages WHERE 1"
# These repeat the conditions of the partial indexes word for word, or SQLite would not use them.
_MARKED = {
    Mark.UNREAD: "locations WHERE flags & 1",
    Mark.FLAGGED: "locations WHERE flags & 4",
    Mark.SENT: "messages WHERE is_sent",
    Mark.INBOX: "locations WHERE (+account, +folder) IN "
    "(SELECT account, name FROM folders WHERE role = 'inbox')",
}


def positions(tx: Tx, wanted: Criterion, limit: int, before: int, since: int) -> list[int]:
    compiler = _Compiler(since, before)
    sql = compiler.select(wanted)
    if compiler.subqueries:
        sql = f"WITH {', '.join(compiler.subqueries)} {sql}"
    rows = tx.exec_driver_sql(f"{sql} ORDER BY 1 DESC LIMIT {limit:d}", compiler.values)
    return list(rows.scalars())


def in_threads(tx: Tx, wanted: Criterion, thread_refs: Collection[str]) -> dict[str, list[int]]:
    """It takes one pass over the index, from their oldest mail on."""
    places = "FROM messages WHERE thread_ref IN (SELECT value FROM json_each(:threads))"
    threads = {"threads": json.dumps(list(thread_refs))}
    oldest = tx.exec_driver_sql(f"SELECT min(position) {places}", threads).scalar()
    if oldest is None:
        return {}
    compiler = _Compiler(oldest, END)
    found = f"found AS ({compiler.select(wanted)})"
    # Without the plus, SQLite would look each hit up in each thread.
    sql = (
        f"WITH {', '.join([*compiler.subqueries, found])} SELECT thread_ref, group_concat(position)"
        f" {places} AND +position IN found GROUP BY thread_ref"
    )
    rows = tx.exec_driver_sql(sql, compiler.values | threads).all()
    return {thread: sorted(map(int, met.split(",")), reverse=True) for thread, met in rows}


def sent_with(tx: Tx, account: str, wanted: Criterion, most: int) -> list[int]:
    query = (
        "SELECT position FROM search CROSS JOIN messages ON position = search.rowid "
        "WHERE search MATCH ? AND is_sent AND account = ? LIMIT ?"
    )
    return list(tx.exec_driver_sql(query, (_expression(wanted), account, most)).scalars())


def holders_of(tx: Tx, groups: Sequence[Sequence[str]], span: int, most: int) -> list[list[int]]:
    query = "SELECT rowid FROM search WHERE search MATCH ? LIMIT ?"
    quoted = (" ".join(f'"{term}"' for term in group) for group in groups)
    near = [f"NEAR({terms}, {span - 2:d})" for terms in quoted]
    if not tx.exec_driver_sql(query, (" OR ".join(near), 1)).first():
        return []
    return [list(tx.exec_driver_sql(query, (each, most)).scalars()) for each in near]


class _Compiler:
    def __init__(self, since: int, before: int) -> None:
        self._since, self._before = since, before
        self.values: dict[str, str] = {}
        # Named in a WITH clause, since a few levels of nested SELECTs overflow SQLite's parser.
        self.subqueries: list[str] = []

    def select(self, wanted: Criterion) -> str:
        if expression := _expression(wanted):
            return self._matching(expression)
        match wanted:
            case Mark():
                return self._from(_MARKED[wanted])
            case Since(moment):
                return self._from(f"messages WHERE position >= {first_at(moment):d}")
            case AnyOf(parts):
                first, *rest = sorted(parts, key=lambda part: not _is_compound(part))
                return " UNION ".join([self.select(first), *map(self._operand, rest)])
            case AllOf(parts):
                return self._all_of(parts)
            case _:
                return self._all_of([wanted])

    def _all_of(self, parts: Sequence[Criterion]) -> str:
        indexed = tuple(p for p in parts if _expression(p.part if isinstance(p, Not) else p))
        sides = []
        if expression := _expression(AllOf(indexed)):
            sides.append(self._matching(expression))
            parts = [part for part in parts if part not in indexed]
        sides += [self._operand(part) for part in parts if not isinstance(part, Not)]
        unwanted = [self._operand(part.part) for part in parts if isinstance(part, Not)]
        return " EXCEPT ".join([" INTERSECT ".join(sides) or self._from(_ALL), *unwanted])

    def _operand(self, part: Criterion) -> str:
        sql = self.select(part)
        if not _is_compound(part):
            return sql
        name = f"part{len(self.subqueries)}"
        self.subqueries.append(f"{name} AS ({sql})")
        return f"SELECT * FROM {name}"

    def _matching(self, expression: str) -> str:
        name = f"words{len(self.values)}"
        self.values[name] = expression
        return self._from(f"search WHERE search MATCH :{name}", "rowid")

    def _from(self, source: str, column: str = "position") -> str:
        # A mail can lie in two folders.
        once = "DISTINCT " if source.startswith("locations") else ""
        within = f"{column} >= {self._since:d} AND {column} < {self._before:d}"
        return f"SELECT {once}{column} FROM {source} AND {within}"


def _is_compound(part: Criterion) -> bool:
    return not isinstance(part, Mark | Since) and not _expression(part)


def _expression(wanted: Criterion) -> str | None:
    """In FTS5's language, if it can say this. Terms hold no ASCII sign, so none is syntax."""
    match wanted:
        case Phrase(terms, fields, is_prefix):
            columns = f"{{{' '.join(fields)}}}: " if fields else ""
            return f'{columns}"{" ".join(terms)}"{"*" * is_prefix}'
        case Tagged(tag):
            return f'"{tag}"'
        case AnyOf(parts):
            return _joined(" OR ", parts)
        case AllOf(parts):
            present = _joined(" AND ", [part for part in parts if not isinstance(part, Not)])
            if not (unwanted := [part.part for part in parts if isinstance(part, Not)]):
                return present
            absent = _joined(" OR ", unwanted)
            return present and absent and f"({present} NOT {absent})"
    return None


def _joined(operator: str, parts: Sequence[Criterion]) -> str | None:
    expressions = [expression for part in parts if (expression := _expression(part))]
    return f"({operator.join(expressions)})" if parts and len(expressions) == len(parts) else None
