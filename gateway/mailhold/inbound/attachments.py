"""Fetches an attachment from the server on request. The store keeps only its name and size."""

import asyncio

from mailhold import imap
from mailhold.config import Settings
from mailhold.errors import NotFound, Refused
from mailhold.message.identity import identity_of
from mailhold.message.model import File
from mailhold.message.parse import attachment_of
from mailhold.store import Store, locations, messages
from mailhold.store.locations import Location
from mailhold.store.messages import StoredMail


async def fetch_attachment(settings: Settings, store: Store, ref: str, index: int) -> File:
    """`index` counts from 0 in the mail's attachments. The mail stays unread."""
    mail = await store.read(messages.get, ref)
    attachments = mail.message.attachments
    if not 0 <= index < len(attachments):
        raise NotFound(f"That mail has {len(attachments)} attachments, and not that one.")
    if (size := attachments[index].size) > (most := settings.limits.max_attachment_bytes):
        raise Refused(
            f"The attachment has {size:,} bytes, and limits.max_attachment_bytes is {most:,}. "
            "Open it in a mail program, or raise the limit."
        )
    places = (await store.read(locations.whereabouts, [mail.position]))[mail.position].locations
    if places:
        async with imap.connect(settings.account(mail.account).imap) as session:
            for place in places:
                if raw := await _fetch(session, place, mail, settings):
                    return await asyncio.to_thread(attachment_of, raw, index)
    raise NotFound(
        "The mail is not where it was last seen on the server, and attachments are not stored. "
        "If it has been moved, run `mailhold sync` and try again."
    )


async def _fetch(
    session: imap.Session, place: Location, mail: StoredMail, settings: Settings
) -> bytes | None:
    try:
        await session.examine(place.folder)
        entries = await session.describe([place.uid])
        if not entries or entries[0].size > settings.limits.max_incoming_bytes:
            return None
        raw = (await session.fetch([place.uid])).get(place.uid)
    except imap.CommandRefused:
        return None
    # After a rebuild that we have yet to notice, the UID is another mail's.
    return raw if raw and await asyncio.to_thread(identity_of, raw) == mail.identity else None
