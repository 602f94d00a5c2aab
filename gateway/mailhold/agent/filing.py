"""An agent's marks and moves. With `access: organize` they reach the server first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mailhold.agent.boxes import Boxes, Thing
from mailhold.agent.items import REJECTED, Item
from mailhold.agent.view import View
from mailhold.errors import MailholdError, Refused
from mailhold.organize import Failures, Flag, RemovalLimit, organizing
from mailhold.organize.destinations import checked_box
from mailhold.outbound.draft import Draft
from mailhold.store import Tx, boxes, locations, memos
from mailhold.store.agents import Rights
from mailhold.store.boxes import ARCHIVE, SENT
from mailhold.store.memos import Memo
from mailhold.store.messages import StoredMail


class Filing:
    def __init__(self, view: View, in_boxes: Boxes) -> None:
        self._view = view
        self._store = view.store
        self._boxes = in_boxes

    async def read(self, ref: str, box: str | None = None) -> Item:
        """Marks it read for this agent alone. Reading never changes the mailbox."""
        self._view.require(Rights.READ)
        item = await self._boxes.peek(ref, box)
        if item.standing.is_read:
            return item
        await self._store.write(
            lambda tx: self._mark(tx, [self._boxes.find(tx, ref)], is_read=True)
        )
        return replace(item, standing=replace(item.standing, is_read=True))

    async def change(
        self,
        refs: Sequence[str],
        *,
        box: str | None = None,
        is_read: bool | None = None,
        is_answered: bool | None = None,
    ) -> list[Item]:
        """What is None stays as it is, except that archiving marks read for this agent."""
        self._view.require(Rights.DRAFT)
        box = None if box is None else checked_box(box)
        if box == ARCHIVE and is_read is False:
            raise Refused("Archived mail counts as read. Leave out one of the two marks.")
        if box == REJECTED:
            raise Refused(f"The box {REJECTED!r} is for drafts. Use another name.")
        things, to_move, on_server = await self._store.read(self._plan, refs, box)
        wanted = {Flag.SEEN: is_read, Flag.ANSWERED: is_answered}
        flags = {flag: value for flag, value in wanted.items() if value is not None}
        unmoved: Failures = {}
        unflagged: Failures = {}
        if to_move or (flags and on_server):
            async with organizing(self._view.account(), self._store) as organizer:
                if box and to_move:
                    limit = RemovalLimit(self._view.settings.limits.max_removals_per_hour)
                    by = f"agent:{self._view.grant.name}"
                    unmoved = await organizer.move(to_move, box, by=by, limit=limit)
                for flag, value in flags.items():
                    unflagged |= await organizer.flag(on_server, flag, value)
        failures = unflagged | unmoved

        def record(tx: Tx) -> None:
            moved = [thing for thing in things.values() if thing.ref not in unmoved]
            self._mark(tx, moved, box=box, is_read=True if box == ARCHIVE else None)
            flagged = [thing for thing in things.values() if thing.ref not in unflagged]
            self._mark(tx, flagged, is_read=is_read, is_answered=is_answered)
            if is_read is not None:
                seen = [mail.position for mail in on_server if mail.ref not in unflagged]
                boxes.follow_seen(tx, self._boxes.viewer, seen)

        await self._store.write(record)
        if failures:
            ref, why = next(iter(failures.items()))
            raise MailholdError(
                f"{len(failures)} of {len(things)} mails were not changed as asked. {ref}: {why}"
            )
        return await self._store.read(self._boxes.shown, things)

    def _plan(
        self, tx: Tx, refs: Sequence[str], box: str | None
    ) -> tuple[Mapping[str, StoredMail | Memo], list[StoredMail], list[StoredMail]]:
        """All that is named, the mail to move on the server, and the mail that has been there."""
        things = {ref: _no_draft(self._boxes.find(tx, ref)) for ref in refs}
        mails = {t.position: t for t in things.values() if isinstance(t, StoredMail)}
        standings = boxes.standings(tx, self._boxes.viewer, mails)
        if box and any(standing.box == SENT for standing in standings.values()):
            raise Refused("Sent mail stays in the box `sent`. Leave it out.")
        if not self._boxes.viewer.organizes:
            return things, [], []
        places = locations.whereabouts(tx, mails)
        on_server = [m for at, m in mails.items() if places[at].locations or places[at].is_gone]
        return things, [m for m in on_server if box and standings[m.position].box != box], on_server

    def _mark(
        self,
        tx: Tx,
        things: Sequence[Thing],
        box: str | None = None,
        is_read: bool | None = None,
        is_answered: bool | None = None,
    ) -> None:
        if (box, is_read, is_answered) == (None, None, None):
            return
        notes = [thing.ref for thing in things if isinstance(thing, Memo)]
        memos.mark(tx, notes, box=box, is_read=is_read, is_answered=is_answered)
        at = [thing.position for thing in things if isinstance(thing, StoredMail)]
        boxes.mark(tx, self._boxes.viewer, at, box=box, is_read=is_read, is_answered=is_answered)


def _no_draft(thing: Thing) -> StoredMail | Memo:
    if isinstance(thing, Draft):
        raise Refused(
            "A draft cannot be marked or moved: only a person releases it. "
            f"To take it back: POST /v1/drafts/{thing.id}/withdraw"
        )
    return thing
