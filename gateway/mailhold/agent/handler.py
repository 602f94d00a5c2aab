"""An agent that is a Python function: it is handed each mail, and returns its reply."""

import asyncio
import contextvars
import inspect
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

import structlog

from mailhold.agent.drafting import Propose
from mailhold.config import Settings
from mailhold.errors import MailholdError, Refused
from mailhold.inbound.feed import Hopeless
from mailhold.message.compose import Letter
from mailhold.message.model import Attachment
from mailhold.message.safe import safe_read
from mailhold.outbound.proposal import Proposal
from mailhold.store.events import Delivery
from mailhold.store.messages import StoredMail

log = structlog.get_logger()

# What the calling handler is working on, so that its own send calls are tied to that event.
current_delivery: contextvars.ContextVar[Delivery | None] = contextvars.ContextVar(
    "current_delivery", default=None
)


@dataclass(frozen=True, slots=True, kw_only=True)
class MessageEvent:
    """A mail for the agent. All of it but `ref`, `thread_ref` and `account` is untrusted."""

    ref: str
    thread_ref: str
    account: str
    message_id: str | None
    date: datetime
    sender: str
    sender_name: str
    to: tuple[str, ...]
    cc: tuple[str, ...]
    subject: str
    text: str = field(repr=False)
    new_text: str = field(repr=False)
    # `text` is the first of these. `Archive.read` gives the others.
    pages: int
    withheld: bool
    flags: tuple[str, ...]
    attachments: tuple[Attachment, ...]


Handler: TypeAlias = Callable[[MessageEvent], Awaitable[str | None] | str | None]


def read(mail: StoredMail, settings: Settings) -> MessageEvent:
    whole_links = any(a.whole_links for a in settings.accounts if a.name == mail.account)
    message = mail.message
    safe = safe_read(message, whole_links=whole_links, released=mail.released_by is not None)
    return MessageEvent(
        ref=mail.ref,
        thread_ref=mail.thread_ref,
        account=mail.account,
        message_id=message.message_id,
        date=message.date or mail.received_at,
        sender=message.sender.address if message.sender else "",
        sender_name=safe.sender_name,
        to=tuple(box.address for box in message.to),
        cc=tuple(box.address for box in message.cc),
        subject=safe.subject,
        text=safe.text,
        new_text=safe.new_text,
        pages=safe.pages,
        withheld=safe.withheld,
        flags=safe.flags,
        attachments=safe.attachments,
    )


async def propose_reply(
    propose: Propose, agent: str, delivery: Delivery, body: str, note: str | None = None
) -> None:
    """The draft and the event's acknowledgement are one commit."""
    proposal = Proposal(
        agent,
        Letter(body=body),
        reply_to=delivery.mail.ref,
        during=delivery,
        acknowledges=True,
        note=note,
    )
    try:
        await propose(proposal)
    except Refused as error:
        raise Hopeless(f"The agent's reply was refused. {error}") from None


@dataclass(frozen=True, slots=True)
class Answerer:
    """Asks a handler about each mail, and proposes what it returns as the reply."""

    handler: Handler
    propose: Propose
    settings: Settings

    async def __call__(self, delivery: Delivery) -> None:
        reply = await self._ask_in_time(delivery)
        if reply is not None and not isinstance(reply, str):
            raise Hopeless(f"The handler returned a {type(reply).__name__}, not text or None.")
        if reply is None or not reply.strip():
            return
        await propose_reply(self.propose, delivery.consumer, delivery, reply)

    async def _ask_in_time(self, delivery: Delivery) -> object:
        asking = asyncio.create_task(self._ask(delivery))
        timeout = self.settings.handler.timeout_seconds
        try:
            # Not wait_for, which would wait on for a handler that swallows its cancellation.
            await asyncio.wait([asking], timeout=timeout)
        finally:
            timed_out = asking.cancel()
        if timed_out:
            raise Hopeless(f"The handler took over {timeout:g} s (handler.timeout_seconds).")
        if asking.cancelled():
            raise MailholdError("The handler raised CancelledError.")
        return asking.result()

    async def _ask(self, delivery: Delivery) -> object:
        current_delivery.set(delivery)
        event = read(delivery.mail, self.settings)
        try:
            if inspect.iscoroutinefunction(self.handler):
                return await self.handler(event)
            result = await _in_thread(lambda: self.handler(event))
            return await result if inspect.isawaitable(result) else result
        except (Exception, SystemExit) as error:
            # Its message is left out, since it may quote the mail or hold a key.
            frames = traceback.extract_tb(error.__traceback__)[1:]
            where = " > ".join(f"{f.filename}:{f.lineno} {f.name}" for f in frames[-6:])
            log.error("the handler raised", error=type(error).__name__, ref=event.ref, at=where)
            raise MailholdError(f"The handler raised {type(error).__name__}.") from None


def _in_thread(call: Callable[[], object]) -> Awaitable[object]:
    """A daemon thread of its own, so that a stuck handler starves no pool and blocks no exit."""
    outcome: Future[object] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(call())
            except StopIteration:
                outcome.set_exception(RuntimeError("the handler raised StopIteration"))
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return asyncio.wrap_future(outcome)
