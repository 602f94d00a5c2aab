"""Keeps an account within its provider's send limits. Approved mail waits; none is dropped."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import JSON, ColumnElement, Text, cast, func, or_, select, update

from mailhold import clock
from mailhold.config import Account
from mailhold.outbound.draft import Draft, Route
from mailhold.outbound.states import State
from mailhold.store import drafts as stored
from mailhold.store import facts
from mailhold.store.backend import Tx, is_postgres
from mailhold.store.tables import drafts

_SCOPE = "send-limit"
_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Wait:
    until: datetime
    reason: str


def suspend(tx: Tx, account: str, wait: Wait) -> None:
    """The server says that the account is over a limit, so its other mail need not ask."""
    facts.put(tx, _SCOPE, {account: [wait.until.isoformat(), wait.reason]})


def wait_for(tx: Tx, account: Account, draft: Draft) -> Wait | None:
    now = clock.now()
    if draft.route is not Route.SMTP:
        return None
    if said := facts.get(tx, _SCOPE, account.name):
        if now < (until := datetime.fromisoformat(said[0])) < now + _DAY:
            return Wait(until, said[1])
        facts.put(tx, _SCOPE, {account.name: None})
    if account.preset is None:
        return None
    limits = account.preset.limits_for(account.address)
    for most, span, what, counts_recipients in (
        (limits.recipients_a_day, _DAY, "recipients a day", True),
        (limits.mails_a_day, _DAY, "mails a day", False),
        (limits.mails_a_minute, _MINUTE, "mails a minute", False),
    ):
        if most is None:
            continue
        total = len(draft.recipients) if counts_recipients else 1
        for left_at, recipients in _latest_first(tx, account.name, now, span, counts_recipients):
            total += recipients
            if total > most:
                reason = f"{account.preset.title} allows {most:,} {what}, so it waits its turn."
                return Wait(left_at + span, reason)
    return None


def postpone(tx: Tx, draft: Draft, wait: Wait, by: str) -> None:
    if draft.error != wait.reason:
        stored.note(tx, draft, "wait", by, release_at=wait.until, error=wait.reason)
    else:
        tx.execute(update(drafts).where(drafts.c.id == draft.id).values(release_at=wait.until))


def _latest_first(
    tx: Tx, account: str, now: datetime, span: timedelta, by_recipients: bool
) -> list[tuple[datetime, int]]:
    """When each mail of that span left, and what it counts for. One on its way leaves now."""
    is_leaving = drafts.c.state == State.SENDING
    has_left = drafts.c.state.in_([State.SENT, State.UNKNOWN]) & (drafts.c.released_at > now - span)
    lists = [_content(tx)[name] for name in ("to", "cc", "bcc")] if by_recipients else []
    query = select(drafts.c.state, drafts.c.released_at, *lists).where(
        drafts.c.account == account, drafts.c.route == Route.SMTP, or_(is_leaving, has_left)
    )
    found = [
        (now if state == State.SENDING else min(at, now), sum(map(len, addresses)) or 1)
        for state, at, *addresses in tx.execute(query)
    ]
    return sorted(found, reverse=True)


def _content(tx: Tx) -> ColumnElement[Any]:
    """Good only for counting. PostgreSQL will not look into JSON that has an escaped NUL."""
    if not is_postgres(tx):
        return drafts.c.content
    return cast(func.replace(cast(drafts.c.content, Text), "\\u", "\\n"), JSON)
