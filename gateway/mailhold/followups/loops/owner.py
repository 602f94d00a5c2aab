"""The loops as a person works with them, at the terminal or on the review page."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Concatenate, ParamSpec, TypeVar

from mailhold.config import Settings
from mailhold.followups.items import Loop
from mailhold.followups.loops import decisions, upkeep
from mailhold.followups.settling import Snooze, Verb, settle_loop
from mailhold.store import Store, Tx
from mailhold.store.loops import mutes

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class OwnerLoops:
    """`by` names the person. A decision takes in no new mail, which nobody has seen yet."""

    settings: Settings
    store: Store

    async def read(
        self, query: Callable[Concatenate[Tx, Settings, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """One of the reading functions of `loops`, once new mail has been taken in."""
        await upkeep.catch_up(self.settings, self.store)
        return await self.store.read(query, self.settings, *args, **kwargs)

    async def done(self, loop_id: str, by: str) -> Loop:
        return await self.store.write(settle_loop, self.settings, Verb.DONE, loop_id, by)

    async def drop(self, loop_id: str, by: str) -> Loop:
        return await self.store.write(settle_loop, self.settings, Verb.DROP, loop_id, by)

    async def snooze(self, loop_id: str, until: datetime, by: str) -> Loop:
        return await self.store.write(settle_loop, self.settings, Snooze(until), loop_id, by)

    async def confirm(self, loop_id: str, by: str) -> Loop:
        return await self.store.write(decisions.confirm, self.settings, loop_id, by)

    async def reopen(self, loop_id: str, by: str) -> Loop:
        return await self.store.write(settle_loop, self.settings, Verb.REOPEN, loop_id, by)

    async def mute(self, target: str, by: str) -> str:
        return await self.store.write(decisions.mute, self.settings, target, by)

    async def unmute(self, target: str) -> str:
        name = await self.store.write(decisions.unmute, self.settings, target)
        await upkeep.catch_up(self.settings, self.store)
        return name

    async def muted(self) -> dict[str, datetime]:
        return await self.store.read(mutes.everything)
