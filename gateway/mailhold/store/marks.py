"""In brief, how the work of an agent or account stands. It is read after every change."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from mailhold.store.backend import Tx
from mailhold.store.events import Progress
from mailhold.store.tables import agents, deliveries, moves, owed_flags

_IS_UNFINISHED = deliveries.c.state.in_([Progress.PENDING, Progress.SET_ASIDE])
_ONE_NOT_IN_HAND = (
    select(deliveries.c.event_id)
    .where(deliveries.c.consumer == bindparam("name"), _IS_UNFINISHED, ~deliveries.c.running)
    .limit(1)
)


class FeedMark(NamedTuple):
    grant: object
    # None if it has acknowledged everything.
    owed: object


def of_feeds(tx: Tx, names: Collection[str]) -> dict[str, FeedMark]:
    """Changes with the agent's grant, and as an event is owed, taken, put back or settled."""
    grants = tx.execute(select(agents).where(agents.c.name.in_(names)))
    query = (
        select(
            deliveries.c.consumer,
            func.count(),
            func.count().filter(deliveries.c.running),
            *map(func.sum, deliveries.c["event_id", "attempts", "failures"]),
            func.min(deliveries.c.due_at),
            func.max(deliveries.c.due_at),
        )
        .where(deliveries.c.consumer.in_(names), _IS_UNFINISHED)
        .group_by(deliveries.c.consumer)
    )
    owed = {name: sums for name, *sums in tx.execute(query)}
    return {grant.name: FeedMark(tuple(grant), owed.get(grant.name)) for grant in grants}


def has_waiting(tx: Tx, consumer: str) -> bool:
    """Whether it is owed an event that it does not have in hand, due or not."""
    return tx.scalar(_ONE_NOT_IN_HAND, {"name": consumer}) is not None


def of_upkeep(tx: Tx, accounts: Collection[str]) -> dict[str, object]:
    """Only accounts that have flags to set or moves to finish, due or not."""
    flags = select(owed_flags.c.account, func.count()).group_by(owed_flags.c.account)
    moving = select(moves.c.account).where(moves.c.verified_at.is_(None)).distinct()
    found = dict.fromkeys(tx.scalars(moving), 0) | dict(tx.execute(flags).all())
    return {account: count for account, count in found.items() if account in accounts}
