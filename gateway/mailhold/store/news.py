"""What the digest asks of the store: the mail since last time, and who wrote a mail."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import exists, func, or_, select

from mailhold.store import messages as stored
from mailhold.store import positions
from mailhold.store.backend import Tx
from mailhold.store.folders import Role
from mailhold.store.messages import StoredMail
from mailhold.store.tables import drafts, folders, locations, messages

_IS_QUARANTINED = exists().where(
    locations.c.position == messages.c.position,
    folders.c.account == locations.c.account,
    folders.c.name == locations.c.folder,
    folders.c.role == Role.QUARANTINE,
)
_IS_FROM_OUTSIDE = (messages.c.is_received, ~messages.c.is_sent, ~_IS_QUARANTINED)


class Arrival(NamedTuple):
    ref: str
    thread_ref: str
    identity: str
    sender: str | None
    kind: str


def last_number(tx: Tx) -> int:
    """Mail is numbered as it is stored, whatever any clock says."""
    return tx.scalar(select(func.max(messages.c.id))) or 0


def arrivals(tx: Tx, after_number: int, not_before: datetime) -> list[Arrival]:
    """Newest first. `not_before` keeps out old mail that was only stored late."""
    query = select(*messages.c[Arrival._fields]).where(
        messages.c.id > after_number, messages.c.received_at >= not_before, *_IS_FROM_OUTSIDE
    )
    query = query.order_by(messages.c.received_at.desc(), messages.c.id)
    return [Arrival(*row) for row in tx.execute(query)]


def from_domains(tx: Tx, domains: Collection[str], since: datetime, most: int) -> list[StoredMail]:
    """Newest first, subdomains included."""
    sender = func.lower(messages.c.sender)
    theirs = or_(*(sender.endswith(start + domain) for domain in domains for start in "@."))
    recent = messages.c.position >= positions.first_at(since)
    newest = messages.c.position.desc()
    return stored.matching(tx, recent, theirs, *_IS_FROM_OUTSIDE, order=newest, limit=most)


def drafted(tx: Tx, mails: Sequence[StoredMail]) -> set[str]:
    """The refs of those that began as a draft, in whichever account this copy is."""
    ids = {m.ref: (m.message.message_id, m.message.original_message_id) for m in mails}
    named = drafts.c.message_id.in_({each for pair in ids.values() for each in pair if each})
    query = select(drafts.c.message_id, drafts.c.sent_ref).where(named | drafts.c.sent_ref.in_(ids))
    ours = {name for row in tx.execute(query) for name in row if name}
    return {ref for ref, pair in ids.items() if not ours.isdisjoint((ref, *pair))}
