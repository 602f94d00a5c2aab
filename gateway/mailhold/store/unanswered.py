"""Mail that arrived and got no draft, with the reason."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, Select, exists, func, select, update

from mailhold.errors import Refused
from mailhold.message.safe import is_withheld
from mailhold.store import audit, messages
from mailhold.store import events as feed
from mailhold.store.backend import Tx
from mailhold.store.events import IS_MAIL, EventKind, Progress
from mailhold.store.messages import StoredMail
from mailhold.store.tables import consumers, deliveries, drafts, events


@dataclass(frozen=True, slots=True)
class Unanswered:
    mail: StoredMail
    reason: str
    # The agent has it or is about to, so there is no point in asking.
    pending: bool
    # The agent failed on it, as opposed to passing it over or never being given it.
    failed: bool
    # What the agent said of it, in its own words.
    note: str | None = None


def newest(tx: Tx, limit: int, offset: int, only_failed: bool) -> list[Unanswered]:
    query = _set_aside_events() if only_failed else _open_events()
    rows = tx.execute(query.order_by(events.c.id.desc()).limit(limit).offset(offset)).all()
    mail = messages.by_refs(tx, [row.ref for row in rows])
    owed = select(deliveries).where(deliveries.c.event_id.in_([row.id for row in rows]))
    by_event: dict[int, list[Row[Any]]] = {}
    for delivery in tx.execute(owed.order_by(deliveries.c.event_id, deliveries.c.consumer)):
        by_event.setdefault(delivery.event_id, []).append(delivery)
    return [_explain(mail[row.ref], row.refusal, by_event.get(row.id, [])) for row in rows]


def count(tx: Tx) -> int:
    return tx.scalar(select(func.count()).select_from(_open_events().subquery())) or 0


def count_set_aside(tx: Tx) -> int:
    return tx.scalar(select(func.count()).select_from(_set_aside_events().subquery())) or 0


def ask_again(tx: Tx, ref: str, by: str) -> None:
    """Hand a mail to the agent on a person's word, whatever admission said of it."""
    messages.get(tx, ref)
    if not feed.has_consumers(tx):
        raise Refused(
            "No agent has connected yet. Start one with: mailhold run --agent MODULE:NAME"
        )
    about_it = deliveries.c.event_id.in_(select(events.c.id).where(events.c.ref == ref))
    in_hand = (deliveries.c.state == Progress.PENDING) | deliveries.c.running
    if tx.scalar(select(exists().where(about_it, in_hand))):
        return
    dismiss(tx, ref)
    feed.record(tx, EventKind.ASK, {ref: None})
    audit.append(tx, "ask-agent", by, ref=ref)


def dismiss(tx: Tx, ref: str) -> None:
    """Take a mail off the list, and stop retrying it if it was set aside."""
    tx.execute(update(events).where(events.c.ref == ref).values(dismissed=True))
    about_it = deliveries.c.event_id.in_(select(events.c.id).where(events.c.ref == ref))
    set_aside = deliveries.c.state == Progress.SET_ASIDE
    tx.execute(update(deliveries).where(about_it, set_aside).values(due_at=None))


def _open_events() -> Select[Any]:
    drafted = exists().where(drafts.c.parent_ref == events.c.ref)
    drafted_meanwhile = exists().where(drafts.c.event_id == events.c.id)
    # A draft made along the way does not hide that the agent then failed.
    failed = exists().where(
        deliveries.c.event_id == events.c.id, deliveries.c.state == Progress.SET_ASIDE
    )
    is_open = ~(drafted | drafted_meanwhile) | failed
    return select(events).where(IS_MAIL, ~events.c.dismissed, is_open)


def _set_aside_events() -> Select[Any]:
    set_aside = select(deliveries.c.event_id).where(
        deliveries.c.consumer.in_(select(consumers.c.name)),
        deliveries.c.state == Progress.SET_ASIDE,
    )
    return select(events).where(IS_MAIL, ~events.c.dismissed, events.c.id.in_(set_aside))


def _explain(mail: StoredMail, refusal: str | None, owed: list[Row[Any]]) -> Unanswered:
    if refusal is not None:
        return Unanswered(mail, refusal, pending=False, failed=False)
    for delivery in owed:
        if delivery.state == Progress.SET_ASIDE:
            again = " It will be tried again." if delivery.due_at else ""
            reason = f"Set aside: {delivery.error}{again}"
            return Unanswered(mail, reason, pending=delivery.running, failed=True)
    if any(delivery.state == Progress.PENDING for delivery in owed):
        return Unanswered(mail, "Waiting for the agent.", pending=True, failed=False)
    reason = "The agent chose not to reply." if owed else "No agent was connected when it came."
    if owed and mail.released_by is None and is_withheld(mail.message.flags):
        reason = "The agent was not shown its text, which is withheld, and did not reply."
    note = next((delivery.note for delivery in owed if delivery.note), None)
    return Unanswered(mail, reason, pending=False, failed=False, note=note)
