"""The token's first account as boxes of mail, drafts and notes."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import TypeAlias

from mailhold.agent import items
from mailhold.agent.items import STATES_IN, Item
from mailhold.agent.reading import Reading
from mailhold.agent.view import View
from mailhold.config import Access
from mailhold.errors import NotFound
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.store import Tx, boxes, drafts, hits, memos, messages
from mailhold.store.agents import Rights
from mailhold.store.boxes import INBOX, SENT, Viewer, Wanted
from mailhold.store.memos import Memo
from mailhold.store.messages import StoredMail
from mailhold.store.positions import PER_SECOND, first_at

__all__ = ["MOST_LISTED", "Boxes", "Thing", "Wanted"]

MOST_WAITING = 200
MOST_LISTED = 500
MOST_CANDIDATES = 5000

Thing: TypeAlias = StoredMail | Draft | Memo


class Boxes:
    def __init__(self, view: View) -> None:
        self._view = view
        self._name = view.grant.name

    @property
    def address(self) -> str:
        return self._view.account().address

    @property
    def viewer(self) -> Viewer:
        account = self._view.account()
        return Viewer(self._name, account.name, account.access is Access.ORGANIZE)

    async def waiting(self, unread_only: bool) -> list[str]:
        """The refs of the newest notes and mail in the inbox."""
        return await self._view.store.read(self._waiting, unread_only)

    async def listing(
        self, wanted: Wanted, limit: int | None, since: datetime | None, with_text: bool
    ) -> list[Item]:
        """Newest first."""
        limit = min(limit or MOST_LISTED, MOST_LISTED)
        return await self._view.store.read(self._listing, wanted, limit, since, with_text)

    async def peek(self, ref: str, box: str | None = None) -> Item:
        return await self._view.store.read(lambda tx: self.item(tx, ref, box))

    def item(self, tx: Tx, ref: str, box: str | None = None) -> Item:
        [item] = self.shown(tx, {ref: self.find(tx, ref)})
        if box not in (None, item.standing.box):
            raise NotFound(f"That message is in the box {item.standing.box!r}.")
        return item

    def find(self, tx: Tx, ref: str) -> Thing:
        """A draft's id goes on to stand for what became of it: an edit, then the sent mail."""
        view, account = self._view, self._view.account().name
        if ref.isascii() and view.allows(Rights.READ):
            if memo := memos.find(tx, self._name, ref):
                return memo
            draft = drafts.find(tx, ref)
            if draft and (draft.agent, draft.account) == (self._name, account):
                while draft.superseded_by:
                    draft = drafts.get(tx, draft.superseded_by)
                if draft.state is State.SENT and draft.sent_ref:
                    return next(iter(view.keep(tx, [messages.get(tx, draft.sent_ref)])), draft)
                return draft
        return view.get(tx, ref, account)

    def shown(self, tx: Tx, things: Mapping[str, Thing], with_text: bool = True) -> list[Item]:
        """Each under the ref that is its key."""
        mails = [thing for thing in things.values() if isinstance(thing, StoredMail)]
        reading = Reading(self._view)
        read = reading.shown if with_text else reading.listed
        safe = {each.ref: each for each in read(tx, mails)}
        standings = boxes.standings(tx, self.viewer, [mail.position for mail in mails])
        draft_ids = [thing.id for thing in things.values() if isinstance(thing, Draft)]
        notes = memos.answered_by(tx, draft_ids) if draft_ids else {}

        def item(ref: str, thing: Thing) -> Item:
            if isinstance(thing, StoredMail):
                return items.of_mail(ref, thing, safe[thing.ref], standings[thing.position])
            if isinstance(thing, Draft):
                return items.of_draft(ref, thing, notes.get(thing.id), with_text)
            return items.of_memo(thing, self._name, self.address, with_text)

        return [item(ref, thing) for ref, thing in things.items()]

    def _listing(
        self, tx: Tx, wanted: Wanted, limit: int, since: datetime | None, with_text: bool
    ) -> list[Item]:
        things: dict[str, Thing] = {}
        if wanted.box in STATES_IN:
            self._view.require(Rights.READ)
            if wanted.is_read is not False and not wanted.is_answered:
                account, states = [self.viewer.account], STATES_IN[wanted.box]
                found = drafts.of_agent(tx, self._name, account, states=states, limit=limit)
                things |= {draft.id: draft for draft in found}
        else:
            things |= {memo.ref: memo for memo in self._memos(tx, wanted, limit)}
            mails = {mail.ref: mail for mail in self._newest(tx, wanted, limit, since)}
            as_drafts = wanted.box == SENT and self._view.allows(Rights.READ)
            ids = boxes.draft_ids(tx, self._name, mails) if as_drafts else {}
            things |= {ids.get(ref, ref): mail for ref, mail in mails.items()}
        shown = [i for i in self.shown(tx, things, with_text) if since is None or i.at >= since]
        return sorted(shown, key=lambda item: item.at, reverse=True)[:limit]

    def _newest(
        self, tx: Tx, wanted: Wanted, limit: int, since: datetime | None
    ) -> list[StoredMail]:
        """Mail dated ahead of its arrival comes early in the index, and must not crowd others."""
        found: list[tuple[int, StoredMail]] = []
        for mail in self._mails(tx, wanted, limit + 1, first_at(since) if since else 0):
            if len(found) >= limit:
                found = sorted(found, key=lambda each: -each[0])[:limit]
                if found[-1][0] >= mail.position // PER_SECOND:
                    break
            found.append((items.second_of(mail), mail))
        return [mail for _, mail in found]

    def _waiting(self, tx: Tx, unread_only: bool) -> list[str]:
        wanted = Wanted(INBOX, is_read=False if unread_only else None)
        notes = self._memos(tx, wanted, MOST_WAITING)
        mails = islice(self._mails(tx, wanted, MOST_WAITING), MOST_WAITING - len(notes))
        return [*(note.ref for note in notes), *(mail.ref for mail in mails)]

    def _memos(self, tx: Tx, wanted: Wanted, limit: int) -> Sequence[Memo]:
        return (
            memos.listing(tx, self._name, wanted, limit) if self._view.allows(Rights.READ) else []
        )

    def _mails(self, tx: Tx, wanted: Wanted, step: int, since: int = 0) -> Iterator[StoredMail]:
        before, looked_at = hits.END, 0
        while looked_at < MOST_CANDIDATES:
            found = boxes.positions(tx, self.viewer, wanted, step, before, since)
            yield from self._view.keep(tx, hits.mails_at(tx, found))
            if len(found) < step:
                return
            before, looked_at, step = found[-1], looked_at + step, min(step * 4, MOST_LISTED)
