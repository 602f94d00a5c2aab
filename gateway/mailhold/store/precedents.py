"""What the warnings ask of stored mail. Every draft asks, so the statements are written out."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Engine, select, text

from mailhold.message.criteria import AnyOf, Phrase, Tagged
from mailhold.message.terms import Field, tag
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.store import drafts, hits, tables
from mailhold.store.backend import Tx, is_postgres

MOST_OF_A_THREAD = 100
MOST_SENT_MAILS = 10_000
LONGEST_TEXT = 100_000

_SKETCH = (
    "id, position, ref, identity, account, thread_ref, message_id, received_at, is_sent, kind, "
    "sender, subject, CAST(details AS text)"
)
_THREAD = "(SELECT thread_ref FROM messages WHERE ref = :ref)"
_CLEARED = (State.APPROVED, State.SENDING, State.UNKNOWN, State.SENT, State.FILED)

# Here and below, an idle sum or concatenation keeps the planner off that column's index.
_MAIL_AND_THREAD = text(f"""
    SELECT {_SKETCH} FROM messages WHERE id IN (
        SELECT id FROM messages WHERE ref = :ref UNION ALL SELECT id FROM (
            SELECT id FROM messages WHERE thread_ref = {_THREAD}
            ORDER BY id + 0 DESC LIMIT {MOST_OF_A_THREAD}
        ) AS latest
    )
""")
_CLEARED_IN_THREAD = f"""
    FROM drafts WHERE thread_ref = {_THREAD}
    AND state || '' IN ({", ".join(f"'{state}'" for state in _CLEARED)})
    ORDER BY seq + 0 DESC LIMIT {MOST_OF_A_THREAD}
"""
_ANY_HELD = text(f"SELECT 1 FROM drafts WHERE state = '{State.HELD}' LIMIT 1")
_TEXT = f"substr(text, 1, {LONGEST_TEXT})"
_SEEN_AND_LAST = text(
    "SELECT id, ref FROM messages WHERE id IN (:id, (SELECT max(id) FROM messages))"
)


@dataclass(frozen=True, slots=True)
class Sketch:
    """A stored mail without its text. Addresses are in lower case."""

    id: int
    position: int
    ref: str
    identity: str
    account: str
    thread_ref: str
    received_at: float
    is_sent: bool
    kind: str
    sender: str
    subject: str
    recipients: frozenset[str]
    reply_to: frozenset[str]
    own_ids: frozenset[str]
    earlier_ids: frozenset[str]

    @property
    def parties(self) -> frozenset[str]:
        return self.recipients | self.reply_to | {self.sender}


class Cleared(NamedTuple):
    """A draft that was approved, whether or not it has left yet."""

    id: str
    message_id: str
    parent_ref: str | None
    is_forward: bool
    recipients: frozenset[str]


class _Domains(NamedTuple):
    last_id: int
    last_ref: str
    domains: frozenset[str]


_statement = cache(text)
_written_domains: WeakKeyDictionary[Engine, _Domains] = WeakKeyDictionary()


def thread_of(tx: Tx, ref: str) -> list[Sketch]:
    """The mail itself and the latest of its thread, in the order in which they came."""
    rows = tx.execute(_MAIL_AND_THREAD, {"ref": ref})
    return sorted(map(_sketch, rows), key=lambda mail: (int(mail.received_at), mail.id))


def cleared_in_thread_of(tx: Tx, ref: str) -> list[Cleared]:
    columns = f"id, message_id, parent_ref, is_forward, {_to_and_cc(tx, 'content')}"
    rows = tx.execute(_statement(f"SELECT {columns} {_CLEARED_IN_THREAD}"), {"ref": ref})
    return [
        Cleared(
            id, message_id, parent, bool(is_forward), frozenset(map(str.lower, _listed(listed)))
        )
        for id, message_id, parent, is_forward, listed in rows
    ]


def held_in_threads_of(tx: Tx, refs: Collection[str]) -> list[Draft]:
    if not (refs and tx.execute(_ANY_HELD).first()):
        return []
    threads = select(tables.messages.c.thread_ref).where(tables.messages.c.ref.in_(refs))
    found = select(tables.drafts.c.id, tables.drafts.c.state)
    rows = tx.execute(found.where(tables.drafts.c.thread_ref.in_(threads)))
    held = [draft_id for draft_id, state in rows if state == State.HELD]
    return drafts.among(tx, held) if held else []


def has_written_to(tx: Tx, account: str, address: str) -> bool:
    """`address` may be `@domain`."""
    either = AnyOf(tuple(Tagged(tag(field, address)) for field in (Field.TO, Field.CC)))
    return bool(hits.sent_with(tx, account, either, 1))


def sent_texts_with(tx: Tx, account: str, terms: Sequence[str], most: int) -> list[str]:
    found = hits.sent_with(tx, account, Phrase(tuple(terms), (Field.BODY,)), most)
    return [body for (body,) in _at(tx, _TEXT, found)]


def with_texts(tx: Tx, positions: Sequence[int]) -> list[tuple[Sketch, str]]:
    return [(_sketch(row), row[-1]) for row in _at(tx, f"{_SKETCH}, {_TEXT}", positions)]


def written_domains(tx: Tx) -> frozenset[str]:
    """Those that any account's latest mails went to. Only new mail is read a second time."""
    seen = _written_domains.get(tx.engine, _Domains(0, "", frozenset()))
    refs = {row.id: row.ref for row in tx.execute(_SEEN_AND_LAST, {"id": seen.last_id})}
    if not refs:
        return frozenset()
    # A sandbox's store can be emptied, and then its ids start again.
    if refs.get(seen.last_id) != seen.last_ref:
        known, unread = frozenset[str](), "is_sent ORDER BY position DESC"
    elif max(refs) > seen.last_id:
        known, unread = (
            seen.domains,
            f"id > {seen.last_id:d} AND CAST(is_sent AS int) = 1 ORDER BY id DESC",
        )
    else:
        return seen.domains
    query = f"SELECT {_to_and_cc(tx, 'details')} FROM messages WHERE {unread}"
    listed = set(tx.exec_driver_sql(f"{query} LIMIT {MOST_SENT_MAILS}").scalars())
    boxes = (box for both in listed for box in _listed(both))
    domains = known | {address.rpartition("@")[2].lower() for address, _ in boxes}
    _written_domains[tx.engine] = _Domains(max(refs), refs[max(refs)], domains)
    return domains


def _at(tx: Tx, columns: str, positions: Sequence[int]) -> Sequence[Any]:
    listed = ", ".join(f"{position:d}" for position in positions)
    query = f"SELECT {columns} FROM messages WHERE position IN ({listed}) ORDER BY position"
    return tx.exec_driver_sql(query).all() if positions else []


def _to_and_cc(tx: Tx, column: str) -> str:
    """A JSON object with at least these. PostgreSQL cannot look into one that has a NUL."""
    if is_postgres(tx):
        return f"CAST({column} AS text)"
    to, cc = (f"json_extract({column}, '$.{field}')" for field in ("to", "cc"))
    return f"json_object('to', {to}, 'cc', {cc})"


def _listed(to_and_cc: str) -> list[Any]:
    fields = json.loads(to_and_cc)
    return [*(fields.get("to") or ()), *(fields.get("cc") or ())]


def _sketch(row: Sequence[Any]) -> Sketch:
    id, position, ref, identity, account, thread_ref, message_id, at, is_sent, *rest = row
    kind, sender, subject, details = *rest[:3], json.loads(rest[3])

    def addresses(*fields: str) -> frozenset[str]:
        return frozenset(box[0].lower() for field in fields for box in details.get(field, ()))

    return Sketch(
        id=id,
        position=position,
        ref=ref,
        identity=identity,
        account=account,
        thread_ref=thread_ref,
        received_at=at,
        is_sent=bool(is_sent),
        kind=kind,
        sender=(sender or "").lower(),
        subject=subject,
        recipients=addresses("to", "cc"),
        reply_to=addresses("reply_to"),
        own_ids=frozenset(filter(None, [message_id, details.get("original_message_id")])),
        earlier_ids=frozenset([*details.get("references", ()), *details.get("in_reply_to", ())]),
    )
