"""Flags and moves mail on the server, for accounts with `access: organize`. Nothing is deleted.

Each change is looked up on the server before it counts, and is then put in the store.
"""

import contextlib
from collections.abc import AsyncIterator, Collection, Sequence

from mailhold import imap
from mailhold.config import Access, Account
from mailhold.errors import Forbidden, TooMany
from mailhold.organize import flagging, moving
from mailhold.organize.flagging import Flag
from mailhold.organize.limit import RemovalLimit
from mailhold.organize.link import Failures, Link
from mailhold.store import Store
from mailhold.store.messages import StoredMail

__all__ = ["Failures", "Flag", "Organizer", "RemovalLimit", "organizing"]

_PATIENCE_SECONDS = 30


class Organizer:
    """A call's round trips depend on the number of folders in it, not of mails."""

    def __init__(self, link: Link) -> None:
        self._link = link

    async def move(
        self,
        mails: Sequence[StoredMail],
        box: str,
        *,
        by: str,
        limit: RemovalLimit,
        only_from: str | None = None,
        sparing: Collection[str] = (),
    ) -> Failures:
        """`box` is `inbox`, `archive`, `quarantine` or a folder's name.

        Mail that is not in the folder `only_from` stays, as does mail with a flag in `sparing`.
        Raises `Refused`, with none of them moved, past the limit or if no safe way exists.
        """
        return await moving.move(self._link, mails, box, by, limit, only_from, sparing)

    async def flag(self, mails: Sequence[StoredMail], flag: Flag, value: bool) -> Failures:
        return await flagging.flag(self._link, mails, flag, value)

    async def finish_moves(self) -> Failures:
        """Complete or forget the moves that a crash or a lost connection cut short."""
        return await moving.finish(self._link)


@contextlib.asynccontextmanager
async def organizing(account: Account, store: Store) -> AsyncIterator[Organizer]:
    """One at a time for each account, over all processes."""
    if account.access is not Access.ORGANIZE:
        raise Forbidden(f"The account '{account.name}' is read-only. Give it `access: organize`.")
    async with store.alone(f"organize-{account.name}", _PATIENCE_SECONDS) as is_ours:
        if not is_ours:
            raise TooMany("Other changes to this mailbox are under way. Try again.", 5)
        async with imap.connect(account.imap) as session:
            yield Organizer(Link(account, store, session))
