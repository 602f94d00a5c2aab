"""Tells open pages that something changed, as server-sent events. They then ask what."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from mailhold.approvals.playground import Playground
from mailhold.errors import StoreError
from mailhold.reviewer import Reviewer

# Changes that come closer together than this are told as one.
_GAP_SECONDS = 0.1
# Keeps a proxy from closing a quiet stream.
_KEEP_ALIVE_SECONDS = 25.0
# The demo's customer gets mail outside the store, so nothing announces it.
_DEMO_POLL_SECONDS = 0.5


class Pulse:
    def __init__(self, reviewer: Reviewer, playground: Playground | None) -> None:
        self._reviewer = reviewer
        self._playground = playground
        self._waiting: set[asyncio.Event] = set()
        self._is_stopped = False

    def stop(self) -> None:
        self._is_stopped = True
        for event in self._waiting:
            event.set()

    async def stream(self, session_token: str) -> AsyncIterator[str]:
        """Opens with an event, since the page may have missed some. Ends with the session."""
        with self._reviewer.changes() as changed:
            self._waiting.add(changed)
            try:
                news = True
                while not self._is_stopped and await self._reviewer.logins.holder(session_token):
                    mails = self._customer_mails()
                    yield "retry: 1000\ndata: changed\n\n" if news else ":\n\n"
                    await asyncio.sleep(_GAP_SECONDS)
                    news = await self._wait(changed, mails)
            except StoreError:
                # The page then asks, and is told.
                yield "retry: 1000\ndata: changed\n\n"
            finally:
                self._waiting.discard(changed)

    async def _wait(self, changed: asyncio.Event, customer_mails: int) -> bool:
        step = _DEMO_POLL_SECONDS if self._playground else _KEEP_ALIVE_SECONDS
        for _ in range(round(_KEEP_ALIVE_SECONDS / step)):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(step):
                    await changed.wait()
            if changed.is_set() or self._customer_mails() != customer_mails:
                changed.clear()
                return True
        return False

    def _customer_mails(self) -> int:
        return len(self._playground.conversation()) if self._playground else 0
