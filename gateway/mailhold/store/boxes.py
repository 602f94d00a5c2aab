"""Which box a mail is in for one agent, and whether it counts as read and answered.

The server's folders and flags give the answer, and the agent's own marks overrule them.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import TextClause, insert, select, text, update

from mailhold import clock
from mailhold.store.backend import Tx, is_postgres
from mailhold.store.locations import Flags
from mailhold.store.tables import drafts, marks

INBOX, SENT, ARCHIVE, QUARANTINE = "inbox", "sent", "archive", "quarantine"


@dataclass(frozen=True, slots=True)
class Viewer:
    agent: str
    account: str
    # Its moves and flags reach the server, which therefore has the last word on them.
    organizes: bool


@dataclass(frozen=True, slots=True)
class Standing:
    box: str
    is_read: bool
    is_answered: bool


@dataclass(frozen=True, slots=True)
class Wanted:
    box: str
    is_read: bool | None = None
    is_answered: bool | None = None


def _located(condition: str = "TRUE") -> str:
    return f"EXISTS (SELECT 1 FROM locations l WHERE l.position = c.position AND {condition})"


def _has(table: str, flag: Flags) -> str:
    return f"({table}.flags & {flag:d}){{is_set}}"


def _in_role(role: str) -> str:
    return f"(SELECT name FROM folders WHERE account = :account AND role = '{role}')"


_SERVER_BOX = f"""CASE
    WHEN {_located(f"{{no_index}}l.folder = {_in_role(INBOX)}")} THEN '{INBOX}'
    WHEN (SELECT is_sent FROM messages WHERE position = c.position) THEN '{SENT}'
    WHEN {_located(f"{{no_index}}l.folder = {_in_role(QUARANTINE)}")} THEN '{QUARANTINE}'
    ELSE '{ARCHIVE}' END"""
_BOX = f"""CASE
    WHEN k.box IS NULL OR :organizes AND {_SERVER_BOX} = '{INBOX}' THEN {_SERVER_BOX}
    ELSE k.box END"""
_IS_READ = f"coalesce(k.is_read, NOT {_located(_has('l', Flags.UNREAD))})"
_IS_ANSWERED = f"""(CASE
    WHEN k.is_answered IS NOT NULL AND NOT (:organizes AND {_located()}) THEN k.is_answered
    ELSE {_located(_has("l", Flags.ANSWERED))} END OR EXISTS (
        SELECT 1 FROM messages m CROSS JOIN drafts d
        WHERE m.position = c.position AND d.parent_ref = m.ref
        AND {{no_index}}d.state = 'sent' AND NOT d.is_forward
        AND d.released_at > coalesce(k.answered_at, 0)))"""
_WITH_MARKS = "LEFT JOIN marks k ON k.agent = :agent AND k.position = c.position"
_IS_OURS = "(SELECT account FROM messages WHERE position = c.position) = :account"
# SQLite is kept to the indexes on position, and knows a partial index only by its very words.
# PostgreSQL may hold thousands of accounts, and has indexes that begin with the account.
_SQLITE = {
    "no_index": "+",
    "is_set": "",
    "in_account": "TRUE",
    "is_listed": "c.position IN (SELECT value FROM json_each(:positions))",
}
_POSTGRES = {
    "no_index": "",
    "is_set": " <> 0",
    "in_account": "c.account = :account",
    "is_listed": "c.position = ANY(CAST(:positions AS bigint[]))",
}


def positions(
    tx: Tx, viewer: Viewer, wanted: Wanted, limit: int, before: int, since: int = 0
) -> list[int]:
    """Newest first, from below `before` down to and including `since`."""
    conditions = ["c.position >= :since AND c.position < :before"]
    if wanted.is_read is not None:
        conditions.append(f"{_IS_READ} = :is_read")
    conditions.append(f"{_BOX} = :box")
    if wanted.is_answered is not None:
        conditions.append(f"{_IS_ANSWERED} = :is_answered")
    values = _values(viewer) | {"since": since, "before": before, "box": wanted.box}
    values |= {"is_read": wanted.is_read, "is_answered": wanted.is_answered, "limit": limit}
    found: set[int] = set()
    for table, narrowing in _candidates(wanted):
        query = (
            f"SELECT DISTINCT c.position FROM {table} c {_WITH_MARKS} WHERE {narrowing} "
            f"AND {' AND '.join(conditions)} AND {_IS_OURS} ORDER BY 1 DESC LIMIT :limit"
        )
        found.update(tx.scalars(_statement(query, is_postgres(tx)), values))
    return sorted(found, reverse=True)[:limit]


def _candidates(wanted: Wanted) -> list[tuple[str, str]]:
    """Indexes in order of position that between them hold every hit, and few other mails."""
    marked = ("marks", "c.agent = :agent AND c.box = :box")
    if wanted.box not in (INBOX, SENT, ARCHIVE, QUARANTINE):
        return [marked]
    if wanted.is_read is False:
        return [
            ("locations", f"{{in_account}} AND {_has('c', Flags.UNREAD)}"),
            ("marks", "c.agent = :agent AND c.is_read = :is_read"),
        ]
    if wanted.box == SENT:
        return [("messages", "{in_account} AND c.is_sent")]
    if wanted.box == ARCHIVE:
        return [("messages", "{in_account}")]
    in_folder = f"{{in_account}} AND {{no_index}}c.folder = {_in_role(wanted.box)}"
    return [("locations", in_folder), marked]


def standings(tx: Tx, viewer: Viewer, of: Collection[int]) -> dict[int, Standing]:
    rows = _select(tx, viewer, f"{_BOX}, {_IS_READ}, {_IS_ANSWERED}", of)
    return {at: Standing(box, bool(read), bool(answered)) for at, box, read, answered in rows}


def mark(
    tx: Tx,
    viewer: Viewer,
    of: Collection[int],
    *,
    box: str | None = None,
    is_read: bool | None = None,
    is_answered: bool | None = None,
) -> None:
    """What is None stays as it is."""
    for position, server_box in _select(tx, viewer, _SERVER_BOX, of):
        values: dict[str, Any] = {}
        if box is not None:
            # With no mark, the mail goes on to follow what its owner does with it.
            values["box"] = None if box == server_box else box
        if is_read is not None:
            values["is_read"] = is_read
        if is_answered is not None:
            values |= {"is_answered": is_answered, "answered_at": clock.now()}
        this = (marks.c.agent == viewer.agent, marks.c.position == position)
        if values and not tx.execute(update(marks).where(*this), values).rowcount:
            tx.execute(insert(marks), {"agent": viewer.agent, "position": position, **values})


def follow_seen(tx: Tx, viewer: Viewer, of: Collection[int]) -> None:
    """Let the server's flag say again whether these are read, where the sync sees it."""
    located = [position for position, is_so in _select(tx, viewer, _located(), of) if is_so]
    theirs = (marks.c.agent == viewer.agent, marks.c.position.in_(located))
    tx.execute(update(marks).where(*theirs).values(is_read=None))


def draft_ids(tx: Tx, agent: str, sent_refs: Collection[str]) -> Mapping[str, str]:
    """For sent mail that began as this agent's draft, the draft's id."""
    found = select(*drafts.c["sent_ref", "id", "agent"]).where(drafts.c.sent_ref.in_(sent_refs))
    return {ref: draft_id for ref, draft_id, author in tx.execute(found) if author == agent}


def _select(tx: Tx, viewer: Viewer, columns: str, of: Collection[int]) -> list[Any]:
    query = f"SELECT c.position, {columns} FROM messages c {_WITH_MARKS} WHERE {{is_listed}}"
    values = _values(viewer) | {"positions": list(of) if is_postgres(tx) else str(list(of))}
    return list(tx.execute(_statement(f"{query} ORDER BY 1", is_postgres(tx)), values))


@lru_cache(128)
def _statement(query: str, on_postgres: bool) -> TextClause:
    return text(query.format_map(_POSTGRES if on_postgres else _SQLITE))


def _values(viewer: Viewer) -> dict[str, Any]:
    return {"agent": viewer.agent, "account": viewer.account, "organizes": viewer.organizes}
