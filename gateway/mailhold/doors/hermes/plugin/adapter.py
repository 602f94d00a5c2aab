"""The platform: a session for each mail thread. The only module that imports from Hermes."""

import asyncio
import contextlib
import logging
import os
from importlib import import_module
from typing import Any

from .door import Door
from .feed import Feed
from .tools import ONLY_BY_TOOL
from .turns import Turn, Turns

log = logging.getLogger(__name__)

_base = import_module("gateway.platforms.base")
try:
    _events = import_module("gateway.platforms.event")
except ImportError:
    # Where Hermes 0.19 has them.
    _events = _base

_SECONDS_TO_BEGIN = 120
_SECONDS_TO_FINISH = 3600
_SECONDS_TO_TIDY = 10


class Adapter(_base.BasePlatformAdapter):  # type: ignore[misc, name-defined]
    interactive_resume = False

    def __init__(self, config: Any, name: str, door: Door, turns: Turns) -> None:
        super().__init__(config, import_module("gateway.config").Platform(name))
        self._mail_door = door
        self._mail_turns = turns
        self._mail_feed: asyncio.Task[None] | None = None
        # By ticket. Each gets the task in which Hermes finished that turn.
        self._mail_endings: dict[str, asyncio.Future[Any]] = {}

    async def connect(self, **_: Any) -> bool:
        """Succeeds while mailhold is down too, so the two can start in any order."""
        if os.environ.get("EMAIL_PASSWORD"):
            log.error(
                "mailhold: Hermes still has EMAIL_PASSWORD, with which mail can leave without "
                "approval. Remove it from Hermes' .env and from whatever starts Hermes."
            )
        await self.disconnect()
        feed = Feed(self._mail_door, self._play, self._hermes_is_ready)
        self._mail_feed = asyncio.create_task(feed.run())
        self._mark_connected()
        return True

    async def disconnect(self) -> None:
        if feed := self._mail_feed:
            self._mail_feed = None
            feed.cancel()
            await asyncio.wait([feed])
            self._mark_disconnected()

    async def get_chat_info(self, chat_id: str) -> dict[str, str]:
        return {"name": chat_id, "type": "dm"}

    async def send(self, chat_id: str, *_: Any, **__: Any) -> Any:
        """Never makes mail. Errors, notices and cron output all come this way."""
        turns = self._mail_turns.by_ticket.values()
        if any(turn.event["thread_ref"] == chat_id for turn in turns):
            return _base.SendResult(success=True)
        return _base.SendResult(success=False, error=ONLY_BY_TOOL)

    async def handle_message(self, event: Any) -> None:
        """After a crash Hermes resumes sessions by itself, which would double the feed's retry."""
        if event.message_id in self._mail_endings:
            await super().handle_message(event)

    async def on_processing_complete(self, event: Any, *_: Any, **__: Any) -> None:
        if (ending := self._mail_endings.get(event.message_id)) and not ending.done():
            ending.set_result(asyncio.current_task())

    def _hermes_is_ready(self) -> bool:
        """Without these private flags a mail is turned away at start or stop, and comes again."""
        runner = getattr(self, "gateway_runner", None)
        flags = ("_startup_restore_in_progress", "_draining")
        return not any(getattr(runner, flag, False) for flag in flags)

    async def _play(self, turn: Turn) -> None:
        ending = asyncio.get_running_loop().create_future()
        self._mail_turns.by_ticket[turn.ticket], self._mail_endings[turn.ticket] = turn, ending
        try:
            await self.handle_message(self._announcement(turn))
            await asyncio.wait([ending], timeout=_SECONDS_TO_BEGIN)
            if turn.task_id is not None:
                await asyncio.wait([ending], timeout=_SECONDS_TO_FINISH)
            if ending.done():
                # Until that task ends, the session is busy and would take a mail as interruption.
                await asyncio.wait([ending.result()], timeout=_SECONDS_TO_TIDY)
        finally:
            del self._mail_turns.by_ticket[turn.ticket], self._mail_endings[turn.ticket]

    def _announcement(self, turn: Turn) -> Any:
        # Names and subjects would reach the system prompt. mailhold has admitted the sender.
        source = self.build_source(
            chat_id=turn.event["thread_ref"],
            user_id="mailhold",
            message_id=turn.ticket,
            role_authorized=True,
        )
        event = _events.MessageEvent(text=turn.prompt, source=source, message_id=turn.ticket)
        with contextlib.suppress(AttributeError):
            event.allow_gateway_control = False
        return event
