"""Keeps hundreds of accounts from logging in, or fetching their history, all at once."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator

from mailhold.config import Server
from mailhold.inbound.parsers import Parsers

LOGINS_AT_ONCE = 50
# Servers answer a wrong password slowly, which must not keep the other accounts out.
LONGEST_LOGIN_TURN = 5.0
# Each account under way has a second connection, and holds a few batches in memory.
RECENT_AT_ONCE, OLDER_AT_ONCE = 8, 8


class Turns:
    def __init__(self) -> None:
        self.recent = asyncio.Semaphore(RECENT_AT_ONCE)
        # Older mail can take days, and recent mail must not wait for that.
        self.older = asyncio.Semaphore(OLDER_AT_ONCE)
        self._logins: dict[tuple[str, int], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(LOGINS_AT_ONCE)
        )
        self._parsers: Parsers
        self._open = contextlib.ExitStack()
        self._users = 0

    @contextlib.asynccontextmanager
    async def login(self, server: Server) -> AsyncIterator[None]:
        """By server, so that one which is silent delays no account elsewhere."""
        turns = self._logins[server.host, server.port]
        await turns.acquire()
        with contextlib.ExitStack() as turn:
            turn.callback(turns.release)
            turn.callback(
                asyncio.get_running_loop().call_later(LONGEST_LOGIN_TURN, turn.close).cancel
            )
            yield

    @contextlib.contextmanager
    def parsers(self) -> Iterator[Parsers]:
        """One process for all, which ends with the last of them."""
        if not self._users:
            self._parsers = self._open.enter_context(Parsers(1))
        self._users += 1
        try:
            yield self._parsers
        finally:
            self._users -= 1
            if not self._users:
                self._open.close()
