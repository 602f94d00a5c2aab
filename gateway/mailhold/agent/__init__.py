"""All that an agent may do: read mail through the safe read, and propose. It cannot decide.

Every door gets an `Agent` from `Agents`, once for each request, and acts through that alone.
"""

from typing import TYPE_CHECKING

from mailhold.agent.boxes import Boxes
from mailhold.agent.drafting import Drafting, Propose
from mailhold.agent.events import Events
from mailhold.agent.filing import Filing
from mailhold.agent.notifying import Notifying
from mailhold.agent.pace import Pace
from mailhold.agent.posting import Posting
from mailhold.agent.reading import Reading
from mailhold.agent.view import View
from mailhold.config import Mode, Settings
from mailhold.errors import StoreError, UnknownToken
from mailhold.store import Store, agents, claims
from mailhold.store.agents import Grant, Rights

if TYPE_CHECKING:
    from mailhold.agent.followups import Followups

__all__ = ["Agent", "Agents", "Grant", "Rights"]

_UNCONFIRMED = (
    "The store was restored from a backup, and this agent waits for its owner's word: "
    "mailhold agents confirm NAME"
)


class Agent:
    def __init__(self, settings: Settings, store: Store, grant: Grant, propose: Propose) -> None:
        view = View(settings, store, grant)
        self._view = view
        self.settings = settings
        self.grant = grant
        self.require = view.require
        self.accounts = view.accounts
        self.mail = Reading(view)
        self.drafts = Drafting(view, propose)
        self.events = Events(view)
        self.boxes = Boxes(view)
        self.filing = Filing(view, self.boxes)
        self.posting = Posting(view, self.boxes, self.drafts)
        self.notifier = Notifying(view)

    @property
    def followups(self) -> "Followups":
        from mailhold.agent.followups import Followups

        return Followups(self._view)

    async def mode(self) -> Mode:
        return (await self._view.store.read(claims.policy, self._view.settings)).mode


class Agents:
    """`propose` is the adapter's guard."""

    def __init__(self, settings: Settings, store: Store, propose: Propose) -> None:
        self.settings = settings
        self._store = store
        self._propose = propose
        self._pace = Pace()
        self.changes = store.changes.listen

    def require_store(self) -> None:
        """Raises `StoreError` while the database is known to be away. Asks it nothing."""
        if (presence := self._store.presence) and (outage := presence.outage):
            raise StoreError(outage)

    async def with_token(self, token: str, *, counts: bool = True) -> Agent:
        """Raises `UnknownToken`, or `TooMany` if the request counts and is past the rate limit."""
        if self._store.path:
            # Every request asks, and a reader thread would cost more than this one indexed row.
            grant = self._store.read_now(agents.with_token, token)
        else:
            grant = await self._store.read(agents.with_token, token)
        if grant is None:
            if await self._store.read(agents.awaits_confirmation, token):
                raise UnknownToken(_UNCONFIRMED)
            raise UnknownToken(
                "That is no agent's token, or it was revoked. Make one: mailhold agents add NAME"
            )
        if counts:
            self._pace.count(grant)
        return self.granted(grant)

    async def named(self, name: str) -> Agent:
        """For an agent that the settings vouch for. Raises as `with_token` does."""
        grant = await self._store.read(agents.confirmed, name)
        if grant is None:
            if await self._store.read(agents.named, name):
                raise UnknownToken(_UNCONFIRMED)
            raise UnknownToken(f"There is no agent {name!r}. Make it: mailhold agents add {name}")
        self._pace.count(grant)
        return self.granted(grant)

    async def find(self, name: str) -> Agent | None:
        """For work done on an agent's behalf, which does not count against its rate."""
        grant = await self._store.read(agents.confirmed, name)
        return self.granted(grant) if grant else None

    def granted(self, grant: Grant) -> Agent:
        return Agent(self.settings, self._store, grant, self._propose)
