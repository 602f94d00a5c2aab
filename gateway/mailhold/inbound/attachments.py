"""Fetches an attachment from the server on request. The store keeps only its name and size."""

import asyncio
import contextlib
from collections.abc import Sequence
from weakref import WeakValueDictionary

from mailhold import imap
from mailhold.config import Settings
from mailhold.errors import NotFound, Refused
from mailhold.message.identity import identity_of
from mailhold.message.model import File
from mailhold.message.parse import attachment_of
from mailhold.store import Store, Tx, drafts, folders, locations, messages
from mailhold.store.messages import StoredMail

_MOST_FOLDERS = 100
_MOST_WITH_ONE_ID = 10
# Providers allow an account few connections, and the watcher must always get one.
_MOST_AT_ONCE = 3
_turns: WeakValueDictionary[tuple[object, str], asyncio.Semaphore] = WeakValueDictionary()


async def fetch_attachment(settings: Settings, store: Store, ref: str, index: int) -> File:
    """`index` counts from 0 in the mail's attachments. The mail stays unread."""
    mail = await store.read(messages.get, ref)
    attachments = mail.message.attachments
    if not 0 <= index < len(attachments):
        raise NotFound(f"That mail has {len(attachments)} attachments, and not that one.")
    return (await _fetch(settings, store, mail, [index]))[0]


async def fetch_attachments(settings: Settings, store: Store, mail: StoredMail) -> list[File]:
    indexes = range(len(mail.message.attachments))
    return await _fetch(settings, store, mail, indexes) if indexes else []


async def _fetch(
    settings: Settings, store: Store, mail: StoredMail, indexes: Sequence[int]
) -> list[File]:
    size = max(mail.message.attachments[index].size for index in indexes)
    if size > (most := settings.limits.max_attachment_bytes):
        raise Refused(
            f"The attachment has {size:,} bytes, and limits.max_attachment_bytes is {most:,}. "
            "Open it in a mail program, or raise the limit."
        )
    raw = await store.read(_as_we_sent_it, mail) or await _from_server(settings, store, mail)
    if raw is None:
        raise NotFound(
            "The mail is not on the server, or only in Trash or Spam, and attachments are not "
            "stored. If you can, move it back to the inbox and try again."
        )
    return [await asyncio.to_thread(attachment_of, raw, index) for index in indexes]


def _as_we_sent_it(tx: Tx, mail: StoredMail) -> bytes | None:
    """The provider may have kept no copy of a draft that we sent, or a changed one."""
    in_thread = drafts.listing(tx, thread_ref=mail.thread_ref) if mail.is_sent else []
    return next((drafts.raw(tx, d.id) for d in in_thread if d.sent_ref == mail.ref), None)


async def _from_server(settings: Settings, store: Store, mail: StoredMail) -> bytes | None:
    places = (await store.read(locations.whereabouts, [mail.position]))[mail.position].locations
    followed = await store.read(folders.of_account, mail.account)
    key = (asyncio.get_running_loop(), mail.account)
    turn = _turns.setdefault(key, asyncio.Semaphore(_MOST_AT_ONCE))
    async with turn, imap.connect(settings.account(mail.account).imap) as session:
        for place in places:
            if raw := await _look_in(session, place.folder, place.uid, mail, settings):
                return raw
        if mail.message.message_id:
            names = imap.kept_folders(await session.folders())
            names.sort(key=lambda name: name not in followed)
            for name in names[:_MOST_FOLDERS]:
                if raw := await _look_in(session, name, None, mail, settings):
                    return raw
    return None


async def _look_in(
    session: imap.Session, folder: str, uid: int | None, mail: StoredMail, settings: Settings
) -> bytes | None:
    with contextlib.suppress(imap.CommandRefused):
        await session.examine(folder)
        uids = [uid] if uid else await session.find("Message-ID", mail.message.message_id or "")
        for entry in await session.describe(uids[:_MOST_WITH_ONE_ID]):
            if entry.size <= settings.limits.max_incoming_bytes:
                raw = (await session.fetch([entry.uid])).get(entry.uid)
                # Other mail may have the same Message-ID or, after a rebuild, the same UID.
                if raw and await asyncio.to_thread(identity_of, raw) == mail.identity:
                    return raw
    return None
