"""What a model made of each mail, so that no mail is paid for twice."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import delete, insert, select

from mailhold.store.database import Tx
from mailhold.store.triage.tables import readings


def among(tx: Tx, refs: Collection[str]) -> dict[str, Any]:
    return dict(tx.execute(select(readings).where(readings.c.ref.in_(refs))).all())


def put(tx: Tx, by_ref: Mapping[str, Any]) -> None:
    if by_ref:
        tx.execute(delete(readings).where(readings.c.ref.in_(by_ref)))
        rows = [{"ref": ref, "reading": reading} for ref, reading in by_ref.items()]
        tx.execute(insert(readings), rows)
