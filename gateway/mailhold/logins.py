"""Who a person is, and their logins to the review page."""

from dataclasses import dataclass
from datetime import datetime

from mailhold.store import Store, logins
from mailhold.store.logins import Login


@dataclass(frozen=True, slots=True)
class Person:
    """Who decides, and where. The channel has made sure of both."""

    channel: str
    id: str

    def __str__(self) -> str:
        return f"{self.channel}:{self.id}"


class Logins:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def link_token(self, person: str, made_by: Person | None = None) -> str:
        """For a link that logs one browser in, once. `made_by` goes in the audit log."""
        return await self._store.write(logins.issue_link, person, str(made_by) if made_by else None)

    async def log_in(self, link_token: str) -> str | None:
        return await self._store.write(logins.redeem_link, link_token)

    async def holder(self, session_token: str) -> Person | None:
        person = await self._store.read(logins.session_holder, session_token)
        return None if person is None else Person("web", person)

    async def end_of(self, session_token: str) -> datetime | None:
        return await self._store.read(logins.end_of, session_token)

    async def renew(self, session_token: str) -> str | None:
        return await self._store.write(logins.renew, session_token)

    async def current(self) -> list[Login]:
        return await self._store.read(logins.current)

    async def revoke(self, person: str, by: Person) -> int:
        return await self._store.write(logins.revoke_all, person, str(by))

    async def log_out(self, session_token: str) -> None:
        await self._store.write(logins.revoke, session_token)
