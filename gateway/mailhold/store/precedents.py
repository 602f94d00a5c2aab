"""What the warnings ask of stored mail. Every draft asks, so the statements are written out."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import CursorResult, Engine, select

from mailhold.message.terms import Field, tag
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.store import drafts, tables
from mailhold.store.backend import Tx, is_postgres

MOST_OF_A_THREAD = 100
MOST_SENT_MAILS = 10_000
LONGEST_TEXT = 100_000

_SKETCH = (
    "id, position, ref, identity, account, thread_ref, message_id, received_at, is_sent, kind, "
    "sender, subject, CAST(details AS text)"
)
_THREAD = "(SELECT thread_ref FROM messages WHERE ref = ?)"
_CLEARED = (State.APPROVED, State.SENDING, State.UNKNOWN, State.SENT, State.FILED)
_IN_SENT = (
    "FROM search CROSS JOIN messages ON position = search.rowid WHERE search MATCH ? AND is_sent"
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


_written_domains: WeakKeyDictionary[Engine, _Domains] = WeakKeyDictionary()


def thread_of(tx: Tx, ref: str) -> list[Sketch]:
    """The mail itself and the latest of its thread, in the order in which they came."""
    latest = f"SELECT id FROM messages WHERE thread_ref = {_THREAD} ORDER BY id DESC LIMIT ?"
    query = f"SELECT {_SKETCH} FROM messages WHERE ref = ? OR id IN ({latest})"
    rows = _run(tx, query, (ref, ref, MOST_OF_A_THREAD))
    return sorted(map(_sketch, rows), key=lambda mail: (int(mail.received_at), mail.id))


def cleared_in_thread_of(tx: Tx, ref: str) -> list[Cleared]:
    rows = _run(
        tx,
        "SELECT id, message_id, parent_ref, is_forward, json_extract(content, '$.to', '$.cc') "
        f"FROM drafts WHERE thread_ref = {_THREAD} AND +state IN ({_marks(_CLEARED)}) "
        "ORDER BY seq DESC LIMIT ?",
        (ref, *_CLEARED, MOST_OF_A_THREAD),
    )
    return [
        Cleared(id, message_id, parent, bool(is_forward), _lowered(json.loads(listed)))
        for id, message_id, parent, is_forward, listed in rows
    ]


def held_in_threads_of(tx: Tx, refs: Collection[str]) -> list[Draft]:
    any_held = "SELECT 1 FROM drafts WHERE state = ? LIMIT 1"
    if not (refs and _run(tx, any_held, (State.HELD,)).first()):
        return []
    threads = select(tables.messages.c.thread_ref).where(tables.messages.c.ref.in_(refs))
    found = select(tables.drafts.c.id, tables.drafts.c.state)
    rows = tx.execute(found.where(tables.drafts.c.thread_ref.in_(threads)))
    held = [draft_id for draft_id, state in rows if state == State.HELD]
    return drafts.among(tx, held) if held else []


def has_written_to(tx: Tx, account: str, address: str) -> bool:
    """`address` may be `@domain`."""
    either = " OR ".join(f'"{tag(field, address)}"' for field in (Field.TO, Field.CC))
    query = f"SELECT 1 {_IN_SENT} AND account = ? LIMIT 1"
    return _run(tx, query, (either, account)).first() is not None


def sent_texts_with(tx: Tx, account: str, terms: Sequence[str], most: int) -> list[str]:
    query = f"SELECT substr(text, 1, ?) {_IN_SENT} AND account = ? LIMIT ?"
    values = (LONGEST_TEXT, _phrase(terms), account, most)
    return list(_run(tx, query, values).scalars())


def holders_of(tx: Tx, groups: Sequence[Sequence[str]], span: int, most: int) -> list[list[int]]:
    """For each group of terms, the positions of some mails that have them within `span` words."""
    query = "SELECT rowid FROM search WHERE search MATCH ? LIMIT ?"
    quoted = (" ".join(f'"{term}"' for term in group) for group in groups)
    near = [f"NEAR({terms}, {span - 2:d})" for terms in quoted]
    if not (near and _run(tx, query, (" OR ".join(near), 1)).first()):
        return []
    return [list(_run(tx, query, (each, most)).scalars()) for each in near]


def with_texts(tx: Tx, positions: Sequence[int]) -> list[tuple[Sketch, str]]:
    if not positions:
        return []
    rows = _run(
        tx,
        f"SELECT {_SKETCH}, substr(text, 1, ?) FROM messages "
        f"WHERE position IN ({_marks(positions)})",
        (LONGEST_TEXT, *positions),
    )
    return [(_sketch(row), row[-1]) for row in rows]


def written_domains(tx: Tx) -> frozenset[str]:
    """Those that any account's latest mails went to. Only new mail is read a second time."""
    seen = _written_domains.get(tx.engine, _Domains(0, "", frozenset()))
    ends = "SELECT id, ref FROM messages WHERE id IN (?, (SELECT max(id) FROM messages))"
    refs = {row.id: row.ref for row in _run(tx, ends, (seen.last_id,))}
    if not refs:
        return frozenset()
    # A sandbox's store can be emptied, and then its ids start again.
    if refs.get(seen.last_id) != seen.last_ref:
        known, unread = frozenset[str](), "is_sent ORDER BY position DESC"
    elif max(refs) > seen.last_id:
        known, unread = seen.domains, f"id > {seen.last_id:d} AND +is_sent ORDER BY id DESC"
    else:
        return seen.domains
    query = f"SELECT json_extract(details, '$.to', '$.cc') FROM messages WHERE {unread} LIMIT ?"
    listed = set(_run(tx, query, (MOST_SENT_MAILS,)).scalars())
    boxes = (box for both in listed for field in json.loads(both) for box in field or ())
    domains = known | {address.rpartition("@")[2].lower() for address, _ in boxes}
    _written_domains[tx.engine] = _Domains(max(refs), refs[max(refs)], domains)
    return domains


def _run(tx: Tx, query: str, values: tuple[object, ...]) -> CursorResult[Any]:
    if is_postgres(tx):
        if "MATCH" in query:
            return tx.exec_driver_sql("SELECT 1 WHERE false")
        both = r"json_build_array(\1->'to', \1->'cc')::text"
        query = re.sub(r"json_extract\((\w+)[^)]*\)", both, query)
        query = query.replace("?", "%s").replace(" +", " ")
    return tx.exec_driver_sql(query, values)


def _phrase(terms: Sequence[str]) -> str:
    """Terms hold no ASCII sign, so none is syntax."""
    return f'{Field.BODY}: "{" ".join(terms)}"'


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))


def _lowered(lists: list[list[str]]) -> frozenset[str]:
    return frozenset(address.lower() for addresses in lists for address in addresses)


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
