"""Reads a mail, a thread, an attachment or a page of hits, through the safe read."""

from dataclasses import replace

from mailhold.archive import record
from mailhold.archive.finding import Hits
from mailhold.archive.record import ArchivedMail
from mailhold.config import Settings
from mailhold.errors import NotFound, Refused
from mailhold.message.model import File
from mailhold.store import Store, Tx, locations, messages

LONGEST_THREAD = 200


def read(tx: Tx, settings: Settings, ref: str, page: int = 1) -> ArchivedMail:
    mail = messages.get(tx, ref)
    place = locations.whereabouts(tx, [mail.position])[mail.position]
    return record.whole(mail, settings, place, page)


def thread(tx: Tx, settings: Settings, thread_ref: str) -> list[ArchivedMail]:
    """Its newest mails, oldest first, each with its first page."""
    if not (mails := messages.thread(tx, thread_ref, LONGEST_THREAD)):
        raise NotFound(f"There is no thread with the ref {thread_ref!r}. Use a mail's thread_ref.")
    places = locations.whereabouts(tx, [mail.position for mail in mails])
    return [record.whole(mail, settings, places[mail.position]) for mail in mails]


def listed(tx: Tx, settings: Settings, hits: Hits) -> list[ArchivedMail]:
    places = locations.whereabouts(tx, [mail.position for mail in hits.mails])
    return [
        record.listed(m, settings, places[m.position], hits.previews[m.ref]) for m in hits.mails
    ]


async def attachment(settings: Settings, store: Store, ref: str, index: int) -> File:
    """`index` counts from 0. The content is as it was sent: only the name is made safe."""
    from mailhold.inbound.attachments import fetch_attachment

    mail = await store.read(read, settings, ref)
    if mail.withheld:
        raise Refused(
            "This mail is withheld for its injection flags, and so are its attachments. "
            "A reviewer can release it."
        )
    file = await fetch_attachment(settings, store, ref, index)
    return replace(file, name=mail.attachments[index].name)
