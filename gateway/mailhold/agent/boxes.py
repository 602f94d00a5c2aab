"""The token's first account as boxes of mail, drafts and notes."""

from collections.abc import Iterator
from itertools import islice

from mailhold.agent.view import View
from mailhold.config import Access
from mailhold.store import Tx, boxes, hits, memos
from mailhold.store.agents import Rights
from mailhold.store.boxes import INBOX, Viewer, Wanted
from mailhold.store.messages import StoredMail

MOST_WAITING = 200
MOST_CANDIDATES = 5000


class Boxes:
    def __init__(self, view: View) -> None:
        self._view = view

    async def waiting(self, unread_only: bool) -> list[str]:
        """The refs of the newest notes and mail in the inbox."""
        return await self._view.store.read(self._waiting, unread_only)

    def _waiting(self, tx: Tx, unread_only: bool) -> list[str]:
        wanted = Wanted(INBOX, is_read=False if unread_only else None)
        notes = memos.listing(tx, self._view.grant.name, wanted, MOST_WAITING)
        mails = islice(self._mails(tx, wanted), MOST_WAITING - len(notes))
        return [*(note.ref for note in notes), *(mail.ref for mail in mails)]

    def _mails(self, tx: Tx, wanted: Wanted) -> Iterator[StoredMail]:
        view, before = self._view, hits.END
        account = view.account()
        organizes = account.access is Access.ORGANIZE and view.allows(Rights.DRAFT)
        viewer = Viewer(view.grant.name, account.name, organizes)
        for _ in range(MOST_CANDIDATES // MOST_WAITING):
            found = boxes.positions(tx, viewer, wanted, MOST_WAITING, before)
            yield from view.keep(tx, hits.mails_at(tx, found))
            if len(found) < MOST_WAITING:
                return
            before = found[-1]
