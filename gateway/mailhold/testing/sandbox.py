"""The sandbox on a thread of its own, so that plain and async tests can both drive it."""

import asyncio
import contextlib
import functools
import inspect
import os
import tempfile
import threading
from collections.abc import Awaitable, Coroutine, Iterator
from concurrent.futures import Future
from email.message import Message
from pathlib import Path
from typing import Any, Self, TypeVar

import pytest

from mailhold import tasks
from mailhold.agent.handler import Handler, MessageEvent
from mailhold.errors import MailholdError
from mailhold.logs import default_logging
from mailhold.sandbox import letters
from mailhold.sandbox.sink import SentMail
from mailhold.sandbox.stage import ADDRESS, NAME, Stage, open_stage
from mailhold.testing.draft import Draft, shown
from mailhold.testing.isolation import isolated

T = TypeVar("T")

_POLL_SECONDS = 0.01


class Sandbox:
    """A mailbox, every door and a sink, for the length of a `with` block."""

    address: str
    url: str
    agent: str
    token: str
    smtp_host: str
    smtp_port: int
    home: Path

    def __init__(self, address: str = ADDRESS) -> None:
        self.address = address
        self._loop: asyncio.AbstractEventLoop | None = None
        self._handler_loop: asyncio.AbstractEventLoop | None = None
        self._handler_errors: list[BaseException] = []
        self._given_out: set[str] = set()

    def __enter__(self) -> Self:
        default_logging()
        with contextlib.ExitStack() as stack:
            folder = tempfile.TemporaryDirectory(prefix="mailhold-", ignore_cleanup_errors=True)
            self.home = Path(stack.enter_context(folder))
            stack.enter_context(isolated(self.home))
            self._loop = stack.enter_context(_background_loop())
            stack.callback(setattr, self, "_loop", None)
            opened = contextlib.AsyncExitStack()
            stack.callback(lambda: self._do(opened.aclose()))
            stage = self._do(opened.enter_async_context(open_stage(self.home, self.address)))
            self._do(stage.start(None))
            os.environ.update(stage.variables)
            self._stack = stack.pop_all()
        self._opened = stage
        self.address, self.url, self.agent, self.token = stage.address, stage.url, NAME, stage.token
        self.smtp_host, self.smtp_port = stage.smtp_door.host, stage.smtp_door.port
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def set_message_handler(self, handler: Handler) -> None:
        """Hand it each mail delivered from now on. In an async test it runs on the test's loop."""
        loop = _running_loop() if inspect.iscoroutinefunction(handler) else None
        self._handler_loop = loop

        async def awaited(answer: Awaitable[str | None]) -> str | None:
            with self._keeping_errors():
                return await answer

        @functools.wraps(handler)
        async def on_the_tests_loop(event: MessageEvent, **extra: Any) -> str | None:
            assert loop

            async def ask() -> str | None:
                answer = call(event, **extra)
                return await answer if inspect.isawaitable(answer) else answer

            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(ask(), loop))

        @functools.wraps(handler)
        def call(event: MessageEvent, **extra: Any) -> Awaitable[str | None] | str | None:
            with self._keeping_errors():
                answer = handler(event, **extra)
            return awaited(answer) if inspect.isawaitable(answer) else answer

        self._do(self._stage.start(on_the_tests_loop if loop else call))

    def deliver(
        self,
        mail: str | bytes | Message,
        *,
        subject: str | None = None,
        sender: str | None = None,
        in_reply_to: str | None = None,
    ) -> str:
        """Put a text, or a whole mail, in the inbox. Returns its ref once an agent can read it."""
        fields = {"subject": subject, "sender": sender, "in_reply_to": in_reply_to}
        given = {name: value for name, value in fields.items() if value is not None}
        if isinstance(mail, str):
            return self._do(self._stage.deliver(letters.Incoming(text=mail, **given)))
        if not isinstance(mail, bytes | Message):
            raise TypeError("deliver takes a text, a mail's bytes or an email.message.Message.")
        if given:
            raise TypeError(f"A whole mail has its own headers. Leave out {', '.join(given)}.")
        return self._do(self._stage.deliver(bytes(mail)))

    def wait_for_draft(self, timeout: float = 10) -> Draft:
        """The oldest draft that no wait has returned yet."""
        __tracebackhide__ = True
        if self._handler_loop and self._handler_loop is _running_loop():
            raise RuntimeError(
                "wait_for_draft would block the loop that the handler runs on. "
                "Use `await wait_for_draft_async()`."
            )
        return _raised(self._do(self._next_draft(self._stage, timeout)))

    async def wait_for_draft_async(self, timeout: float = 10) -> Draft:
        """Like `wait_for_draft`, while the test's other tasks run."""
        __tracebackhide__ = True
        waiting = self._submit(self._next_draft(self._stage, timeout))
        return _raised(await asyncio.wrap_future(waiting))

    def approve(self, draft: Draft) -> SentMail:
        """Returns once the sink has it."""
        return self._do(self._stage.approve(draft.id))

    def reject(self, draft: Draft, reason: str | None = None) -> None:
        self._do(self._stage.reject(draft.id, reason))

    @property
    def drafts(self) -> list[Draft]:
        """In every state, oldest first."""
        stage = self._stage
        return [shown(draft, self._do(stage.raw(draft.id))) for draft in self._do(stage.drafts())]

    @property
    def sent(self) -> list[SentMail]:
        """What the sink has, oldest first."""
        return self._stage.sent()

    def reset(self) -> None:
        """Empty the mailbox, the drafts and the sink. Ports, tokens and the handler stay."""
        self._do(self._stage.reset())
        self._handler_errors.clear()

    @property
    def _stage(self) -> Stage:
        if self._loop is None:
            raise RuntimeError("The sandbox is not open. Use it in `with Sandbox() as sandbox:`.")
        return self._opened

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        assert self._loop
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _do(self, work: Coroutine[Any, Any, T]) -> T:
        doing = self._submit(work)
        try:
            return doing.result()
        finally:
            doing.cancel()

    @contextlib.contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        """The service logs no error's text, and a test's author needs it."""
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            self._handler_errors.append(error)
            raise MailholdError("The handler failed.") from None

    async def _next_draft(self, stage: Stage, timeout: float) -> Draft | BaseException:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + timeout
        while True:
            if self._handler_errors:
                return self._handler_errors.pop(0)
            for draft in await stage.drafts():
                if draft.id not in self._given_out:
                    self._given_out.add(draft.id)
                    return shown(draft, await stage.raw(draft.id))
            if loop.time() >= deadline:
                reasons = await stage.why_unanswered()
                return TimeoutError("\n".join([f"No new draft within {timeout:g} s.", *reasons]))
            await asyncio.sleep(_POLL_SECONDS)


def _raised(outcome: Draft | BaseException) -> Draft:
    """In the test's own thread, so that its traceback has none of the plumbing."""
    __tracebackhide__ = True
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@contextlib.contextmanager
def _background_loop() -> Iterator[asyncio.AbstractEventLoop]:
    async def wind_down() -> None:
        await tasks.cancel(asyncio.all_tasks() - {asyncio.current_task()}, patience=1)
        await loop.shutdown_asyncgens()

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="mailhold-sandbox", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        asyncio.run_coroutine_threadsafe(wind_down(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
