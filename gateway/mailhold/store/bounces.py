"""Ties a bounce to the draft that caused it, also where the provider gave the mail another id."""

from datetime import timedelta

from sqlalchemy import select

from mailhold.message.model import Kind
from mailhold.outbound.draft import Draft
from mailhold.store import drafts, positions, tables
from mailhold.store.backend import Tx
from mailhold.store.tables import messages

_CLOCK_SLACK = timedelta(days=1)


def tie(tx: Tx, account: str, bounced_id: str, bounce_ref: str) -> None:
    sent_as = select(messages.c.ref).where(messages.c.message_id == bounced_id, messages.c.is_sent)
    columns = tables.drafts.c
    for match in (columns.message_id == bounced_id, columns.sent_ref.in_(sent_as)):
        # What never left cannot have bounced, whatever a mail says.
        left = (columns.account == account, columns.released_at.is_not(None))
        for draft in drafts.matching(tx, match, *left):
            drafts.note(tx, draft, "bounce", "mailhold", bounce_ref=bounce_ref)
            return


def tie_earlier(tx: Tx, draft: Draft, new_id: str) -> None:
    """A bounce can be read before the copy in Sent tells us the mail's new id."""
    if draft.bounce_ref or draft.released_at is None:
        return
    since = messages.c.position >= positions.first_at(draft.released_at - _CLOCK_SLACK)
    bounces = select(messages.c.ref, messages.c.details).where(
        since, messages.c.account == draft.account, messages.c.kind == Kind.BOUNCE.value
    )
    for ref, details in tx.execute(bounces.order_by(messages.c.position)).all():
        if details.get("bounced_message_id") == new_id:
            tie(tx, draft.account, new_id, ref)
