"""Loops and obligations, as everything that shows them gets them.

Their texts come through the safe read, and still need escaping for wherever they go.
"""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum


class LoopKind(StrEnum):
    NEEDS_REPLY = "needs-reply"
    WAITING = "waiting-on-them"
    COMMITMENT = "commitment"


@dataclass(frozen=True, slots=True)
class Loop:
    id: str
    kind: LoopKind
    thread_ref: str
    account: str
    # The mail to answer, to nudge about, or that made the promise.
    ref: str
    subject: str
    counterparty: str
    # The oldest unanswered mail.
    since: datetime
    # Whether the owner owes it, or else the counterparty.
    is_ours: bool
    # For a commitment: its exact words, its date if it names one, and whether it counts yet.
    quote: str | None = None
    due: date | None = None
    is_confirmed: bool = True
    # Only the history has others: suggested, snoozed, stale, closed, done and dropped.
    state: str = "open"
    snoozed_until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Obligation:
    id: str
    # A mail's ref, or `channel:ts` from Slack.
    source_id: str
    source: str
    # The thread's ref as it is today.
    thread_ref: str
    # None for Slack.
    account: str | None
    # An address, or a Slack user's id.
    sender_key: str
    event_at: datetime
    permalink: str | None
    # A model's words.
    title: str
    context: str | None
    priority: str
    global_rank: int
    kind: str | None = None
    est_effort: str | None = None
    urgency_reason: str | None = None
    # The owner's pin.
    manual_priority: str | None = None
    created_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Freshness:
    """An empty list of loops means nothing unless the mail is up to date."""

    # A sentence for each account whose sync is stale, has failed or has never run.
    problems: tuple[str, ...]
    # No account is up to date, so there is no answer to give.
    is_unusable: bool
