"""The runs that had mail to decide."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, exists, insert, select

from mailhold import clock
from mailhold.store.backend import Tx
from mailhold.store.triage.tables import entries, runs
from mailhold.triage.values import Action


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    account: str
    started_at: datetime


def begin(tx: Tx, account: str) -> int:
    row = {"account": account, "started_at": clock.now()}
    run_id: int = tx.execute(insert(runs).returning(runs.c.id), row).scalar_one()
    return run_id


def forget_empty(tx: Tx, account: str) -> None:
    """A stopped run has no mail left once a later one has decided it again."""
    has_mail = exists().where(entries.c.run_id == runs.c.id)
    tx.execute(delete(runs).where(runs.c.account == account, ~has_mail))


def get(tx: Tx, run_id: int) -> Run | None:
    row = tx.execute(select(runs).where(runs.c.id == run_id)).first()
    return Run(*row) if row else None


def with_changes(tx: Tx, most: int) -> list[Run]:
    """Newest first, without those that only kept mail."""
    changes = exists().where(entries.c.run_id == runs.c.id, entries.c.action != Action.KEEP)
    query = select(runs).where(changes).order_by(runs.c.id.desc()).limit(most)
    return [Run(*row) for row in tx.execute(query)]
