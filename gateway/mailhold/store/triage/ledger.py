"""Triage's last word on each mail. "Handled" is written here, never as a label or as read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Row, delete, func, insert, select, update

from mailhold.store.backend import Tx
from mailhold.store.tables import messages
from mailhold.store.triage.tables import entries
from mailhold.triage.values import Action, Decision


class State(StrEnum):
    # The next run decides it again: a breaker stopped its run, or no model answered.
    WAITING = "waiting"
    # On a read-only account. A run that may change the mailbox decides it again.
    ADVISED = "advised"
    # A new rule matches it, so a coming run decides it again.
    REOPENED = "reopened"
    # The server may have been asked, and the outcome has not been seen.
    PLANNED = "planned"
    DONE = "done"
    UNDOING = "undoing"
    # Mail in these three is left alone for good.
    UNVERIFIED = "unverified"
    UNDONE = "undone"
    CORRECTED = "corrected"


@dataclass(frozen=True, slots=True)
class Entry:
    ref: str
    account: str
    run_id: int
    state: State
    decision: Decision
    decided_at: datetime
    # Its place in the inbox then, and whether the owner had flagged it.
    uidvalidity: int
    uid: int
    was_flagged: bool
    sender: str
    note: str | None = None
    is_logged: bool = False

    @property
    def action(self) -> Action:
        return self.decision.action

    @property
    def changes_mailbox(self) -> bool:
        return self.action.removes or (self.action is Action.FLAG and not self.was_flagged)


_DECISION = TypeAdapter(Decision)
_CONVERTED = ("state", "action", "unheeded", "decision")
_AS_THEY_ARE = [column.name for column in entries.c if column.name not in _CONVERTED]


def put(tx: Tx, new: Sequence[Entry]) -> None:
    tx.execute(delete(entries).where(entries.c.ref.in_([entry.ref for entry in new])))
    rows = [
        {name: getattr(entry, name) for name in _AS_THEY_ARE}
        | {"state": entry.state.value, "action": entry.action.value}
        | {"unheeded": entry.decision.unheeded and entry.decision.unheeded.value}
        | {"decision": _DECISION.dump_python(entry.decision, mode="json", exclude_defaults=True)}
        for entry in new
    ]
    if rows:
        tx.execute(insert(entries), rows)


def mark(tx: Tx, refs: Collection[str], state: State, note: str | None = None) -> None:
    changed = {"state": state.value, "note": note, "is_logged": False}
    tx.execute(update(entries).where(entries.c.ref.in_(refs)), changed)


def reopen(tx: Tx, refs: Collection[str]) -> None:
    tx.execute(update(entries).where(entries.c.ref.in_(refs)), {"state": State.REOPENED.value})


def unlogged(tx: Tx, account: str) -> list[Entry]:
    return matching(tx, ~entries.c.is_logged, entries.c.account == account)


def mark_logged(tx: Tx, refs: Collection[str]) -> None:
    tx.execute(update(entries).where(entries.c.ref.in_(refs)), {"is_logged": True})


def by_refs(tx: Tx, refs: Collection[str]) -> dict[str, Entry]:
    return {entry.ref: entry for entry in matching(tx, entries.c.ref.in_(refs))}


def in_state(tx: Tx, account: str, *states: State) -> list[Entry]:
    return matching(tx, entries.c.account == account, entries.c.state.in_(states))


def of_run(tx: Tx, run_id: int) -> list[Entry]:
    return matching(tx, entries.c.run_id == run_id)


def of_senders(tx: Tx, account: str, senders: Collection[str]) -> list[Entry]:
    theirs = func.lower(messages.c.sender).in_(senders)
    return matching(tx, entries.c.account == account, theirs) if senders else []


def advised_away(tx: Tx, account: str, since: datetime) -> list[Entry]:
    """Mail that stayed, though a model would have removed it."""
    advised = entries.c.unheeded.in_((Action.ARCHIVE, Action.QUARANTINE))
    return matching(tx, entries.c.account == account, advised, entries.c.decided_at >= since)


def matching(tx: Tx, *conditions: ColumnElement[bool]) -> list[Entry]:
    """Newest mail first."""
    query = select(entries, messages.c.sender).join_from(entries, messages)
    rows = tx.execute(query.where(*conditions).order_by(messages.c.position.desc()))
    return [_entry(row) for row in rows]


def _entry(row: Row[Any]) -> Entry:
    return Entry(
        **{name: getattr(row, name) for name in _AS_THEY_ARE},
        state=State(row.state),
        decision=_DECISION.validate_python(row.decision),
        sender=(row.sender or "").lower(),
    )
