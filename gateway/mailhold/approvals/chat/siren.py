"""A way into the chats that needs no store, for the news that its disk is full."""

import asyncio
from typing import NoReturn

from mailhold import tasks
from mailhold.approvals.chat.channel import Busy, Chat, Post
from mailhold.approvals.chat.ledger import fingerprint
from mailhold.errors import MailholdError
from mailhold.spans import Text

_RETRY_SECONDS = 5


class Siren:
    def __init__(self) -> None:
        self._alarm: tuple[str, Text] | None = None
        self._heard_in: set[str] = set()
        self._wake: dict[str, asyncio.Event] = {}

    def sound(self, key: str, text: Text) -> None:
        self._alarm, self._heard_in = (key, text), set()
        for event in self._wake.values():
            event.set()

    def stop(self) -> None:
        self._alarm = None

    async def relay(self, room: str, chat: Chat) -> NoReturn:
        """A task apart from the room's board, which waits for the store."""
        wake = self._wake.setdefault(room, asyncio.Event())
        while True:
            if self._alarm is None or room in self._heard_in:
                await tasks.wait(wake, None)
                continue
            key, text = self._alarm
            try:
                await chat.post(Post(text), fingerprint(key))
            except MailholdError as error:
                await asyncio.sleep(error.seconds if isinstance(error, Busy) else _RETRY_SECONDS)
            else:
                self._heard_in.add(room)
