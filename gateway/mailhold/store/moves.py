"""The record of moves on the server. Each is written before the server is asked."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, delete, insert, select, update

from mailhold import clock
from mailhold.store.backend import Tx
from mailhold.store.tables import moves


@dataclass(frozen=True, slots=True)
class Move:
    id: int
    account: str
    ref: str
    source: str
    target: str
    actor: str
    at: datetime
    verified_at: datetime | None
    # In the target. Until the move is verified, `uid` is the lowest that the mail can get there.
    uidvalidity: int
    uid: int


def begin(tx: Tx, /, refs: Collection[str], **columns: str | int) -> None:
    tx.execute(insert(moves), [{"ref": ref, "at": clock.now(), **columns} for ref in refs])


def verify(tx: Tx, move: Move, uidvalidity: int, uid: int) -> None:
    values = {"verified_at": clock.now(), "uidvalidity": uidvalidity, "uid": uid}
    tx.execute(update(moves).where(moves.c.id == move.id), values)


def drop(tx: Tx, move: Move) -> None:
    tx.execute(delete(moves).where(moves.c.id == move.id))


def unfinished(tx: Tx, account: str) -> list[Move]:
    return _matching(tx, moves.c.account == account, moves.c.verified_at.is_(None))


def latest(tx: Tx, refs: Collection[str]) -> dict[str, Move]:
    """Each mail's last verified move."""
    found = _matching(tx, moves.c.ref.in_(refs), moves.c.verified_at.is_not(None))
    return {move.ref: move for move in found}


def since(tx: Tx, account: str, moment: datetime) -> list[Move]:
    return _matching(tx, moves.c.account == account, moves.c.at > moment)


def _matching(tx: Tx, *conditions: ColumnElement[bool]) -> list[Move]:
    return [Move(*row) for row in tx.execute(select(moves).where(*conditions).order_by(moves.c.id))]
