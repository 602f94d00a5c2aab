"""An agent's own drafts. Each new one goes through the adapter's guard."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from mailhold.agent.notes import checked_note
from mailhold.agent.view import View
from mailhold.config import Account
from mailhold.errors import NotFound, Refused
from mailhold.inbound.attachments import fetch_attachments
from mailhold.message.compose import Letter
from mailhold.message.model import Message
from mailhold.message.parse import parse_headers
from mailhold.message.safe import safe_preview
from mailhold.outbound import limits
from mailhold.outbound.draft import Draft
from mailhold.outbound.editing import Edit
from mailhold.outbound.proposal import Proposal, Revision
from mailhold.outbound.states import State, Step
from mailhold.store import Tx, drafts, events
from mailhold.store.agents import Rights
from mailhold.store.events import Delivery

Propose: TypeAlias = Callable[[Proposal], Awaitable[Draft]]

# Most submitted mail answers nothing, and its headers need not be parsed for a parent.
_IN_REPLY_TO = re.compile(rb"in-reply-to", re.IGNORECASE)
NOTICES = {
    State.HELD: "Held and NOT sent. A person must approve it first. Do not write it again.",
    State.APPROVED: "Approved, and not sent yet. Do not write it again.",
    State.SENDING: "On its way. Do not write it again.",
    State.SENT: "Sent.",
    State.FILED: "NOT sent. It is in the mailbox's Drafts folder, for a person to send.",
    State.FAILED: "NOT sent: sending failed. A person can try it again.",
    State.UNKNOWN: "It may or may not have been sent. A person must check. Do not write it again.",
    State.REJECTED: "NOT sent: a person rejected it.",
    State.EXPIRED: "NOT sent: nobody approved it in time.",
    State.WITHDRAWN: "NOT sent: it was withdrawn.",
    State.SUPERSEDED: "NOT sent in this form: an edit replaced it.",
}
CHANGES_ASKED = (
    "Held and NOT sent. The reviewer asks for the changes in `comment`. Revise this draft, and do "
    "not write a second one."
)


def shown_to_agent(draft: Draft) -> dict[str, Any]:
    notice = CHANGES_ASKED if _awaits_changes(draft) else NOTICES[draft.state]
    return {**as_safe_read(draft).as_json(), "notice": notice}


def _awaits_changes(draft: Draft) -> bool:
    return draft.state is State.HELD and draft.comment is not None


def as_safe_read(draft: Draft) -> Draft:
    """The quoted parent, and a subject or files taken from it, have more than a read gives."""
    if draft.parent_ref:
        safe = safe_preview(Message(subject=draft.subject, attachments=draft.attachments))
        draft = replace(draft, subject=safe.subject, attachments=safe.attachments)
    return replace(draft, text=draft.body)


class Drafting:
    def __init__(self, view: View, propose: Propose) -> None:
        self._view = view
        self._name = view.grant.name
        self._store = view.store
        self._propose = propose

    async def write(
        self,
        letter: Letter,
        *,
        parent: str | None = None,
        account: str | None = None,
        idempotency_key: str | None = None,
        event: int | None = None,
        note: str | None = None,
    ) -> Draft:
        """A new mail, a reply to `parent`, or with `letter.forwards` a forward of it.

        `event` is the one that the agent is handling.
        """
        self._view.require(Rights.DRAFT)
        note = checked_note(note)
        during = await self._in_hand(event)
        if parent is not None:
            mail = await self._store.read(self._view.get, parent, account)
            parent, account = mail.ref, mail.account
            if letter.forwards:
                self._view.require_released(mail)
                settings = self._view.settings
                limits.check_size(sum(file.size for file in mail.message.attachments), settings)
                files = await fetch_attachments(settings, self._store, mail)
                letter = replace(letter, files=[*files, *letter.files])
        elif letter.forwards or letter.reply_all:
            raise Refused("Name the mail to forward or reply to, by its ref.")
        account = self._view.account(account).name
        return await self._propose(
            Proposal(self._name, letter, account, parent, None, idempotency_key, during, note=note)
        )

    async def submit(self, mime: bytes, recipients: Sequence[str]) -> Draft:
        """Ready-made MIME, for the account that its From names."""
        self._view.require(Rights.DRAFT)
        limits.check_size(len(mime), self._view.settings)
        account, parent = self._view.account(), None
        if len(self._view.accounts) > 1 or _IN_REPLY_TO.search(mime):
            account, parent = await asyncio.to_thread(self._named_in, mime)
        return await self._propose(
            Proposal(self._name, mime, account.name, parent, recipients, finds_parent=False)
        )

    def account_of(self, address: str) -> Account | None:
        """The token's account that may write from that address."""
        return next((a for a in self._view.accounts if address.lower() in a.addresses), None)

    async def revise(
        self, draft_id: str, edit: Edit, note: str | None = None, event: int | None = None
    ) -> Draft:
        """Returns the new held draft that supersedes this one."""
        self._view.require(Rights.DRAFT)
        revision = Revision((await self.get(draft_id)).id, edit)
        during, note = await self._in_hand(event), checked_note(note)
        return await self._propose(Proposal(self._name, revision, during=during, note=note))

    async def withdraw(self, draft_id: str) -> Draft:
        self._view.require(Rights.DRAFT)
        return await self._store.write(self._withdraw, draft_id)

    async def get(self, draft_id: str) -> Draft:
        self._view.require(Rights.READ)
        return await self._store.read(self._own, draft_id)

    async def listing(
        self,
        states: Collection[State] | None = None,
        *,
        thread_ref: str | None = None,
        before: str | None = None,
        limit: int = 50,
        changes_asked: bool = False,
    ) -> list[Draft]:
        """Newest first. `before` is the id of the last draft of the page before."""
        self._view.require(Rights.READ)
        if changes_asked:
            states = {State.HELD}.intersection(states or State)
        found = await self._store.read(
            drafts.of_agent,
            self._name,
            self._view.account_names,
            states=states,
            thread_ref=thread_ref,
            before=before,
            limit=None if changes_asked else limit,
        )
        return [d for d in found if _awaits_changes(d)][:limit] if changes_asked else found

    async def _in_hand(self, event: int | None) -> Delivery | None:
        return None if event is None else await self._store.read(events.get, self._name, event)

    def _named_in(self, mime: bytes) -> tuple[Account, str | None]:
        """The account, and the ref of the parent if that is within the token's reach."""
        headers, view = parse_headers(mime), self._view
        account = (headers.sender and self.account_of(headers.sender.address)) or view.account()
        if not headers.in_reply_to:
            return account, None
        parent = self._store.read_now(view.find, headers.in_reply_to[0], account.name)
        return account, parent.ref if parent else None

    def _withdraw(self, tx: Tx, draft_id: str) -> Draft:
        draft = self._own(tx, draft_id)
        if draft.state is State.WITHDRAWN:
            return draft
        return drafts.move(tx, draft, Step.WITHDRAW, f"agent:{self._name}")

    def _own(self, tx: Tx, draft_id: str) -> Draft:
        draft = drafts.find(tx, draft_id)
        if draft and draft.agent == self._name and draft.account in self._view.account_names:
            return draft
        raise NotFound(f"This agent has no draft {draft_id[:200]!r}.")
