"""Rules that triage proposes. None has any effect until the owner accepts it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Row, insert, select, update

from mailhold import clock
from mailhold.store.backend import Tx
from mailhold.store.triage.tables import proposals
from mailhold.triage.values import Action


class Status(StrEnum):
    UNREVIEWED = "unreviewed"
    APPROVED = "approved"
    DECLINED = "declined"


@dataclass(frozen=True, slots=True)
class Proposal:
    id: int
    account: str
    sender: str
    action: Action
    evidence: str
    status: Status
    is_told: bool
    created_at: datetime

    def __str__(self) -> str:
        verb = "Always keep" if self.action is Action.KEEP else self.action.capitalize()
        return f"{verb} mail from {self.sender}"


def add(tx: Tx, account: str, sender: str, action: Action, evidence: str) -> None:
    """Nothing is proposed twice, whatever the owner said."""
    rule = {"account": account, "sender": sender, "action": action.value}
    if not tx.scalar(select(proposals.c.id).filter_by(**rule)):
        row = {"evidence": evidence, "status": Status.UNREVIEWED.value, "is_told": False}
        tx.execute(insert(proposals), {**rule, **row, "created_at": clock.now()})


def mark_told(tx: Tx, ids: Collection[int]) -> None:
    tx.execute(update(proposals).where(proposals.c.id.in_(ids)), {"is_told": True})


def get(tx: Tx, proposal_id: int) -> Proposal | None:
    row = tx.execute(select(proposals).where(proposals.c.id == proposal_id)).first()
    return _proposal(row) if row else None


def of_account(tx: Tx, account: str) -> list[Proposal]:
    query = select(proposals).where(proposals.c.account == account)
    return [_proposal(row) for row in tx.execute(query.order_by(proposals.c.id.desc()))]


def unreviewed(tx: Tx, account: str) -> list[Proposal]:
    return [each for each in of_account(tx, account) if each.status is Status.UNREVIEWED]


def decide(tx: Tx, proposal_id: int, status: Status) -> None:
    tx.execute(update(proposals).where(proposals.c.id == proposal_id), {"status": status.value})


def _proposal(row: Row[Any]) -> Proposal:
    return Proposal(**{**row._asdict(), "action": Action(row.action), "status": Status(row.status)})
