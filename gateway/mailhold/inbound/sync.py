"""Keeps the store level with an account's folders, read-only. History is left to the backfill."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from typing import Self

import structlog

from mailhold import clock, imap
from mailhold.config import Account, Settings
from mailhold.inbound import changes
from mailhold.inbound.fetch import Fetcher
from mailhold.inbound.ingest import Ingest
from mailhold.store import Store, folders, locations
from mailhold.store.folders import Folder, Role
from mailhold.store.overview import Overview

log = structlog.get_logger()

INBOX = "INBOX"
# More new mail than this in another folder would hold up the inbox, so the backfill takes it.
MOST_BESIDE_THE_INBOX = 200
# How much of a rebuilt folder is read in order and at once, since it may hold mail not yet seen.
_RELIST_AT_ONCE = timedelta(days=7)
# SINCE compares whole days, in whatever zone the server likes.
_DAY_SLACK = timedelta(days=2)
# Without CONDSTORE every flag is compared, which a large folder gets less often.
_FLAGS_PER_SECOND = 200
# While nothing else changes, one look in this many asks which folders there are. Where many
# mailboxes are watched, only that one goes beyond the inbox.
_THOROUGH_EVERY = 4


class Sync:
    def __init__(self, ingest: Ingest, account: Account) -> None:
        self.ingest = ingest
        self._session = ingest.session
        self._store = ingest.store
        self._account = account
        self._open: Folder | None = None
        self._compare_at: dict[str, float] = {}
        self._followed: dict[str, Role] = {}
        self._glances = 0
        # By folder, why it could not be read at the last look.
        self.problems: dict[str, str] = {}

    @classmethod
    async def start(
        cls,
        session: imap.Session,
        account: Account,
        settings: Settings,
        store: Store,
        fetcher: Fetcher,
    ) -> Self:
        """At first contact, whatever is in the mailbox becomes history."""
        login = f"{account.imap.username}@{account.imap.host}".lower()
        mailbox = (account.name, account.address.lower(), login)
        baseline = await store.read(folders.unchanged_baseline, *mailbox)
        baseline = baseline or await store.write(folders.baseline, *mailbox)
        if baseline is None:
            found = []
            # The inbox last, so that mail which is history elsewhere is history there too.
            for name, role in reversed((await _followed(session, account)).items()):
                try:
                    found.append(_afresh(account, name, role, await session.examine(name)))
                except imap.CommandRefused:
                    if role is Role.INBOX:
                        raise
            baseline = await store.write(folders.meet, *mailbox, found)
        sync = cls(Ingest(session, settings, store, fetcher, baseline), account)
        await sync._examine(INBOX, Role.INBOX)
        return sync

    async def inbox(self) -> None:
        """Fetch the inbox's new mail, and leave it open."""
        if self._open is None or self._open.name != INBOX:
            await self._examine(INBOX, Role.INBOX)
        await self._fetch_new()

    async def everything(self) -> None:
        """One look at each folder: new mail, flags and expunges."""
        await self._level(INBOX, Role.INBOX)
        account = self._account.name
        followed = self._followed = await _followed(self._session, self._account)
        if (await self._store.read(folders.of_account, account)).keys() - followed.keys():
            await self._store.write(folders.keep_only, account, followed)
        problems = _not_found(self._account, followed)
        for name, role in list(followed.items())[1:]:
            try:
                if not await self._is_level(name, role):
                    await self._level(name, role)
            except imap.CommandRefused as error:
                problems[name] = f"The folder {name!r} cannot be read. {error}"
        self.problems = problems
        if await self._store.read(folders.with_old_synced_at, [account]):
            await self._store.write(folders.note_synced, account)

    async def finds_no_change(self, stored: Overview, *, is_one_of_many: bool) -> bool:
        """A glance that asks the store nothing. If it says so, the inbox is open and level."""
        if self.problems or stored.has_retries or stored.folders.keys() != self._followed.keys():
            return False
        self._glances += 1
        is_thorough = self._glances % _THOROUGH_EVERY == 0
        only_inbox = is_one_of_many and not is_thorough
        is_time = is_thorough or not (only_inbox or Role.SENT in self._followed.values())
        if is_time and await _followed(self._session, self._account) != self._followed:
            return False
        was_open, self._open = self._open, None
        for name, role in [(INBOX, Role.INBOX)] if only_inbox else self._followed.items():
            folder = stored.folders[name]
            ask = self._session.examine if name == INBOX else self._session.status
            try:
                status = await ask(name)
            except imap.CommandRefused:
                return False
            is_relisting = folder.cursor + 1 < folder.first_new_uid
            if is_relisting or not _fits(folder, role, status):
                return False
            if self._may_have_changed(folder, status):
                return False
        # Not the overview's, whose cursor may be behind.
        inbox = stored.folders[INBOX]
        if was_open and (was_open.name, was_open.uidvalidity) == (INBOX, inbox.uidvalidity):
            self._open = was_open
        return True

    async def _is_level(self, name: str, role: Role) -> bool:
        status = await self._session.status(name)
        folder = (await self._store.read(folders.of_account, self._account.name)).get(name)
        return (
            folder is not None
            and _fits(folder, role, status)
            and not self._may_have_changed(folder, status)
            and not await self._store.read(locations.due_unfetched, folder)
        )

    def _may_have_changed(self, folder: Folder, status: imap.FolderStatus) -> bool:
        if (folder.uidnext, folder.size, folder.modseq) != (
            status.uidnext,
            status.exists,
            status.modseq,
        ):
            return True
        is_due = asyncio.get_running_loop().time() >= self._compare_at.get(folder.name, 0)
        return status.modseq is None and status.exists > 0 and is_due

    async def _level(self, name: str, role: Role) -> None:
        status = await self._examine(name, role)
        folder = await self._fetch_new()
        again = await self._store.read(locations.due_unfetched, folder)
        await self.ingest.run(folder, again)
        if self._may_have_changed(folder, status):
            await changes.follow(self._session, self._store, folder, status, self._account.preset)
            pause = status.exists / _FLAGS_PER_SECOND
            self._compare_at[name] = asyncio.get_running_loop().time() + pause

    async def _examine(self, name: str, role: Role) -> imap.FolderStatus:
        self._open = None
        # Read first: another process may move the cursor past the UIDNEXT that we are told.
        known = (await self._store.read(folders.of_account, self._account.name)).get(name)
        status = await self._session.examine(name)
        if known is None or not _fits(known, role, status):
            if known is not None:
                log.warning("folder was rebuilt, reading it again", account=self._account.name)
            start = replace(_afresh(self._account, name, role, status), was_relisted=True, cursor=0)
            known = await self._store.write(folders.restart, start, known)
        self._open = known
        return status

    async def _fetch_new(self) -> Folder:
        assert self._open is not None
        folder = self._open
        if folder.cursor + 1 < folder.first_new_uid:
            since = max(self.ingest.baseline, clock.now() - _RELIST_AT_ONCE) - _DAY_SLACK
            last = folder.first_new_uid - 1
            uids = await self._session.uids(folder.cursor + 1, last, since=since.date())
            if folder.role is Role.INBOX or len(uids) <= MOST_BESIDE_THE_INBOX:
                await self._fetch(folder, uids)
            await self._store.write(folders.advance, folder, cursor=last)
            folder = replace(folder, cursor=last)
        if uids := await self._session.uids(folder.cursor + 1):
            if folder.role is Role.INBOX or len(uids) <= MOST_BESIDE_THE_INBOX:
                await self._fetch(folder, uids)
            else:
                await self._store.write(folders.advance, folder, cursor=uids[-1], left_to=uids[-1])
                folder = replace(folder, left_to=uids[-1])
            folder = replace(folder, cursor=uids[-1])
        self._open = folder
        return folder

    async def _fetch(self, folder: Folder, uids: list[int]) -> None:
        self.ingest.tally.listed += len(uids)
        await self.ingest.run(folder, uids, moves_cursor=True)


async def _followed(session: imap.Session, account: Account) -> dict[str, Role]:
    """The inbox first, and Sent before the folders that may hold sent mail too."""
    listed, named = await session.folders(), account.folders

    def find(role: imap.Role | None, override: str | None = None) -> list[str]:
        if override:
            return list(filter(None, [imap.named_folder(listed, override)]))
        return imap.special_folders(listed, role) if role else []

    archives = find("archive", named.archive)
    if archives or not named.archive:
        archives += imap.year_folders(listed, archives)
    # Where a server has both, its All Mail may show Spam and Trash too. Gmail's does not.
    if not (named.archive or any("\\archive" in folder.attributes for folder in listed)):
        archives += find("all")[:1]
    followed = {INBOX: Role.INBOX}
    for names, role in (
        (find("sent", named.sent), Role.SENT),
        (find(None, named.quarantine), Role.QUARANTINE),
        (archives, Role.ARCHIVE),
    ):
        for name in names:
            followed.setdefault(name, role)
    return followed


def _not_found(account: Account, followed: dict[str, Role]) -> dict[str, str]:
    # Sent is made when the first copy is filed, and the quarantine when it is first needed.
    if (name := account.folders.archive) and Role.ARCHIVE not in followed.values():
        return {name: f"The server has no folder {name!r} to archive. Check folders.archive."}
    return {}


def _afresh(account: Account, name: str, role: Role, status: imap.FolderStatus) -> Folder:
    last = status.uidnext - 1
    return Folder(
        account.name,
        name,
        role,
        status.uidvalidity,
        cursor=last,
        first_new_uid=status.uidnext,
        left_to=last if status.exists else 0,
        uidnext=status.uidnext,
        size=status.exists,
        modseq=status.modseq,
    )


def _fits(folder: Folder, role: Role, status: imap.FolderStatus) -> bool:
    """A server restored from a backup keeps its UIDVALIDITY but hands out old UIDs again."""
    is_same = (folder.role, folder.uidvalidity) == (role, status.uidvalidity)
    return is_same and folder.cursor < status.uidnext
