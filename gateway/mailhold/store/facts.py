"""Small named values: the recorded switch, the pause, and what each chat channel remembers."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import bindparam, delete, insert, select

from mailhold.store.backend import Tx
from mailhold.store.tables import facts

GATE = "gate"
HOLDING = "holding"
SERVICE_HOLDS = "service-holds"
# The mode that the service is in whenever it holds.
SERVICE_MODE = "service-mode"
PAUSED_BY = "paused-by"

_GET = select(facts.c.value).where(
    facts.c.scope == bindparam("scope"), facts.c.name == bindparam("name")
)


def get(tx: Tx, scope: str, name: str) -> Any:
    return tx.scalar(_GET, {"scope": scope, "name": name})


def among(tx: Tx, scope: str, names: Collection[str]) -> dict[str, Any]:
    query = select(facts).where(facts.c.scope == scope, facts.c.name.in_(names))
    return {row.name: row.value for row in tx.execute(query)}


def put(tx: Tx, scope: str, values: Mapping[str, Any]) -> None:
    """A value of None removes its name."""
    tx.execute(delete(facts).where(facts.c.scope == scope, facts.c.name.in_(values)))
    rows = [
        {"scope": scope, "name": name, "value": value}
        for name, value in values.items()
        if value is not None
    ]
    if rows:
        tx.execute(insert(facts), rows)


def remove_starting(tx: Tx, scope: str, start: str) -> None:
    these = (facts.c.scope == scope, facts.c.name.startswith(start, autoescape=True))
    tx.execute(delete(facts).where(*these))


def is_holding(tx: Tx) -> bool:
    return bool(get(tx, GATE, HOLDING))


def paused_by(tx: Tx) -> str | None:
    person: str | None = get(tx, GATE, PAUSED_BY)
    return person
