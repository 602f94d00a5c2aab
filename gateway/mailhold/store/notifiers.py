"""What each agent asked of the notifier, and what came of its polls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import TypeAdapter
from sqlalchemy import select

from mailhold import clock
from mailhold.outbound.states import State
from mailhold.store import facts
from mailhold.store.backend import Tx
from mailhold.store.tables import deliveries, drafts, events, messages

_SCOPE = "notifier"
_POLLS_KEPT = 20


class Outcome(StrEnum):
    EMPTY = "empty"
    BUSY = "busy_skip"
    UNCHANGED = "unchanged_skip"
    WOKEN = "enqueued"
    ERROR = "poll_error"


@dataclass(frozen=True, slots=True)
class Poll:
    outcome: Outcome
    # Of the last of `times` polls in a row that ended alike.
    at: datetime
    times: int = 1
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Notifier:
    # The polls count from here, until there is a later one.
    since: datetime
    # None while it is off.
    interval_seconds: int | None = None
    # Whether the agent has chosen. Until then the owner's settings give the interval.
    chosen: bool = False
    unread_only: bool = False
    appendix: str = ""
    # Settings that only the HTTP door gives a meaning to.
    options: dict[str, Any] | None = None
    # Newest first.
    polls: tuple[Poll, ...] = ()
    woken_at: datetime | None = None
    last_error: str | None = None
    # The id of the newest arrival that a poll has dealt with.
    arrival: int = 0
    # A digest of the mail that waited at the last wake-up, and the wake-ups in a row for it.
    announced: str | None = None
    repeats: int = 0
    # Wake-ups in a row that could not be delivered.
    failures: int = 0
    # A command's process group and its time limit, since it outlives a service that is killed.
    running: tuple[int, datetime] | None = None
    # Its machine, where several share the store.
    running_on: str | None = None

    def after(self, outcome: Outcome, error: str | None = None, **changes: Any) -> Self:
        poll, earlier = Poll(outcome, clock.now(), error=error), self.polls
        if earlier and (earlier[0].outcome, earlier[0].error) == (outcome, error):
            poll, earlier = replace(poll, times=earlier[0].times + 1), earlier[1:]
        changes = {"last_error": error or self.last_error, **changes}
        return replace(self, polls=(poll, *earlier)[:_POLLS_KEPT], **changes)


_STORED = TypeAdapter(Notifier)


def get(tx: Tx, agent: str) -> Notifier | None:
    stored = facts.get(tx, _SCOPE, agent)
    return None if stored is None else _STORED.validate_python(stored)


def put(tx: Tx, agent: str, notifier: Notifier | None) -> None:
    facts.put(tx, _SCOPE, {agent: notifier and _STORED.dump_python(notifier, mode="json")})


def newest_arrival(tx: Tx, accounts: Sequence[str], after: int) -> int:
    """The id of the newest event that is for agents, or `after` if there has been none since."""
    newer = select(events.c.id).join(messages).where(events.c.id > after)
    ours = newer.where(events.c.refusal.is_(None), messages.c.account.in_(accounts))
    return tx.scalar(ours.order_by(events.c.id.desc()).limit(1)) or after


def awaiting_approval(tx: Tx, agent: str, refs: Sequence[str]) -> set[str]:
    """Those mails for which a draft of this agent's is still on its way."""
    found = select(*drafts.c["parent_ref", "agent", "state"]).where(drafts.c.parent_ref.in_(refs))
    on_its_way = (State.HELD, State.APPROVED, State.SENDING)
    return {ref for ref, by, state in tx.execute(found) if by == agent and state in on_its_way}


def has_events_in_hand(tx: Tx, agent: str) -> bool:
    taken = select(deliveries.c.event_id).where(
        deliveries.c.consumer == agent, deliveries.c.running, deliveries.c.due_at > clock.now()
    )
    return tx.scalar(taken.limit(1)) is not None
