"""A person's request for a draft, a nudge or a reply: who is asked, and what has come of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Row, exists, insert, select, update

from mailhold import clock
from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.outbound.states import State
from mailhold.store import agents, audit, unanswered
from mailhold.store import events as feed
from mailhold.store import messages as stored_mail
from mailhold.store.agents import RESPONDER, Rights
from mailhold.store.backend import Tx
from mailhold.store.events import IS_ERRAND, EventKind, Progress
from mailhold.store.messages import StoredMail
from mailhold.store.tables import consumers, deliveries, drafts, events

_AnyRow: TypeAlias = "Row[*tuple[Any, ...]]"

_ON_ITS_WAY = (State.HELD, State.APPROVED, State.SENDING, State.UNKNOWN)
_UNSETTLED = (Progress.PENDING, Progress.SET_ASIDE)
_NO_AGENT = (
    "No agent takes events for this account, so nobody was asked. Start one with "
    "`mailhold run --agent MODULE:NAME`, turn the responder on, or write the mail yourself."
)
_NONE_CAN_BE_TOLD = (
    "No agent of this account can be told that a nudge is wanted, so nobody was asked. A handler "
    'needs a parameter `feedback`, and an HTTP agent must take its events with "feedback": true.'
)


@dataclass(frozen=True, slots=True)
class Errand:
    """The latest request about one mail."""

    agent: str
    asked_at: datetime
    is_waiting: bool
    # The latest draft that answers the mail and is not older than the request.
    draft_id: str | None = None
    # Why it failed, or what the agent said of it in its own words.
    error: str | None = None
    note: str | None = None


def give(tx: Tx, settings: Settings, kind: EventKind, ref: str, by: str) -> Errand:
    """Asks one agent. Asking again does nothing while it, or a draft, is on its way."""
    mail = stored_mail.get(tx, ref)
    if kind is EventKind.NUDGE and not mail.is_sent:
        raise Refused("A nudge follows a mail that this account sent, and that one is not in Sent.")
    answers = (drafts.c.parent_ref == ref, ~drafts.c.is_forward, drafts.c.state.in_(_ON_ITS_WAY))
    under_way = select(drafts.c.id, drafts.c.agent).where(*answers).order_by(drafts.c.seq)
    if draft := tx.execute(under_way).first():
        return Errand(draft.agent, clock.now(), is_waiting=False, draft_id=draft.id)
    if (errand := latest(tx, settings, [ref]).get(ref)) and errand.is_waiting:
        return errand
    consumer = _choose(tx, settings, kind, mail)
    arrivals = select(events.c.id).where(events.c.ref == ref, ~IS_ERRAND)
    if _is_owed(tx, consumer.name, deliveries.c.event_id.in_(arrivals)):
        raise Refused(
            "The agent has been handed this mail and has not finished with it. Check that it runs."
        )
    unanswered.dismiss(tx, ref)
    earlier = deliveries.c.event_id.in_(select(events.c.id).where(events.c.ref == ref, IS_ERRAND))
    tx.execute(
        update(deliveries).where(earlier).values(state=Progress.DONE, running=False, due_at=None)
    )
    row = {"kind": kind, "ref": ref, "created_at": clock.now(), "dismissed": False}
    event_id = tx.execute(insert(events).returning(events.c.id), row).scalar_one()
    feed.owe(tx, {event_id: consumer.name})
    agent = _author(settings, consumer, mail.account)
    audit.append(tx, f"ask-for-{kind}", by, ref=ref, agent=agent)
    return Errand(agent, clock.now(), is_waiting=True)


def latest(tx: Tx, settings: Settings, refs: Collection[str]) -> dict[str, Errand]:
    """By ref, for those about which an agent was asked that has not been revoked."""
    query = (
        select(
            *events.c["ref", "kind"],
            events.c.created_at.label("asked_at"),
            *deliveries.c["state", "running", "error", "note"],
            *consumers.c["name", "accounts", "feedback_for"],
        )
        .select_from(events.join(deliveries).join(consumers))
        .where(events.c.ref.in_(refs), IS_ERRAND)
        .order_by(events.c.id)
    )
    rows = {row.ref: row for row in tx.execute(query)}
    mails = stored_mail.by_refs(tx, list(rows))
    return {ref: _errand(tx, settings, row, mails[ref].account) for ref, row in rows.items()}


def was_asked_for(tx: Tx, ref: str, kind: EventKind | None = None) -> bool:
    which = IS_ERRAND if kind is None else events.c.kind == kind
    return bool(tx.scalar(select(exists().where(events.c.ref == ref, which))))


def may_be_answered_by(tx: Tx, agent: str, recipients: Sequence[str]) -> bool:
    """Whether a mail that names no event could be what the agent was asked for."""
    open_ones = (
        select(events.c.ref, deliveries.c.running)
        .join_from(deliveries, events)
        .where(deliveries.c.consumer == agent, deliveries.c.state.in_(_UNSETTLED))
        .where(IS_ERRAND, ~events.c.dismissed)
    )
    rows = tx.execute(open_ones).all()
    if not rows:
        return False
    mails = stored_mail.by_refs(tx, [row.ref for row in rows]).values()
    parties = {
        box.address.lower()
        for message in (mail.message for mail in mails)
        for box in (message.sender, *message.reply_to, *message.to, *message.cc)
        if box
    }
    return any(row.running for row in rows) or any(to.lower() in parties for to in recipients)


def _errand(tx: Tx, settings: Settings, row: _AnyRow, account: str) -> Errand:
    since = (drafts.c.parent_ref == row.ref, drafts.c.created_at >= row.asked_at)
    draft_id = tx.scalar(select(drafts.c.id).where(*since).order_by(drafts.c.seq.desc()).limit(1))
    is_due = row.state == Progress.PENDING and _hears(tx, settings, row, row.kind, account)
    agent, is_waiting = _author(settings, row, account), bool(is_due or row.running)
    return Errand(agent, row.asked_at, is_waiting, draft_id, row.error, row.note)


def _choose(tx: Tx, settings: Settings, kind: EventKind, mail: StoredMail) -> _AnyRow:
    """One that keeps up with its events, then one that knows the thread, then the newest."""
    everyone = tx.execute(select(consumers).order_by(consumers.c.name)).all()
    able = [each for each in everyone if _hears(tx, settings, each, kind, mail.account)]
    if not able:
        is_any = any(_hears(tx, settings, c, EventKind.REPLY, mail.account) for c in everyone)
        raise Refused(_NONE_CAN_BE_TOLD if is_any else _NO_AGENT)
    authors = set(tx.scalars(select(drafts.c.agent).where(drafts.c.thread_ref == mail.thread_ref)))
    return max(
        able,
        key=lambda each: (
            not _is_owed(tx, each.name, deliveries.c.attempts == 0),
            _author(settings, each, mail.account) in authors,
            each.created_at,
        ),
    )


def _hears(tx: Tx, settings: Settings, consumer: _AnyRow, kind: str, account: str) -> bool:
    """A reply can be handed over as plain mail. Our own mail must never be."""
    if consumer.accounts is not None and account not in consumer.accounts:
        return False
    grant = agents.named(tx, consumer.name)
    if grant and not grant.rights.include(Rights.DRAFT):
        return False
    return kind != EventKind.NUDGE or _author(settings, consumer, account) in (
        consumer.feedback_for or ()
    )


def _author(settings: Settings, consumer: _AnyRow, account: str) -> str:
    """The responder shares its place on the feed with a handler."""
    responder = settings.responder if RESPONDER in (consumer.feedback_for or ()) else None
    is_covered = responder and (not responder.accounts or account in responder.accounts)
    return RESPONDER if is_covered else str(consumer.name)


def _is_owed(tx: Tx, consumer: str, which: ColumnElement[bool]) -> bool:
    pending = (deliveries.c.consumer == consumer, deliveries.c.state == Progress.PENDING)
    return bool(tx.scalar(select(exists().where(*pending, which))))
