"""Mail as an agent reads it: within its token's reach, and through the safe read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mailhold.agent.view import View
from mailhold.archive import record
from mailhold.archive.finding import Scope, find
from mailhold.archive.record import ArchivedMail
from mailhold.errors import NotFound
from mailhold.inbound.attachments import fetch_attachment
from mailhold.message.model import File
from mailhold.message.safe import SafePreview
from mailhold.store import Tx, locations, messages
from mailhold.store.agents import Rights
from mailhold.store.messages import StoredMail

MOST_OF_A_THREAD = 100


@dataclass(frozen=True, slots=True)
class Page:
    mails: list[ArchivedMail]
    # The `before` of the next page. Even a short or empty page can have one.
    next: int | None
    notes: tuple[str, ...]


class Reading:
    def __init__(self, view: View) -> None:
        self._view = view
        self._store = view.store

    async def search(self, query: str, limit: int = 20, before: int | None = None) -> Page:
        """Newest first. An empty query lists all."""
        return await self._store.read(self._search, query, limit, before)

    async def read(self, ref: str, page: int = 1) -> ArchivedMail:
        """A metadata token gets it without text."""
        return await self._store.read(lambda tx: self.shown(tx, [self._view.get(tx, ref)], page)[0])

    async def thread(self, thread_ref: str, limit: int = 30) -> list[ArchivedMail]:
        """Its newest mails, oldest first, each with the first page of its text."""
        return await self._store.read(self._thread, thread_ref, limit)

    async def attachment(self, ref: str, index: int) -> File:
        self._view.require(Rights.READ)
        mail = await self._store.read(self._view.get, ref)
        self._view.require_released(mail)
        file = await fetch_attachment(self._view.settings, self._store, mail.ref, index)
        return replace(file, name=(await self.read(mail.ref)).attachments[index].name)

    def shown(self, tx: Tx, mails: Sequence[StoredMail], page: int = 1) -> list[ArchivedMail]:
        if not self._view.allows(Rights.READ):
            return self.listed(tx, mails)
        places = locations.whereabouts(tx, [mail.position for mail in mails])
        return [record.whole(m, self._view.settings, places[m.position], page) for m in mails]

    def listed(
        self, tx: Tx, mails: Sequence[StoredMail], previews: Mapping[str, SafePreview] | None = None
    ) -> list[ArchivedMail]:
        places = locations.whereabouts(tx, [mail.position for mail in mails])
        settings, ready = self._view.settings, previews or {}
        found = [record.listed(m, settings, places[m.position], ready.get(m.ref)) for m in mails]
        return found if self._view.allows(Rights.READ) else [replace(r, snippet="") for r in found]

    def _search(self, tx: Tx, query: str, limit: int, before: int | None) -> Page:
        view = self._view
        scope = Scope(view.account_names, view.keep, sees_text=view.allows(Rights.READ))
        hits = find(tx, view.settings, query, limit, before, scope)
        return Page(self.listed(tx, hits.mails, hits.previews), hits.next, hits.notes)

    def _thread(self, tx: Tx, thread_ref: str, limit: int) -> list[ArchivedMail]:
        mails = []
        if thread_ref.isascii():
            mails = messages.thread(tx, thread_ref, MOST_OF_A_THREAD, self._view.account_names)
        if not (mails := self._view.keep(tx, mails)):
            raise NotFound(f"There is no thread {thread_ref[:200]!r} that this token may read.")
        return self.shown(tx, mails[-limit:])
