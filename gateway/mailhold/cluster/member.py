"""This process's entry among those that share the store."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Collection

from mailhold import clock, holding
from mailhold.cluster.roles import Role
from mailhold.config import Settings
from mailhold.errors import StoreError
from mailhold.store import Store, Tx, processes


class Member:
    def __init__(
        self,
        process_id: str,
        settings: Settings,
        roles: Collection[Role] = (),
        offers: Collection[str] = (),
    ) -> None:
        self.id = process_id
        self._accounts = [account.name for account in settings.accounts]
        self._offers = offers
        self._profile = processes.Profile(
            id=process_id,
            host=socket.gethostname(),
            pid=os.getpid(),
            roles=[role for role in Role if role in roles],
            holds=settings.switch is True,
            started_at=clock.now(),
        )

    @contextlib.asynccontextmanager
    async def enrolled(self, store: Store) -> AsyncIterator[None]:
        assert store.presence
        await asyncio.to_thread(store.presence.arrive)
        await store.write(self.enrol)
        try:
            yield
        finally:
            # If the database is away, the others will find this process silent.
            with contextlib.suppress(StoreError):
                await store.write(processes.remove, self.id)

    def enrol(self, tx: Tx) -> None:
        """Again after being given up for dead, since the others may have gone live meanwhile."""
        processes.enrol(tx, self._profile, self._accounts, self._offers)
        if self._profile.holds:
            holding.record(tx, True)
