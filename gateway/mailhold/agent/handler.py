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
from functools import partial
from typing import Literal, Protocol, TypeAlias

import structlog

from mailhold.agent.drafting import Propose, as_safe_read
from mailhold.config import Settings
from mailhold.errors import MailholdError, Refused
from mailhold.inbound.feed import Hopeless
from mailhold.message.compose import Letter
from mailhold.message.model import Attachment
from mailhold.message.reply import reply_recipients
from mailhold.message.safe import safe_read
from mailhold.outbound.editing import Edit
from mailhold.outbound.proposal import Proposal, Revision
from mailhold.store import Store, messages, remarks
from mailhold.store.events import ERRANDS, Delivery, EventKind
from mailhold.store.messages import StoredMail
from mailhold.store.remarks import Remark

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


@dataclass(frozen=True, slots=True, kw_only=True)
class Feedback:
    """What a reviewer made of one of the agent's drafts, or their request for a draft."""

    kind: Literal["changes", "rejection", "nudge", "reply"]
    # The reviewer's own words, which a rejection may lack, or what a nudge or reply is to be.
    comment: str | None = field(repr=False)
    # For a nudge or a reply there is no draft yet, so no id and an empty text.
    draft_id: str | None
    to: tuple[str, ...]
    subject: str
    # Without the signature and the quoted parent.
    text: str = field(repr=False)


_Reply: TypeAlias = Awaitable[str | None] | str | None


class _TakesFeedback(Protocol):
    def __call__(
        self, event: MessageEvent | None, /, *, feedback: Feedback | None = None
    ) -> _Reply: ...


Handler: TypeAlias = Callable[[MessageEvent], _Reply] | _TakesFeedback


def _takes_feedback(handler: Handler) -> bool:
    """Only by that name: `**options` says nothing of what a handler understands."""
    try:
        parameter = inspect.signature(handler).parameters.get("feedback")
    except (TypeError, ValueError):
        return False
    return parameter is not None and parameter.kind in (
        parameter.POSITIONAL_OR_KEYWORD,
        parameter.KEYWORD_ONLY,
    )


def _feedback(delivery: Delivery, settings: Settings) -> Feedback | None:
    if (errand := delivery.errand) and (mail := delivery.mail):
        is_nudge, identities = errand is EventKind.NUDGE, settings.account(mail.account).identities
        return Feedback(
            kind="nudge" if is_nudge else "reply",
            comment=ERRANDS[errand],
            draft_id=None,
            to=tuple(reply_recipients(mail.message, identities, ours=is_nudge)),
            subject=f"Re: {read(mail, settings).subject.removeprefix('Re: ')}",
            text="",
        )
    if (remark := delivery.remark) is None:
        return None
    draft = as_safe_read(remark.draft)
    return Feedback(
        kind="changes" if remark.asks_for_changes else "rejection",
        comment=remark.comment,
        draft_id=draft.id,
        to=draft.to,
        subject=draft.subject,
        text=draft.text,
    )


async def mail_behind(delivery: Delivery, store: Store) -> StoredMail | None:
    """The mail that arrived, or the one that the draft in question answers."""
    if delivery.remark and (ref := delivery.remark.draft.parent_ref):
        return await store.read(messages.get, ref)
    return delivery.mail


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
    propose: Propose,
    store: Store,
    agent: str,
    delivery: Delivery,
    body: str,
    note: str | None = None,
) -> None:
    """The draft and the event's acknowledgement are one commit.

    To a request for changes the reply is a revision, and is dropped if that request has ended.
    """
    about, final = delivery.about, partial(Proposal, during=delivery, acknowledges=True, note=note)
    if isinstance(about, Remark):
        proposal = final(agent, Revision(about.draft.id, Edit(body=body)))
    else:
        proposal = final(agent, Letter(body=body), reply_to=about.ref)
    try:
        await propose(proposal)
    except Refused as error:
        if isinstance(about, Remark) and not await store.read(remarks.is_open, delivery.event_id):
            return
        raise Hopeless(f"The agent's reply was refused. {error}") from None


@dataclass(frozen=True, slots=True)
class Answerer:
    """Asks a handler about each mail, and proposes what it returns as the reply."""

    handler: Handler
    propose: Propose
    settings: Settings
    store: Store

    def feedback_for(self, name: str) -> list[str]:
        return [name] if _takes_feedback(self.handler) else []

    async def __call__(self, delivery: Delivery) -> None:
        remark = delivery.remark
        if (remark or delivery.errand is EventKind.NUDGE) and not _takes_feedback(self.handler):
            return
        reply = await self._ask_in_time(delivery)
        if remark and not remark.asks_for_changes:
            return
        if reply is not None and not isinstance(reply, str):
            raise Hopeless(f"The handler returned a {type(reply).__name__}, not text or None.")
        if reply is None or not reply.strip():
            return
        await propose_reply(self.propose, self.store, delivery.consumer, delivery, reply)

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
        mail = await mail_behind(delivery, self.store)
        handler: Callable[..., object] = self.handler
        event = read(mail, self.settings) if mail else None
        if _takes_feedback(self.handler):
            handler = partial(handler, feedback=_feedback(delivery, self.settings))
        try:
            if inspect.iscoroutinefunction(handler):
                return await handler(event)
            result = await _in_thread(lambda: handler(event))
            return await result if inspect.isawaitable(result) else result
        except (Exception, SystemExit) as error:
            # Its message is left out, since it may quote the mail or hold a key.
            frames = traceback.extract_tb(error.__traceback__)[1:]
            where = " > ".join(f"{f.filename}:{f.lineno} {f.name}" for f in frames[-6:])
            ref = mail.ref if mail else None
            log.error("the handler raised", error=type(error).__name__, ref=ref, at=where)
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
