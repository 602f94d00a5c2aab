"""Stored mail: each message once in an account, under a ref that never changes."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Row, insert, select, update

from mailhold import clock
from mailhold.errors import NotFound
from mailhold.message.model import Attachment, Kind, Mailbox, Message
from mailhold.store import threads
from mailhold.store.database import Tx
from mailhold.store.tables import drafts, messages

_MAILBOX_LISTS = ("reply_to", "to", "cc")
_STRING_LISTS = ("in_reply_to", "references", "delivered_to", "flags", "authentication_results")
_STRINGS = ("original_message_id", "list_id", "bounced_message_id", "problem")


@dataclass(frozen=True, slots=True)
class Mail:
    """A message on its way into the store."""

    identity: str
    message: Message
    received_at: datetime


@dataclass(frozen=True, slots=True)
class StoredMail:
    ref: str
    thread_ref: str
    account: str
    received_at: datetime
    # Whether we sent it or found it in Sent. A From header alone proves nothing.
    is_sent: bool
    is_received: bool
    message: Message


def ref_of(account: str, identity: str) -> str:
    return hashlib.sha256(f"{account}\n{identity}".encode()).hexdigest()[:24]


def add(tx: Tx, account: str, mails: Sequence[Mail], *, sent: bool) -> set[str]:
    """Store what is not stored yet. Returns the refs that are new as sent, or as received, mail."""
    side = messages.c.is_sent if sent else messages.c.is_received
    by_ref = {ref_of(account, mail.identity): mail for mail in mails}
    found = select(messages.c.ref, side).where(messages.c.ref.in_(by_ref))
    known = dict(tx.execute(found).all())
    crossed = {ref for ref, on_this_side in known.items() if not on_this_side}
    if crossed:
        tx.execute(update(messages).where(messages.c.ref.in_(crossed)).values({side: True}))
    new = {ref: mail for ref, mail in by_ref.items() if ref not in known}
    if new:
        thread_refs = threads.join(tx, {r: threads.keys_of(m.message) for r, m in new.items()})
        shared = {
            "account": account,
            "stored_at": clock.now(),
            "is_sent": sent,
            "is_received": not sent,
        }
        rows = [
            {"ref": ref, "thread_ref": thread_refs[ref], **shared, **_columns(mail)}
            for ref, mail in new.items()
        ]
        tx.execute(insert(messages), rows)
    return crossed | new.keys()


def rename(tx: Tx, ref: str, copy: Message) -> None:
    """Take on the id that the provider gave our mail, since that is the one recipients know."""
    if copy.original_message_id and copy.message_id:
        tx.execute(update(messages).where(messages.c.ref == ref).values(message_id=copy.message_id))


def get(tx: Tx, ref: str) -> StoredMail:
    if mail := by_refs(tx, [ref]).get(ref):
        return mail
    raise NotFound(f"There is no mail with the ref {ref!r}.")


def by_refs(tx: Tx, refs: Collection[str]) -> dict[str, StoredMail]:
    rows = tx.execute(select(messages).where(messages.c.ref.in_(refs)))
    return {row.ref: _stored(row) for row in rows}


def find(tx: Tx, name: str, accounts: Sequence[str]) -> StoredMail | None:
    """By ref or Message-ID. Of several with one id, the first stored in the first account."""
    message_id = f"<{name.strip().removeprefix('<').removesuffix('>')}>"
    ours = select(drafts.c.sent_ref).where(drafts.c.message_id == message_id).scalar_subquery()
    for match in (
        messages.c.ref == name,
        messages.c.ref == ours,
        messages.c.message_id == message_id,
    ):
        query = select(messages).where(match, messages.c.account.in_(accounts))
        if rows := tx.execute(query.order_by(messages.c.id)).all():
            return _stored(min(rows, key=lambda row: accounts.index(row.account)))
    return None


def thread(tx: Tx, thread_ref: str, limit: int) -> list[StoredMail]:
    """The newest `limit` messages, oldest first."""
    query = (
        select(messages)
        .where(messages.c.thread_ref == threads.current(tx, thread_ref))
        .order_by(messages.c.received_at.desc(), messages.c.id.desc())
        .limit(limit)
    )
    return [_stored(row) for row in tx.execute(query)][::-1]


def _columns(mail: Mail) -> dict[str, Any]:
    message = mail.message
    details = {
        "date": message.date and message.date.isoformat(),
        "sender_name": message.sender and message.sender.name,
        "attachments": [[a.name, a.size, a.media_type] for a in message.attachments],
        **{f: [[box.address, box.name] for box in getattr(message, f)] for f in _MAILBOX_LISTS},
        **{f: getattr(message, f) for f in (*_STRING_LISTS, *_STRINGS)},
    }
    return {
        "identity": mail.identity,
        "received_at": mail.received_at,
        "message_id": message.message_id,
        "sender": message.sender and message.sender.address,
        "subject": message.subject,
        "kind": message.kind.value,
        "text": message.text,
        "details": {name: value for name, value in details.items() if value},
    }


def _stored(row: Row[Any]) -> StoredMail:
    details = row.details
    fields: dict[str, Any] = {
        **{f: tuple(Mailbox(*box) for box in details.get(f, ())) for f in _MAILBOX_LISTS},
        **{f: tuple(details.get(f, ())) for f in _STRING_LISTS},
        **{f: details.get(f) for f in _STRINGS},
    }
    message = Message(
        message_id=row.message_id,
        date=datetime.fromisoformat(details["date"]) if "date" in details else None,
        sender=Mailbox(row.sender, details.get("sender_name", "")) if row.sender else None,
        subject=row.subject,
        text=row.text,
        kind=Kind(row.kind),
        attachments=tuple(Attachment(*item) for item in details.get("attachments", ())),
        **fields,
    )
    return StoredMail(
        row.ref, row.thread_ref, row.account, row.received_at, row.is_sent, row.is_received, message
    )
