"""The built-in responder's place on the feed. It gives words; the parent gives the recipients."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from mailhold.agent.drafting import Propose
from mailhold.agent.handler import propose_reply
from mailhold.agent.notes import checked_note
from mailhold.agent.reading import Reading
from mailhold.agent.view import View
from mailhold.archive.record import ArchivedMail
from mailhold.config import Settings
from mailhold.inbound.feed import Consume
from mailhold.message.reply import reply_recipients
from mailhold.store import Store, Tx, events
from mailhold.store.agents import RESPONDER, Grant, Rights
from mailhold.store.events import Delivery


@dataclass(frozen=True, slots=True)
class Conversation:
    mail: ArchivedMail
    # The rest of its thread, oldest first, as far as the reply's recipients were part of it.
    others: Sequence[ArchivedMail]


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
        handler: Consume | None,
    ) -> None:
        assert settings.responder is not None
        self.accounts = settings.responder.accounts or tuple(a.name for a in settings.accounts)
        self._settings = settings
        self._store = store
        self._propose = propose
        self._respond = respond
        self._handler = handler
        self._turn = asyncio.Semaphore(settings.responder.concurrency)

    async def __call__(self, delivery: Delivery) -> None:
        if delivery.mail.account in self.accounts:
            async with self._turn:
                outcome = await self._respond(await self._conversation(delivery))
        elif self._handler:
            await self._handler(delivery)
            return
        else:
            outcome = Outcome(None, "This account is not in responder.accounts.")
        note = checked_note(outcome.note)
        if outcome.reply is None:
            await self._store.write(_pass_over, delivery, note)
        else:
            await propose_reply(self._propose, RESPONDER, delivery, outcome.reply, note)

    async def _conversation(self, delivery: Delivery) -> Conversation:
        stored = delivery.mail
        grant = Grant(RESPONDER, (stored.account,), Rights.READ)
        reading = Reading(View(self._settings, self._store, grant))
        mail = await reading.read(stored.ref)
        identities = self._settings.account(stored.account).identities
        readers = {to.lower() for to in reply_recipients(stored.message, identities, ours=False)}
        # Anyone can join a thread by naming an id in it, and colleagues talk aside in one.
        others = [
            other
            for other in await reading.thread(mail.thread_ref)
            if other.ref != mail.ref and readers and readers <= _parties(other)
        ]
        return Conversation(mail, others)


def _parties(mail: ArchivedMail) -> set[str]:
    return {address.lower() for address in (mail.sender, *mail.to, *mail.cc)}


def _pass_over(tx: Tx, delivery: Delivery, note: str | None) -> None:
    events.acknowledge(tx, delivery.consumer, [delivery.event_id])
    if note:
        events.leave_note(tx, delivery, note)
