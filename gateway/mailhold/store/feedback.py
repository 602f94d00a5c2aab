"""Tells a draft's agent what a reviewer made of it."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, exists, insert, select, update

from mailhold import clock
from mailhold.errors import Refused
from mailhold.outbound.draft import Draft
from mailhold.store import agents, events, notifiers, remarks
from mailhold.store import drafts as stored
from mailhold.store.agents import DEFAULT_AGENT, RESPONDER, Grant, Rights
from mailhold.store.backend import Tx
from mailhold.store.remarks import RemarkKind
from mailhold.store.tables import consumers, deliveries, drafts
from mailhold.store.tables import events as event_rows

# `reject --all` runs these very often, and building a statement costs more than running it.
_CONSUMERS = select(*consumers.c["name", "accounts", "feedback_for"]).order_by(
    *consumers.c["created_at", "name"]
)
_ADD_EVENTS = insert(event_rows).returning(event_rows.c.id, event_rows.c.draft_id)
_FEEDBACK_FOR = select(consumers.c.feedback_for).where(consumers.c.name == bindparam("name"))


def changes_asked(tx: Tx, draft: Draft) -> None:
    """Raises `Refused` if no agent would ever hear of it."""
    consumer = _listener(tx.execute(_CONSUMERS).all(), draft)
    if why := _why_unheard(tx, draft, is_on_feed=consumer is not None):
        raise Refused(f"{why} Edit the draft yourself, or reject it.")
    # A second thought adds to a request that the agent has not answered yet.
    comment = "\n\n".join(filter(None, [remarks.open_comment(tx, draft), draft.comment]))
    remarks.close(tx, draft)
    _record(tx, RemarkKind.CHANGES, {draft.id: (consumer, comment)})
    if (reason := remarks.reason_to_hold(draft)) != draft.reason:
        stored.note(tx, draft, "asked-again", "mailhold", reason=reason)


def rejected(tx: Tx, *rejected: Draft) -> None:
    listeners = tx.execute(_CONSUMERS).all()
    # The responder keeps no memory, and is shown its rejections when it next writes in the thread.
    owed = {
        draft.id: (consumer, draft.reason)
        for draft in rejected
        if draft.agent != RESPONDER and (consumer := _listener(listeners, draft))
    }
    _record(tx, RemarkKind.REJECTION, owed)


def listens_for(tx: Tx, consumer: str) -> list[str] | None:
    authors: list[str] | None = tx.scalar(_FEEDBACK_FOR, {"name": consumer})
    return authors


def listen(tx: Tx, consumer: str, authors: Sequence[str]) -> None:
    """From now on the consumer is told about the drafts of these agents, and of no others."""
    if (before := listens_for(tx, consumer)) == list(authors):
        return
    this = consumers.c.name == consumer
    tx.execute(update(consumers).where(this).values(feedback_for=list(authors)))
    for author in {*([consumer] if before is None else before)} - {*authors}:
        theirs = select(event_rows.c.id).join(drafts, remarks.ITS_DRAFT)
        owed = deliveries.c.event_id.in_(theirs.where(drafts.c.agent == author))
        tx.execute(delete(deliveries).where(deliveries.c.consumer == consumer, owed))
        if not _is_woken(tx, author):
            remarks.decline_open(tx, remarks.open_ids(tx, author), "It takes no feedback.")
    accounts = tx.scalar(select(consumers.c.accounts).where(this))
    for author in {*authors} - {*(before or ())}:
        events.owe(tx, dict.fromkeys(remarks.open_ids(tx, author, accounts), consumer))


def _record(
    tx: Tx, kind: RemarkKind, by_draft: Mapping[str, tuple[str | None, str | None]]
) -> None:
    """For each draft's id: the consumer that is owed the event, if any, and the comment."""
    if not by_draft:
        return
    shared = {"kind": kind, "created_at": clock.now(), "dismissed": False}
    rows = [{**shared, "draft_id": key, "comment": said} for key, (_, said) in by_draft.items()]
    added = tx.execute(_ADD_EVENTS, rows).all()
    events.owe(tx, {event_id: to for event_id, key in added if (to := by_draft[key][0])})


def _listener(listeners: Sequence[Sequence[Any]], draft: Draft) -> str | None:
    for name, accounts, authors in listeners:
        if draft.agent in (authors or ()) and (accounts is None or draft.account in accounts):
            return str(name)
    return None


def _why_unheard(tx: Tx, draft: Draft, *, is_on_feed: bool) -> str | None:
    name = draft.agent
    if grant := agents.named(tx, name):
        if not grant.rights.include(Rights.DRAFT) or draft.account not in grant.accounts:
            return f"The token of agent {name!r} may no longer draft for this account."
        return None if is_on_feed or _is_woken(tx, name) else _why_it_will_not_look(tx, grant)
    if is_on_feed:
        return None
    if name == RESPONDER:
        return "The responder wrote this draft, and is turned off now."
    if events.is_registered(tx, name):
        return (
            f"The handler of agent {name!r} cannot be asked for changes, since it has no "
            "parameter `feedback`."
        )
    if name == DEFAULT_AGENT:
        return (
            "The program that wrote this draft has no handler, so it cannot be asked for changes."
        )
    return f"Agent {name!r} was revoked or has no handler, so it cannot be asked for changes."


def _why_it_will_not_look(tx: Tx, grant: Grant) -> str | None:
    name = grant.name
    if listens_for(tx, name) == []:
        return (
            f"Agent {name!r} cannot be asked for changes, since it takes its events without "
            '"feedback": true.'
        )
    if not tx.scalar(select(exists().where(drafts.c.agent == name, drafts.c.is_composed))):
        return f"Agent {name!r} has only used the SMTP door, which carries nothing back to it."
    return None


def _is_woken(tx: Tx, agent: str) -> bool:
    notifier = notifiers.get(tx, agent)
    if notifier is None:
        return False
    return notifier.interval_seconds is not None if notifier.chosen else bool(notifier.polls)
