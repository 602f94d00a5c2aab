"""What lies in an agent's boxes: mail, its own drafts and its notes, in one shape."""

from dataclasses import dataclass
from datetime import UTC, datetime

from mailhold import clock
from mailhold.agent.drafting import NOTICES, as_safe_read
from mailhold.archive.record import ArchivedMail
from mailhold.message.model import Attachment, Mailbox
from mailhold.message.safe import WITHHELD
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.store.boxes import SENT, Standing
from mailhold.store.memos import Memo
from mailhold.store.messages import StoredMail
from mailhold.store.positions import PER_SECOND

DRAFTS, REJECTED = "drafts", "rejected"
STATES_IN = {
    DRAFTS: (State.HELD, State.APPROVED, State.SENDING, State.FILED, State.FAILED, State.UNKNOWN),
    REJECTED: (State.REJECTED, State.EXPIRED, State.WITHDRAWN),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    ref: str
    thread_ref: str
    standing: Standing
    # In whole seconds, and never in the future.
    at: datetime
    subject: str
    sender: Mailbox
    to: tuple[str, ...]
    cc: tuple[str, ...] = ()
    reply_to: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...]
    # Not yet cut to length.
    preview: str
    text: str | None


def second_of(mail: StoredMail) -> int:
    """Never later than its position says, whatever its sender's clock does."""
    latest = min(mail.received_at, clock.now())
    return max(0, min(mail.position // PER_SECOND, int(latest.timestamp())))


def of_mail(ref: str, mail: StoredMail, safe: ArchivedMail, standing: Standing) -> Item:
    return Item(
        ref=ref,
        thread_ref=safe.thread_ref,
        standing=standing,
        at=datetime.fromtimestamp(second_of(mail), UTC),
        subject=safe.subject,
        sender=Mailbox(safe.sender, safe.sender_name),
        to=safe.to,
        cc=safe.cc,
        reply_to=tuple(box.address for box in mail.message.reply_to),
        attachments=safe.attachments,
        preview=WITHHELD if safe.withheld else safe.snippet or safe.text or "",
        text=safe.text,
    )


def of_draft(ref: str, draft: Draft, thread_ref: str | None, with_text: bool) -> Item:
    box = next((box for box, states in STATES_IN.items() if draft.state in states), REJECTED)
    reason = f" Reason: {draft.reason}" if draft.reason else ""
    draft = as_safe_read(draft)
    return Item(
        ref=ref,
        thread_ref=thread_ref or draft.thread_ref,
        standing=Standing(SENT if draft.state is State.SENT else box, True, False),
        at=draft.created_at.replace(microsecond=0),
        subject=draft.subject,
        sender=Mailbox(draft.sender),
        to=draft.to,
        cc=draft.cc,
        attachments=draft.attachments,
        preview=f"[{NOTICES[draft.state]}{reason}] {draft.body}",
        text=draft.body if with_text else None,
    )


def of_memo(memo: Memo, agent: str, address: str, with_text: bool) -> Item:
    return Item(
        ref=memo.ref,
        thread_ref=memo.ref,
        standing=memo.standing,
        at=memo.created_at.replace(microsecond=0),
        subject=memo.subject,
        # Whoever has the token can post, so a note never passes for the owner's word.
        sender=Mailbox("note@mailhold.invalid", f"Note posted by {agent}"),
        to=(address,),
        reply_to=(address,) if memo.takes_replies else (),
        attachments=memo.attachments,
        preview=memo.text,
        text=memo.text if with_text else None,
    )
