"""Waits that began before the clock was set back, and would last until it had caught up."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, select, update

from mailhold import clock
from mailhold.outbound.states import State
from mailhold.store import drafts as stored
from mailhold.store.backend import Tx
from mailhold.store.tables import audit, drafts

# Less than this is not worth an entry in the audit log.
_SLACK = timedelta(seconds=2)
# More than any copy for Sent is ever told to wait.
_LONGEST_COPY_WAIT = timedelta(minutes=11)


def has_stale_waits(tx: Tx) -> bool:
    now = clock.now()
    copy = select(drafts.c.id).where(_is_copy_too_late(now)).limit(1)
    return bool(tx.execute(_from_the_future(now).limit(1)).first() or tx.scalar(copy))


def restart_waits(tx: Tx) -> None:
    """An undo window or a pause between tries starts again, as long as it was."""
    now = clock.now()
    for draft_id, release_at, began_at in tx.execute(_from_the_future(now)).all():
        due = now + (release_at - datetime.fromisoformat(began_at))
        stored.note(tx, stored.get(tx, draft_id), "clock-set-back", "mailhold", release_at=due)
    tx.execute(update(drafts).where(_is_copy_too_late(now)).values(copy_due_at=now))


def _from_the_future(now: datetime) -> "Select[str, datetime, str]":
    return (
        select(drafts.c.id, drafts.c.release_at, audit.c.at)
        .join(audit, audit.c.seq == drafts.c.revision)
        .where(drafts.c.state == State.APPROVED, drafts.c.release_at > now)
        .where(audit.c.at > (now + _SLACK).isoformat())
    )


def _is_copy_too_late(now: datetime) -> ColumnElement[bool]:
    return drafts.c.copy_due_at > now + _LONGEST_COPY_WAIT
