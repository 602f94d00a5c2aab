"""What follows from a draft having been sent: our own record of it, and its copy in Sent."""

from typing import Any

from mailhold import clock
from mailhold.config import Access, Settings
from mailhold.message.incoming import RawMail, read_mail
from mailhold.message.wire import with_bcc, with_date
from mailhold.outbound.draft import Draft, Route
from mailhold.outbound.states import Step, next_state
from mailhold.outbound.warnings import mark_stale
from mailhold.store import Tx, drafts, messages, owed_flags

# Time for a server that files its own copy to do so, before we look for one.
COPY_GRACE_SECONDS = 3


def record(
    tx: Tx, settings: Settings, draft: Draft, step: Step, by: str, answer: str | None = None
) -> Draft:
    """Mark the draft sent. It joins its thread at once, and can be replied to."""
    changes: dict[str, Any] = {"error": None}
    if draft.sent_ref is None:
        raw = as_released(tx, settings, draft)
        mail = read_mail(RawMail(raw, clock.now()))
        messages.add(tx, draft.account, [mail], sent=True, on_server=False)
        changes["sent_ref"] = messages.ref_of(draft.account, mail.identity)
        if any(a.name == draft.account and a.save_sent for a in settings.accounts):
            changes["copy_due_at"] = clock.after(COPY_GRACE_SECONDS)
    owe_answered_flag(tx, settings, draft)
    draft = drafts.move(tx, draft, step, by, answer=answer, **changes)
    if draft.parent_ref:
        mark_stale(tx, settings, [draft.parent_ref])
    return draft


def owe_answered_flag(tx: Tx, settings: Settings, draft: Draft) -> None:
    organized = [each.name for each in settings.accounts if each.access is Access.ORGANIZE]
    if draft.parent_ref and not draft.is_forward and draft.account in organized:
        owed_flags.add(tx, draft.account, draft.parent_ref)


def as_released(tx: Tx, settings: Settings, draft: Draft) -> bytes:
    date = (draft.released_at or draft.created_at).astimezone(settings.zone)
    return with_date(drafts.raw(tx, draft.id), date)


def copy_for_sent(tx: Tx, settings: Settings, draft: Draft) -> bytes:
    return with_bcc(as_released(tx, settings, draft), draft.bcc)


def may_have_left(draft: Draft) -> bool:
    """Only then is a mail in Sent with its id our copy. A filed draft is the person's to change."""
    return draft.released_at is not None and draft.route is not Route.DRAFTS


def copy_found(tx: Tx, draft: Draft, ref: str) -> Draft:
    """Our copy is in Sent, which proves that the server took the mail."""
    if next_state(draft.state, Step.FIND_IN_SENT):
        return drafts.move(tx, draft, Step.FIND_IN_SENT, "mailhold", sent_ref=ref, error=None)
    if draft.sent_ref is None or draft.copy_due_at is not None:
        done = {"sent_ref": ref, "copy_due_at": None, "copy_error": None}
        return drafts.note(tx, draft, "copy-in-sent", "mailhold", **done)
    return draft
