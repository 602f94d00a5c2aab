"""Removes the text of old mail. Its header, its place in its thread and its ref stay."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import exists, select, update

from mailhold.message.model import Message
from mailhold.outbound.states import State
from mailhold.store import facts, search
from mailhold.store import messages as stored
from mailhold.store.backend import Tx, is_postgres
from mailhold.store.events import Progress
from mailhold.store.sqlite import log
from mailhold.store.tables import deliveries, drafts, events, messages

REMOVED = "Its text was removed, being older than archive.retention_days."
_AT_ONCE = 100
_SCOPE, _HAS_LEFTOVERS = "retention", "index-has-leftovers"


def without_text(message: Message) -> Message:
    return replace(message, text="", problem=REMOVED) if message.text else message


def remove_text(tx: Tx, received_before: datetime) -> int:
    """One short step. Mail that the agent or a reviewer has yet to deal with keeps its text."""
    undecided = [State.HELD, State.APPROVED, State.SENDING, State.UNKNOWN]
    under_review = exists().where(
        drafts.c.parent_ref == messages.c.ref, drafts.c.state.in_(undecided)
    )
    owed = (deliveries.c.state == Progress.PENDING) | deliveries.c.due_at.is_not(None)
    awaited = select(events.c.id).join(deliveries).where(events.c.ref == messages.c.ref, owed)
    due = (messages.c.text_since < received_before, ~under_review, ~awaited.exists())
    old = stored.matching(tx, *due, order=messages.c.text_since, limit=_AT_ONCE)
    if not old:
        return 0
    old.sort(key=lambda mail: mail.position)
    search.remove(tx, [(mail.position, mail.account, mail.message) for mail in old])
    search.add(tx, [(mail.position, mail.account, without_text(mail.message)) for mail in old])
    these = messages.c.ref.in_([mail.ref for mail in old])
    for ref, details in tx.execute(select(messages.c.ref, messages.c.details).where(these)).all():
        cleared = {"text": "", "text_since": None, "details": {**details, "problem": REMOVED}}
        tx.execute(update(messages).where(messages.c.ref == ref), cleared)
    facts.put(tx, _SCOPE, {_HAS_LEFTOVERS: True})
    return len(old)


def purge_index(tx: Tx) -> bool:
    """One short step towards erasing removed words from the index. False when none are left."""
    if not facts.get(tx, _SCOPE, _HAS_LEFTOVERS):
        return False
    if not (has_more := search.purge(tx)):
        facts.put(tx, _SCOPE, {_HAS_LEFTOVERS: None})
    return has_more


def empty_log(tx: Tx) -> None:
    """The write-ahead log holds old pages. PostgreSQL's is for its administrator to look after."""
    if not is_postgres(tx):
        log.empty(tx)
