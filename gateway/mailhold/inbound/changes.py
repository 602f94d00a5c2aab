"""Follows what others do to mail that is already stored: flags, expunges, and so moves."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from mailhold import clock, imap
from mailhold.config import Provider
from mailhold.store import Store, Tx, folders, locations
from mailhold.store.folders import Folder
from mailhold.store.locations import Flags


async def follow(
    session: imap.Session,
    store: Store,
    folder: Folder,
    status: imap.FolderStatus,
    preset: Provider | None,
) -> None:
    """The folder must be open, and its new mail fetched. `status` is from opening it."""
    flags = await _changed_flags(session, store, folder, status) if status.exists else {}
    gone: set[int] = set()
    missed: set[int] = set()
    known_count = await store.read(locations.count_known, folder, status.uidnext)
    if known_count != status.exists or folder.has_backlog:
        known = await store.read(locations.known_uids, folder)
        listed = set(await session.uids(1, status.uidnext - 1))
        gone = {uid for uid in known - listed if uid < status.uidnext}
        if gone and preset:
            gone -= await _out_of_sight(store, folder, preset, gone, listed, status.exists)
        missed = set() if folder.has_backlog else listed - known
    await store.write(_apply, folder, status, flags, gone, missed)


async def _out_of_sight(
    store: Store, folder: Folder, preset: Provider, unlisted: set[int], listed: set[int], shown: int
) -> set[int]:
    """Mail that has only slid out of the part of a folder that this provider shows."""
    # Mail that came since the folder was opened is not listed, but has pushed older mail out.
    if preset.shows_mails and listed and max(shown, len(listed)) >= preset.shows_mails:
        oldest = min(listed)
        return {uid for uid in unlisted if uid < oldest}
    if preset.shows_days:
        # The server counts whole days, in its own zone.
        edge = clock.now() - timedelta(days=preset.shows_days - 1)
        return await store.read(locations.received_before, folder, edge)
    return set()


async def _changed_flags(
    session: imap.Session, store: Store, folder: Folder, status: imap.FolderStatus
) -> dict[int, int]:
    if folder.uidnext and folder.modseq and status.modseq and folder.modseq <= status.modseq:
        changed = await session.flags_changed_since(folder.modseq)
        return {uid: Flags.of(flags) for uid, flags in changed.items()}
    stored = await store.read(locations.flags_by_uid, folder)
    now = dict.fromkeys(stored, 0)
    for flag, uids in (
        (Flags.UNREAD.value, await session.uids_with("UNSEEN")),
        (Flags.ANSWERED.value, await session.uids_with("ANSWERED")),
        (Flags.FLAGGED.value, await session.uids_with("FLAGGED")),
    ):
        for uid in now.keys() & uids:
            now[uid] |= flag
    return dict(now.items() - stored.items())


def _apply(
    tx: Tx,
    folder: Folder,
    status: imap.FolderStatus,
    flags: Mapping[int, int],
    gone: Collection[int],
    missed: Collection[int],
) -> None:
    now = folders.current(tx, folder)
    if now is None:
        return
    locations.set_flags(tx, folder, flags)
    locations.forget(tx, folder, gone)
    if missed:
        # The server once left them out of a list. Whatever the reason, they are fetched now.
        folders.note(tx, folder, left_to=max(now.left_to, *missed), recent_to=0, whole_to=0)
    numbers = (status.uidnext, status.exists, status.modseq)
    # The backfill may have just asked for every flag to be compared, which has yet to be done.
    if now.uidnext == folder.uidnext and (now.uidnext, now.size, now.modseq) != numbers:
        folders.note(tx, folder, uidnext=status.uidnext, size=status.exists, modseq=status.modseq)
