"""A connection that may change mail, and that checks which mail a UID stands for."""

import asyncio
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypeAlias

from mailhold import imap
from mailhold.config import Account
from mailhold.imap.editing import Editor
from mailhold.message.identity import identity_of
from mailhold.message.parse import parse_headers
from mailhold.organize.places import Place
from mailhold.store import Store
from mailhold.store.messages import StoredMail

# By ref, why a mail is not as it was asked to be.
Failures: TypeAlias = dict[str, str]

NOT_THERE = "It is no longer where it was last seen. If it was just moved, try again shortly."
SPARED = "It has a flag that keeps it where it is."
_BYTES_AT_ONCE = 32 * 2**20


class Link:
    def __init__(self, account: Account, store: Store, session: imap.Session) -> None:
        self.account = account
        self.store = store
        self.session = session
        self.editor = Editor(session)

    async def open(
        self, folder: str, expected: Mapping[Place, StoredMail]
    ) -> dict[int, StoredMail]:
        """Select the folder, and return by UID those mails that really are at their place."""
        uidvalidity = await self.editor.select(folder)
        mails = {at.uid: mail for at, mail in expected.items() if at.uidvalidity == uidvalidity}
        # A server restored from a backup gives old UIDs to other mail.
        ids = await self.message_ids(mails)
        return {uid: mails[uid] for uid in ids if ids[uid] == mails[uid].message.message_id}

    async def message_ids(self, uids: Collection[int]) -> dict[int, str | None]:
        heads = await self.session.fetch(list(uids), headers_only=True)
        return await asyncio.to_thread(
            lambda: {uid: parse_headers(head).message_id for uid, head in heads.items()}
        )

    async def identities(self, entries: Sequence[imap.Entry]) -> dict[int, str | None]:
        found: dict[int, str | None] = {}
        for uids in _portions(entries):
            for uid, raw in (await self.session.fetch(uids)).items():
                found[uid] = await asyncio.to_thread(identity_of, raw)
        return found


def _portions(entries: Sequence[imap.Entry]) -> Iterator[list[int]]:
    uids: list[int] = []
    size = 0
    for entry in entries:
        if uids and size + entry.size > _BYTES_AT_ONCE:
            yield uids
            uids, size = [], 0
        uids.append(entry.uid)
        size += entry.size
    yield uids
