"""Takes mail from mailhold's feed, and settles each event once its turn is over."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from .door import Door, Refusal, Unavailable
from .turns import Turn

log = logging.getLogger(__name__)

AT_ONCE = 4
_POLL_SECONDS = 30
_RETRY_SECONDS = 2.0


class Feed:
    def __init__(
        self, door: Door, play: Callable[[Turn], Awaitable[None]], is_ready: Callable[[], bool]
    ) -> None:
        self._door = door
        self._play = play
        self._is_ready = is_ready
        # By event id, in the order taken: its thread, and the task that handles it.
        self._in_hand: dict[int, tuple[str, asyncio.Task[None]]] = {}
        self._complaint = ""

    async def run(self) -> None:
        may_have_lost_some = True
        try:
            while True:
                while len(self._in_hand) >= AT_ONCE:
                    await asyncio.wait(self._tasks(), return_when=asyncio.FIRST_COMPLETED)
                await self._until_ready()
                restart = may_have_lost_some and not self._in_hand
                asked = {"limit": AT_ONCE - len(self._in_hand), "wait": _POLL_SECONDS}
                try:
                    taken = await self._door.post(
                        "/events/take", asked | {"restart": restart, "feedback": True}
                    )
                    for event in taken["events"]:
                        self._start(event)
                except Exception as error:
                    may_have_lost_some = True
                    await self._pause(error)
                else:
                    may_have_lost_some, self._complaint = may_have_lost_some and not restart, ""
        finally:
            for task in self._tasks():
                task.cancel()

    def _tasks(self, thread_ref: str | None = None) -> list[asyncio.Task[None]]:
        return [task for thread, task in self._in_hand.values() if thread_ref in (None, thread)]

    def _start(self, event: dict[str, Any]) -> None:
        # A turn that outlasts mailhold's time limit sees its event, or the thread's next, come.
        if event["id"] not in self._in_hand:
            task = asyncio.create_task(self._handle(Turn(event), self._tasks(event["thread_ref"])))
            self._in_hand[event["id"]] = event["thread_ref"], task

    async def _handle(self, turn: Turn, before: list[asyncio.Task[None]]) -> None:
        try:
            if before:
                await asyncio.wait(before)
            await self._until_ready()
            try:
                await self._play(turn)
            except Exception:
                log.exception("mailhold: Hermes could not take %s", turn.label)
            await self._settle(turn)
        finally:
            del self._in_hand[turn.event["id"]]

    async def _settle(self, turn: Turn) -> None:
        reason = turn.failure
        verb, body = ("fail", {"reason": reason}) if reason else ("ack", {"note": turn.note})
        if reason:
            log.warning("mailhold: %s was not handled. %s", turn.label, reason)
        while True:
            try:
                await self._door.post(f"/events/{turn.event['id']}/{verb}", body)
            except Unavailable as error:
                await self._pause(error)
                continue
            except Refusal as error:
                log.warning("mailhold: %s", error)
            return

    async def _until_ready(self) -> None:
        while not self._is_ready():
            await asyncio.sleep(0.1)

    async def _pause(self, error: Exception) -> None:
        if str(error) != self._complaint:
            self._complaint = str(error)
            log.warning("mailhold: %s Trying again; no mail is lost.", error)
        await asyncio.sleep(_RETRY_SECONDS)
