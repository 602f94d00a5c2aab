"""Brings the store level with one account's INBOX and Sent, over one connection, read-only."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import structlog

from mailhold import imap, tasks
from mailhold.config import Account
from mailhold.inbound.fetch import BATCH_MAILS, Fetcher
from mailhold.inbound.intake import Batch, Fetched, store_batch
from mailhold.store import Store, folders
from mailhold.store.folders import Position

log = structlog.get_logger()

INBOX = "INBOX"
HISTORY = timedelta(days=90)
# SINCE compares whole days, in whatever zone the server likes.
_DAY_SLACK = timedelta(days=2)


@dataclass
class _Folder:
    position: Position
    # The UIDs that the history pass has yet to fetch, ascending. None until it has looked.
    history: list[int] | None = None


class Sync:
    def __init__(
        self, session: imap.Session, account: Account, store: Store, fetcher: Fetcher
    ) -> None:
        self._session = session
        self._account = account
        self._store = store
        self._fetcher = fetcher
        self._folders: dict[str, _Folder] = {}
        self._examined: str | None = None
        self._sent: str | None = None
        self._baseline: datetime

    async def start(self) -> None:
        """Open the inbox. At first contact, whatever is in it becomes history."""
        account, server = self._account, self._account.imap
        status = await self._session.examine(INBOX)
        first = replace(self._afresh(INBOX, status), cursor=status.uidnext - 1, was_relisted=False)
        login = f"{server.username}@{server.host}".lower()
        self._baseline = await self._store.write(
            folders.meet, account.name, account.address.lower(), login, first
        )
        await self._adopt(INBOX, status)

    async def inbox(self, *, reopen: bool = False) -> None:
        await self._catch_up(await self._open(INBOX, reopen=reopen))

    async def sent(self) -> None:
        if self._sent is None:
            listed = await self._session.folders()
            self._sent = imap.special_folder(listed, "sent", self._account.folders.sent)
        if self._sent in (None, INBOX):
            return
        try:
            if not await self._is_level(self._sent):
                await self._catch_up(await self._open(self._sent, reopen=True))
        except imap.CommandRefused:
            self._lose_sent()

    async def history(self) -> bool:
        """Archive one batch of the mail from before first contact. False once there is no more."""
        for name, folder in self._folders.items():
            if folder.position.history_below > 1:
                try:
                    await self._history_batch(await self._open(name))
                except imap.CommandRefused:
                    if name == INBOX:
                        raise
                    self._lose_sent()
                return True
        return False

    async def _is_level(self, name: str) -> bool:
        if name not in self._folders:
            return False
        position, status = self._folders[name].position, await self._session.status(name)
        if (status.uidvalidity, status.uidnext) != (position.uidvalidity, position.cursor + 1):
            return False
        return not await self._store.read(folders.due_unfetched, position)

    def _lose_sent(self) -> None:
        """Renamed or deleted. The inbox goes on, and the next check looks for it again."""
        self._folders.pop(self._sent or "", None)
        self._sent = None

    async def _open(self, name: str, *, reopen: bool = False) -> _Folder:
        if reopen or self._examined != name:
            self._examined = None
            await self._adopt(name, await self._session.examine(name))
        return self._folders[name]

    async def _adopt(self, name: str, status: imap.FolderStatus) -> None:
        self._examined = name
        folder = self._folders.get(name)
        if folder and _fits(folder.position, status):
            return
        known = await self._store.read(folders.position, self._account.name, name)
        if known is None or not _fits(known, status):
            if known is not None:
                log.warning("folder was rebuilt, reading it again", account=self._account.name)
            known = await self._store.write(folders.restart, self._afresh(name, status), known)
        self._folders[name] = _Folder(known)

    def _afresh(self, name: str, status: imap.FolderStatus) -> Position:
        return Position(
            self._account.name,
            name,
            status.uidvalidity,
            cursor=0,
            first_new_uid=status.uidnext,
            history_below=status.uidnext,
            was_relisted=True,
        )

    async def _catch_up(self, folder: _Folder) -> None:
        start = folder.position
        if start.cursor + 1 < start.first_new_uid:
            since = (self._baseline - _DAY_SLACK).date()
            recent = await self._session.uids(
                start.cursor + 1, start.first_new_uid - 1, since=since
            )
            await self._ingest(folder, recent, _forward)
            await self._commit(folder, _forward(folder.position, start.first_new_uid - 1))
        await self._ingest(folder, await self._session.uids(folder.position.cursor + 1), _forward)
        again = await self._store.read(folders.due_unfetched, folder.position)
        await self._ingest(folder, again, _in_place)

    async def _history_batch(self, folder: _Folder) -> None:
        if folder.history is None:
            since = (self._baseline - HISTORY).date()
            listed = await self._session.uids(1, folder.position.history_below - 1, since=since)
            located = await self._store.read(folders.located_uids, folder.position)
            folder.history = [uid for uid in listed if uid not in located]
        await self._ingest(folder, folder.history[-BATCH_MAILS:], _in_place)
        done, folder.history = folder.history[-BATCH_MAILS:], folder.history[:-BATCH_MAILS]
        below = done[0] if folder.history else 1
        await self._commit(folder, replace(folder.position, history_below=below))

    async def _ingest(
        self, folder: _Folder, uids: Sequence[int], step: Callable[[Position, int], Position]
    ) -> None:
        """Fetch and store, each batch downloading while the one before it is being stored."""
        if not uids:
            return
        name = folder.position.name
        described = {entry.uid: entry for entry in await self._session.describe(uids)}
        wanted = [
            described[uid]
            for uid in uids
            if uid in described and (name == INBOX or "\\draft" not in described[uid].flags)
        ]
        if undescribed := [uid for uid in uids if uid not in described]:
            # Noted before the cursor passes them, in case they are still there.
            listed = set(await self._session.uids(undescribed[0], undescribed[-1]))
            await self._commit(folder, folder.position, withheld=listed.intersection(undescribed))
            undescribed = [uid for uid in undescribed if uid not in listed]
        storing: asyncio.Task[None] | None = None
        try:
            for batch in self._fetcher.batches(name, wanted):
                raws = await self._fetcher.download(self._session, name, batch)
                if storing:
                    await storing
                after = step(folder.position, batch[-1].uid)
                storing = asyncio.create_task(self._keep(folder, after, batch, raws))
            if storing:
                await storing
        finally:
            await tasks.cancel([storing] if storing else [])
        passed_over = [*undescribed, *(described.keys() - {entry.uid for entry in wanted})]
        if passed_over:
            await self._commit(folder, step(folder.position, uids[-1]), passed_over=passed_over)

    async def _keep(
        self, folder: _Folder, after: Position, batch: Sequence[imap.Entry], raws: dict[int, bytes]
    ) -> None:
        mails = await self._fetcher.parse(batch, raws)
        fetched = [
            Fetched(entry.uid, mails[entry.uid], self._is_recent(after, entry))
            for entry in batch
            if entry.uid in mails
        ]
        withheld = [entry.uid for entry in batch if entry.uid not in mails]
        if withheld:
            log.warning("the server withheld mail, will ask again", account=self._account.name)
        await self._commit(folder, after, fetched=fetched, withheld=withheld)

    def _is_recent(self, position: Position, entry: imap.Entry) -> bool:
        if "\\draft" in entry.flags:
            return False
        if entry.uid >= position.first_new_uid:
            return True
        return position.was_relisted and entry.received_at >= self._baseline

    async def _commit(
        self,
        folder: _Folder,
        after: Position,
        *,
        fetched: Sequence[Fetched] = (),
        withheld: Collection[int] = (),
        passed_over: Collection[int] = (),
    ) -> None:
        batch = Batch(after, after.name != INBOX, fetched, withheld, passed_over)
        await self._store.write(store_batch, self._account, batch)
        folder.position = after


def _fits(position: Position, status: imap.FolderStatus) -> bool:
    """A server restored from a backup keeps its UIDVALIDITY but hands out old UIDs again."""
    return position.uidvalidity == status.uidvalidity and position.cursor < status.uidnext


def _forward(position: Position, uid: int) -> Position:
    return replace(position, cursor=uid)


def _in_place(position: Position, uid: int) -> Position:
    return position
