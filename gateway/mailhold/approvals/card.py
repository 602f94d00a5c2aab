"""What a reviewer is shown, the same in every channel. Channels only lay it out.

The mail on a card is read from the frozen bytes and the envelope. Every string is plain text with
its invisible characters made visible, and still needs escaping for wherever it goes.
"""

import asyncio
import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from mailhold.message.flags import explain
from mailhold.message.model import File, Mailbox, Message
from mailhold.message.outline import HtmlPart, outline
from mailhold.message.parse import parse_headers
from mailhold.message.quotes import new_text
from mailhold.message.safe import is_withheld
from mailhold.message.visible import make_visible
from mailhold.outbound.draft import Authority, Caution, Draft, Route
from mailhold.outbound.states import State
from mailhold.reviewer import Case, Reviewer, StoredMail

NOTE_LABEL = "The agent's note (unverified, and not part of the mail)"


class Action(StrEnum):
    APPROVE = "approve"
    # Not on a card: it follows Approve where there is a grave warning.
    CONFIRM = "confirm"
    EDIT = "edit"
    ASK = "ask-for-changes"
    REJECT = "reject"
    UNDO = "undo"
    RETRY = "retry"
    WAS_SENT = "was-sent"
    WAS_NOT_SENT = "was-not-sent"


_ACTIONS = {
    State.HELD: (Action.APPROVE, Action.EDIT, Action.ASK, Action.REJECT),
    State.APPROVED: (Action.UNDO,),
    State.UNKNOWN: (Action.WAS_SENT, Action.WAS_NOT_SENT),
    State.FAILED: (Action.RETRY, Action.REJECT),
    State.REJECTED: (Action.RETRY,),
    State.EXPIRED: (Action.RETRY,),
}


@dataclass(frozen=True, slots=True)
class MailView:
    """A stored mail: the one being answered, or another of its thread."""

    mail: StoredMail
    sender: str
    to: str
    subject: str
    text: str
    attachments: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def date(self) -> datetime:
        """When it says that it was written, unless that cannot be."""
        stated, received = self.mail.message.date, self.mail.received_at
        return stated if stated and 0 < stated.timestamp() < received.timestamp() else received

    @property
    def is_withheld(self) -> bool:
        """From agents. A reviewer is always shown the text."""
        return is_withheld(self.mail.message.flags) and self.mail.released_by is None

    @property
    def new_text(self) -> str:
        """Without the quoted history."""
        return make_visible(new_text(self.mail.message))


@dataclass(frozen=True, slots=True)
class Card:
    # For its id, round, digest, state and times. Its own strings have not been made visible.
    draft: Draft
    # The grave ones first. Each `detail` has its evidence.
    warnings: tuple[Caution, ...]
    note: str | None
    parent: MailView | None
    # From, To, Cc, Bcc, Subject and then any unusual header. Empty ones are left out.
    fields: tuple[tuple[str, str], ...]
    texts: tuple[str, ...]
    html: tuple[HtmlPart, ...]
    files: tuple[File, ...]
    # For an edit: a line-by-line diff from the draft before, as ("+", "-" or " ", line).
    changes: tuple[tuple[str, str], ...]
    # The request for changes that this draft answers, with who made it.
    asked: tuple[str, str] | None
    route: Route | None
    status: str
    # Why a held draft offers no Approve.
    blocked: str | None
    actions: tuple[Action, ...]

    @property
    def parent_label(self) -> str:
        return "Forward of" if self.draft.is_forward else "In answer to"


async def load_card(reviewer: Reviewer, draft_id: str) -> Card:
    return await asyncio.to_thread(card_for, await reviewer.case(draft_id))


def card_for(case: Case) -> Card:
    draft, mail = case.draft, outline(case.raw)
    fields = [
        ("From", mail.sender),
        ("To", _recipients(mail.to, draft.to)),
        ("Cc", _recipients(mail.cc, draft.cc)),
        ("Bcc", ", ".join(draft.bcc)),
        ("Subject", mail.subject or "(none)"),
        ("Refers to", " ".join(_foreign_ids(case))),
        *mail.other_headers,
    ]
    blocked = case.why_no_route or (None if mail.complete else _INCOMPLETE)
    actions = _ACTIONS.get(draft.state, ())
    if draft.state is State.HELD and draft.first_approver:
        actions += (Action.UNDO,)
    warnings = sorted(draft.warnings, key=lambda warning: not warning.is_grave)
    return Card(
        draft=draft,
        warnings=tuple(Caution(warning.code, _line(warning.in_full)) for warning in warnings),
        note=draft.note and make_visible(draft.note),
        parent=view_of(case.parent) if case.parent else None,
        fields=tuple((_line(name), _line(value)) for name, value in fields if value),
        texts=tuple(make_visible(text) for text in mail.texts),
        html=tuple(_visible_html(part) for part in mail.html),
        files=tuple(replace(file, name=_line(file.name)) for file in mail.files),
        changes=_changes(case.previous, draft) if case.previous else (),
        asked=_asked(case.previous) if case.previous else None,
        route=case.route,
        status=_line(status_of(case)),
        blocked=blocked if draft.state is State.HELD else None,
        actions=tuple(a for a in actions if not (blocked and a is Action.APPROVE)),
    )


def view_of(mail: StoredMail) -> MailView:
    message = mail.message
    notes = [explain(flag) for flag in message.flags]
    if is_withheld(message.flags):
        released = (
            mail.released_by and f"{_line(mail.released_by)} has released its text to agents."
        )
        notes.append(released or "Agents are not shown its text unless a reviewer releases it.")
    if message.problem:
        notes.append(f"Not all of it could be read: {message.problem}")
    return MailView(
        mail=mail,
        sender=_line(_shown(message.sender)) if message.sender else "(no single sender)",
        to=_line(", ".join(_shown(box) for box in (*message.to, *message.cc))),
        subject=_line(message.subject) or "(no subject)",
        text=make_visible(message.text),
        attachments=tuple(_line(attachment.name) for attachment in message.attachments),
        notes=tuple(notes),
    )


def status_of(case: Case) -> str:
    draft = case.draft
    approvers = " and ".join(filter(None, (draft.first_approver, draft.decided_by)))
    approved = f"Approved by {approvers}."
    if draft.authority is Authority.LIVE_MODE:
        approved = "Live mode let it go without approval."
    bounced = _bounced(case.bounce) if case.bounce else None
    match draft.state:
        case State.HELD:
            sentences = ["Held. Nothing has been sent.", *_awaited(case), draft.reason]
        case State.APPROVED if case.is_paused:
            sentences = [approved, "Sending is paused."]
        case State.APPROVED if draft.error:
            sentences = [approved, "Not sent yet; it will be tried again.", draft.error]
        case State.APPROVED:
            sentences = [approved, "It can be undone until it leaves."]
        case State.SENDING:
            sentences = [approved, "On its way."]
        case State.SENT:
            copy = draft.copy_error and f"Its copy is not in Sent yet: {draft.copy_error}"
            sentences = ["Sent.", approved, bounced, copy]
        case State.FILED:
            sentences = ["Put in the Drafts folder, for you to send.", approved, bounced]
        case State.FAILED:
            sentences = ["Not sent.", draft.error]
        case State.UNKNOWN:
            check = "It will not be tried again. Find out whether it arrived, and say which."
            if process := case.silent_carrier:
                check = (
                    f"Process {process.label} has yet to report, and could still send it, so it "
                    "cannot be marked as not sent. Wait, or make sure that it is dead and say so: "
                    f"mailhold processes confirm-dead {process.id}"
                )
            sentences = ["It may or may not have left.", draft.error, bounced, check]
        case State.REJECTED:
            sentences = [f"Rejected by {draft.decided_by}.", draft.reason]
        case State.EXPIRED:
            sentences = ["Expired: nobody decided in time. Nothing was sent."]
        case State.WITHDRAWN:
            sentences = ["Withdrawn by the agent. Nothing was sent."]
        case State.SUPERSEDED:
            sentences = [f"Edited by {draft.decided_by}; draft {draft.superseded_by} replaces it."]
    return " ".join(filter(None, sentences))


_INCOMPLETE = (
    "Part of this mail cannot be shown, so it cannot be approved from a card. In a terminal, "
    "`drafts show --raw` shows all of it, and `drafts approve` takes --digest with --confirm."
)
# Comparing lines is quadratic at worst.
_LONGEST_DIFF = 2000


def _awaited(case: Case) -> Iterator[str]:
    if case.needs_two and case.first_approver:
        yield f"{case.first_approver} has approved it, and it needs a second person."
    elif case.needs_two:
        yield "It needs the approval of two people."
    if case.draft.comment:
        yield f"{case.draft.commented_by} has asked the agent for changes: {case.draft.comment}"


def _asked(before: Draft) -> tuple[str, str] | None:
    if before.comment and (before.decided_by or "").startswith("agent:"):
        return _line(before.commented_by or ""), make_visible(before.comment)
    return None


def _bounced(bounce: StoredMail) -> str:
    subject = bounce.message.subject[:200].rstrip(". ")
    return f"It bounced: {subject}." if subject else "It bounced."


def _recipients(in_header: tuple[str, ...], in_envelope: tuple[str, ...]) -> str:
    """The header as the recipient sees it, and the envelope too wherever that says otherwise."""
    shown = ", ".join(in_header)
    bare = [entry.rpartition("<")[2].removesuffix(">").lower() for entry in in_header]
    if bare == [address.lower() for address in in_envelope]:
        return shown
    return f"{', '.join(in_envelope) or 'nobody'} (the header says: {shown or 'nothing'})"


def _foreign_ids(case: Case) -> list[str]:
    """Threading ids that the parent does not explain. Ready-made MIME could hide anything there."""
    ours = parse_headers(case.raw)
    theirs = case.parent.message if case.parent else Message()
    explained = {*theirs.references, *theirs.in_reply_to, theirs.message_id}
    return [
        key for key in dict.fromkeys(ours.references + ours.in_reply_to) if key not in explained
    ]


def _changes(before: Draft, after: Draft) -> tuple[tuple[str, str], ...]:
    old, new = _diffable(before), _diffable(after)
    if max(len(old), len(new)) > _LONGEST_DIFF:
        return ()
    lines = list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]
    return tuple((" ", "…") if line[0] == "@" else (line[0], _line(line[1:])) for line in lines[1:])


def _diffable(draft: Draft) -> list[str]:
    recipients = {"To": draft.to, "Cc": draft.cc, "Bcc": draft.bcc}
    return [
        *(f"{name}: {', '.join(addresses)}" for name, addresses in recipients.items() if addresses),
        f"Subject: {draft.subject}",
        *(f"Attachment: {attachment.name}" for attachment in draft.attachments),
        *draft.text.split("\n"),
    ]


def _visible_html(part: HtmlPart) -> HtmlPart:
    return HtmlPart(
        source=make_visible(part.source),
        text=make_visible(part.text),
        links=tuple((_line(label), _line(target)) for label, target in part.links),
        remote=tuple(map(_line, part.remote)),
    )


def _shown(box: Mailbox) -> str:
    return f"{box.name} <{box.address}>" if box.name else box.address


def _line(text: str) -> str:
    return make_visible(text, one_line=True)
