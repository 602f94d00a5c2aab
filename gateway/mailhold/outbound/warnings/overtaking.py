"""`stale`: the thread has moved on since the mail that a draft answers."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from mailhold.config import Settings
from mailhold.message.model import FrozenMail, Kind
from mailhold.outbound.draft import STALE, Caution, Draft
from mailhold.outbound.warnings.case import Case
from mailhold.store import Tx, drafts, precedents
from mailhold.store.precedents import Cleared, Sketch

_WRITTEN_BY_PEOPLE = (Kind.HUMAN, Kind.LIST)


def stale(case: Case) -> Caution | None:
    if case.parent is None or case.is_forward:
        return None
    return _moved_on(case.mail, case.parent.ref, case.thread, case.cleared)


def staleness(tx: Tx, settings: Settings, draft: Draft) -> Caution | None:
    """The draft's `stale` warning as of now. It differs whenever the thread has moved again."""
    if draft.parent_ref is None or draft.is_forward:
        return None
    thread = precedents.thread_of(tx, draft.parent_ref)
    cleared = precedents.cleared_in_thread_of(tx, draft.parent_ref)
    return _moved_on(draft, draft.parent_ref, thread, cleared)


def mark_stale(tx: Tx, settings: Settings, refs: Collection[str]) -> None:
    """Warn the held drafts that these newly stored mails have overtaken."""
    for draft in precedents.held_in_threads_of(tx, refs):
        is_marked = any(warning.code == STALE for warning in draft.warnings)
        if not is_marked and (warning := staleness(tx, settings, draft)):
            drafts.warn(tx, draft, warning, is_told=False)


def _moved_on(
    answer: Draft | FrozenMail,
    parent_ref: str,
    thread: Sequence[Sketch],
    cleared: Sequence[Cleared],
) -> Caution | None:
    parent = next(mail for mail in thread if mail.ref == parent_ref)
    later = _after(parent, thread)
    audience = {address.lower() for address in answer.recipients}
    if not parent.is_sent:
        audience |= parent.reply_to | {parent.sender}
    answered = {mail.ref for mail in thread if mail.identity == parent.identity}
    answered |= {mail.ref for mail in later}
    rivals = [
        draft.id
        for draft in cleared
        if draft.parent_ref in answered and not draft.is_forward and draft.recipients & audience
    ]
    # A draft is counted as a draft, and not again as its copy in Sent or a list's echo of it.
    from_drafts = {answer.message_id, *(draft.message_id for draft in cleared)}
    others = {
        mail.identity: mail
        for mail in later
        if mail.kind in _WRITTEN_BY_PEOPLE and not mail.own_ids & from_drafts
    }
    theirs = [mail for mail in others.values() if not mail.is_sent]
    owners = [mail for mail in others.values() if mail.is_sent and mail.recipients & audience]
    details, evidence = [], []
    if theirs:
        details.append("Newer mail has come in this thread.")
        evidence.append(f"{_who(theirs[-1], parent)} wrote {_when(theirs)}.")
    if owners or rivals:
        details.append("This mail has already been answered.")
    if owners:
        evidence.append(f"{_who(owners[-1], parent)} answered {_when(owners)}.")
    if rivals:
        more = f", and {len(rivals) - 1} more" if len(rivals) > 1 else ""
        evidence.append(f"Draft {rivals[0]} was approved{more}.")
    return Caution(STALE, " ".join(details), " ".join(evidence)) if details else None


def _after(parent: Sketch, thread: Sequence[Sketch]) -> list[Sketch]:
    """References decide where they can, and then the time of arrival. A Date can be anything."""
    place = thread.index(parent)
    return [
        mail
        for index, mail in enumerate(thread)
        if mail.identity != parent.identity
        and not mail.own_ids & (parent.earlier_ids - parent.own_ids)
        and (index > place or mail.earlier_ids & parent.own_ids)
    ]


def _who(mail: Sketch, parent: Sketch) -> str:
    """Those who see this account's cards may have no business with another's mail."""
    if mail.account != parent.account:
        return f"Someone in the mail of the account {mail.account}"
    return mail.sender or "Someone"


def _when(mails: Sequence[Sketch]) -> str:
    at = datetime.fromtimestamp(mails[-1].received_at, UTC)
    more = f", the last of {len(mails)} mails" if len(mails) > 1 else ""
    return f"on {at:%Y-%m-%d at %H:%M} UTC{more}"
