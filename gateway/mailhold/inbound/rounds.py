"""What the watchers of one process share, so that an idle mailbox costs the store next to nothing.

Once in each `poll_interval` one read finds how all their accounts stand.
"""

import asyncio
import itertools
from datetime import datetime

from mailhold import clock
from mailhold.store import Store, folders, overview
from mailhold.store.overview import Overview

# Looks are spread over the interval in this many groups. One by one they would cost more.
_GROUPS = 15
MANY_MAILBOXES = 100


class Rounds:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._turns = itertools.count()
        self._began_at: float | None = None
        # By account, which part of the interval its looks are ahead.
        self._leads: dict[str, float] = {}
        self._level_at: dict[str, datetime] = {}
        self._overviews: dict[str, Overview] = {}
        self._read_at = 0.0
        self._reading = asyncio.Lock()

    @property
    def are_many(self) -> bool:
        return len(self._leads) > MANY_MAILBOXES

    def forget(self, account: str) -> None:
        for kept in (self._leads, self._level_at):
            kept.pop(account, None)

    def next_look(self, account: str, interval: float) -> float:
        """By the event loop's clock, and within `interval` from now."""
        now = asyncio.get_running_loop().time()
        self._began_at = self._began_at or now
        if account not in self._leads:
            self._leads[account] = next(self._turns) % _GROUPS / _GROUPS
        return now + interval - (now - self._began_at + self._leads[account] * interval) % interval

    async def overview(self, account: str, interval: float) -> Overview:
        """It may be as old as the interval."""
        loop = asyncio.get_running_loop()
        async with self._reading:
            if account not in self._overviews or loop.time() - self._read_at >= interval:
                now, names = loop.time(), {account, *self._leads}
                self._overviews = await self._store.read(overview.of_accounts, names)
                self._read_at = now
                await self._note_synced()
            return self._overviews[account]

    def found_level(self, account: str) -> None:
        self._level_at[account] = clock.now()

    async def _note_synced(self) -> None:
        """For all at once as soon as one is due, so that they stay in step."""
        level_at, self._level_at = self._level_at, {}
        if any(it.is_synced_at_old and name in level_at for name, it in self._overviews.items()):
            await self._store.write(folders.note_all_synced, level_at)
