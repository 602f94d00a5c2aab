"""Mail that we have answered, and that has yet to be flagged so on the server."""

from collections.abc import Collection

from sqlalchemy import delete, insert, select, update

from mailhold import clock
from mailhold.store.backend import Tx
from mailhold.store.tables import messages, owed_flags
from mailhold.tasks import backoff

# About a day of trying.
_MOST_FAILURES = 150


def add(tx: Tx, account: str, ref: str) -> None:
    if position := tx.scalar(select(messages.c.position).where(messages.c.ref == ref)):
        drop(tx, [position])
        row = {"position": position, "flag": "answered", "account": account, "failures": 0}
        tx.execute(insert(owed_flags), {**row, "due_at": clock.now()})


def due(tx: Tx, account: str) -> list[int]:
    is_due = (owed_flags.c.account == account, owed_flags.c.due_at <= clock.now())
    query = select(owed_flags.c.position).where(*is_due).order_by(owed_flags.c.due_at)
    return list(tx.scalars(query.limit(500)))


def drop(tx: Tx, positions: Collection[int]) -> None:
    tx.execute(delete(owed_flags).where(owed_flags.c.position.in_(positions)))


def postpone(tx: Tx, positions: Collection[int]) -> None:
    at = owed_flags.c.position
    owed = select(at, owed_flags.c.failures + 1).where(at.in_(positions))
    for position, failures in tx.execute(owed).all():
        later = {"failures": failures, "due_at": clock.after(backoff(failures, 600))}
        tx.execute(update(owed_flags).where(at == position), later)
    tx.execute(delete(owed_flags).where(owed_flags.c.failures > _MOST_FAILURES))
