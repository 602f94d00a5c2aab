"""The built-in responder's place on the feed. It gives words; the parent gives the recipients."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from mailhold.agent.drafting import Propose, as_safe_read
from mailhold.agent.handler import Answerer, mail_behind, propose_reply
from mailhold.agent.notes import checked_note
from mailhold.agent.reading import Reading
from mailhold.agent.view import View
from mailhold.archive.record import ArchivedMail
from mailhold.config import Settings
from mailhold.message.reply import reply_recipients
from mailhold.outbound.states import State
from mailhold.store import Store, Tx, drafts, events
from mailhold.store.agents import RESPONDER, Grant, Rights
from mailhold.store.events import ERRANDS, Delivery, EventKind
from mailhold.store.messages import StoredMail

MOST_REJECTIONS = 3


@dataclass(frozen=True, slots=True)
class Rewrite:
    text: str = field(repr=False)
    comment: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Conversation:
    mail: ArchivedMail
    # The rest of its thread, oldest first, as far as the reply's recipients were part of it.
    others: Sequence[ArchivedMail]
    # Why its latest drafts to the same people in this thread were rejected, oldest first.
    rejections: Sequence[str] = field(default=(), repr=False)
    rewrite: Rewrite | None = None
    # What the owner wants written, if they asked for a nudge or a reply.
    errand: str | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    reply: str | None = field(repr=False)
    # For the reviewer: on the draft, or beside the mail if there is no reply.
    note: str = field(repr=False)


Respond: TypeAlias = Callable[[Conversation], Awaitable[Outcome]]


class BuiltIn:
    """Shares one feed with the Python handler, so that each mail goes to only one of the two."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        propose: Propose,
        respond: Respond,
        handler: Answerer | None,
    ) -> None:
        assert settings.responder is not None
        self.accounts = settings.responder.accounts or tuple(a.name for a in settings.accounts)
        self._settings = settings
        self._store = store
        self._propose = propose
        self._respond = respond
        self._handler = handler
        self._turn = asyncio.Semaphore(settings.responder.concurrency)

    def feedback_for(self, name: str) -> list[str]:
        return [RESPONDER, *(self._handler.feedback_for(name) if self._handler else ())]

    async def __call__(self, delivery: Delivery) -> None:
        mail, remark = await mail_behind(delivery, self._store), delivery.remark
        is_covered = mail is not None and mail.account in self.accounts
        is_ours = remark.draft.agent == RESPONDER if remark else is_covered
        if self._handler and not is_ours:
            await self._handler(delivery)
            return
        if mail and is_ours and is_covered:
            async with self._turn:
                outcome = await self._respond(await self._conversation(mail, delivery))
        else:
            outcome = Outcome(None, "This account is not in responder.accounts.")
        note = checked_note(outcome.note)
        if outcome.reply is None:
            await self._store.write(_pass_over, delivery, note)
        else:
            await propose_reply(
                self._propose, self._store, RESPONDER, delivery, outcome.reply, note
            )

    async def _conversation(self, stored: StoredMail, delivery: Delivery) -> Conversation:
        request, errand = delivery.remark, delivery.errand
        grant = Grant(RESPONDER, (stored.account,), Rights.READ)
        reading = Reading(View(self._settings, self._store, grant))
        mail = await reading.read(stored.ref)
        identities = self._settings.account(stored.account).identities
        usual = reply_recipients(stored.message, identities, ours=errand is EventKind.NUDGE)
        readers = {to.lower() for to in (request.draft.recipients if request else usual)}
        # Anyone can join a thread by naming an id in it, and colleagues talk aside in one.
        others = [
            other
            for other in await reading.thread(mail.thread_ref)
            if other.ref != mail.ref and readers and readers <= _parties(other)
        ]
        rejections = await self._store.read(_rejections, stored, readers)
        if request is None:
            return Conversation(mail, others, rejections, errand=errand and ERRANDS[errand])
        rewrite = Rewrite(as_safe_read(request.draft).text, request.comment or "")
        return Conversation(mail, others, rejections, rewrite)


def _rejections(tx: Tx, mail: StoredMail, readers: set[str]) -> list[str]:
    rejected = drafts.of_agent(
        tx, RESPONDER, [mail.account], states=[State.REJECTED], thread_ref=mail.thread_ref
    )
    reasons = [
        draft.reason
        for draft in rejected
        if draft.reason and readers and readers <= {to.lower() for to in draft.recipients}
    ]
    return reasons[:MOST_REJECTIONS][::-1]


def _parties(mail: ArchivedMail) -> set[str]:
    return {address.lower() for address in (mail.sender, *mail.to, *mail.cc)}


def _pass_over(tx: Tx, delivery: Delivery, note: str | None) -> None:
    events.acknowledge(tx, delivery.consumer, [delivery.event_id], note)
    if note:
        events.leave_note(tx, delivery, note)
