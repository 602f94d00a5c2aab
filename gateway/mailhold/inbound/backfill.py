"""Archives the mail that was there before us: the last 90 days first, and newest first.

What is left is whatever the server lists and the store has not placed, so it resumes anywhere.
"""

from mailhold import clock, imap
from mailhold.inbound.ingest import AllowanceSpent, Ingest
from mailhold.store import Store, Tx, folders, locations
from mailhold.store.folders import RECENT, Folder, Role

# A slow backfill takes days, so it looks up after this many mails.
_SLICE = 100


async def has_work(store: Store, account: str) -> bool:
    return any(f.has_backlog for f in (await store.read(folders.of_account, account)).values())


async def extent(store: Store, account: str) -> set[tuple[str, int, int]]:
    """Changes when more is left to the backfill."""
    known = await store.read(folders.of_account, account)
    return {(folder.name, folder.uidvalidity, folder.left_to) for folder in known.values()}


async def recent(ingest: Ingest, account: str) -> None:
    await _fill(ingest, account, whole=False, bytes_per_second=None)


async def whole(ingest: Ingest, account: str, bytes_per_second: float | None) -> None:
    await _fill(ingest, account, whole=True, bytes_per_second=bytes_per_second)


async def older_in_inbox(ingest: Ingest, account: str, most: int) -> None:
    """The next few, so that triage reaches old mail without the whole history being fetched."""
    for folder in (await ingest.store.read(folders.of_account, account)).values():
        if folder.role is Role.INBOX and folder.has_backlog:
            uids = await _missing(ingest, folder, whole=True)
            await ingest.run(folder, uids[:most], may_wait=True)
            if len(uids) <= most:
                await ingest.store.write(_done, folder, True)


async def _fill(
    ingest: Ingest, account: str, *, whole: bool, bytes_per_second: float | None
) -> None:
    known = (await ingest.store.read(folders.of_account, account)).values()
    plan: list[tuple[Folder, list[int]]] = []
    refusal = spent = None
    for folder in sorted(known, key=lambda folder: list(Role).index(folder.role)):
        if folder.has_backlog if whole else folder.lacks_recent:
            try:
                plan.append((folder, await _missing(ingest, folder, whole)))
            except imap.CommandRefused as error:
                refusal = error
    ingest.tally.listed += sum(len(uids) for _, uids in plan)
    for folder, uids in plan:
        await _open(ingest, folder)
        try:
            if bytes_per_second:
                await _trickle(ingest, folder, uids, bytes_per_second)
            else:
                await ingest.run(folder, uids, may_wait=True)
        except AllowanceSpent as error:
            # The next folder may hold new mail that the watcher left to us.
            spent = error
        else:
            await ingest.write(_done, folder, whole)
    if spent:
        raise spent
    # Raised last, so that one folder that cannot be read does not keep the others waiting.
    if refusal and whole:
        raise refusal


async def _trickle(ingest: Ingest, folder: Folder, uids: list[int], rate: float) -> None:
    for start in range(0, len(uids), _SLICE):
        now = await ingest.store.read(folders.of_account, folder.account)
        # The watcher hands over large amounts of new mail, which must not wait for the old.
        if any(each.lacks_recent for each in now.values()):
            await recent(ingest, folder.account)
            await _open(ingest, folder)
        # `sync --all` may have fetched them meanwhile.
        some = uids[start : start + _SLICE]
        known = await ingest.store.read(locations.known_uids, folder, min(some), max(some))
        left = [uid for uid in some if uid not in known]
        await ingest.run(folder, left, may_wait=True, bytes_per_second=rate)


async def _missing(ingest: Ingest, folder: Folder, whole: bool) -> list[int]:
    await _open(ingest, folder)
    since = None if whole else (clock.now() - RECENT).date()
    listed = await ingest.session.uids(1, folder.left_to, since=since)
    known = await ingest.store.read(locations.known_uids, folder)
    return [uid for uid in reversed(listed) if uid not in known]


async def _open(ingest: Ingest, folder: Folder) -> None:
    if (await ingest.session.examine(folder.name)).uidvalidity != folder.uidvalidity:
        raise imap.CommandRefused(f"The folder {folder.name!r} was rebuilt. It will be read again.")


def _done(tx: Tx, folder: Folder, whole: bool) -> None:
    folders.advance(tx, folder, recent_to=folder.left_to, whole_to=folder.left_to if whole else 0)
    # A flag that changed while its mail was in our hands found no location to change.
    folders.note(tx, folder, uidnext=None)
