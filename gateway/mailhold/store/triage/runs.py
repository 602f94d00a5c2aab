"""The runs that had mail to decide."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, exists, insert, select, update

from mailhold import clock
from mailhold.store.database import Tx
from mailhold.store.triage.tables import entries, runs


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    account: str
    started_at: datetime
    problem: str | None


def begin(tx: Tx, account: str) -> int:
    row = {"account": account, "started_at": clock.now()}
    run_id: int = tx.execute(insert(runs).returning(runs.c.id), row).scalar_one()
    return run_id


def note_problem(tx: Tx, run_id: int, problem: str) -> None:
    tx.execute(update(runs).where(runs.c.id == run_id), {"problem": problem})


def forget_empty(tx: Tx, account: str) -> None:
    """A stopped run has no mail left once a later one has decided it again."""
    has_mail = exists().where(entries.c.run_id == runs.c.id)
    tx.execute(delete(runs).where(runs.c.account == account, ~has_mail))


def get(tx: Tx, run_id: int) -> Run | None:
    row = tx.execute(select(runs).where(runs.c.id == run_id)).first()
    return Run(*row) if row else None


def recent(tx: Tx, most: int) -> list[Run]:
    return [Run(*row) for row in tx.execute(select(runs).order_by(runs.c.id.desc()).limit(most))]
