"""Carries a plan out on the server, takes it back, and finishes either after a crash.

The ledger says what is meant before the server is asked. Only what is then seen there is done.
"""

from collections.abc import Sequence

from mailhold.config import Access, Account, Settings
from mailhold.errors import Refused
from mailhold.organize import Failures, Flag, Organizer, RemovalLimit, organizing
from mailhold.organize.places import INBOX, places_of
from mailhold.spans import counted
from mailhold.store import Store, Tx, boxes, messages, moves
from mailhold.store.messages import StoredMail
from mailhold.store.triage import ledger, news
from mailhold.store.triage.ledger import Entry, State
from mailhold.triage.breakers import Breaker, Tripped
from mailhold.triage.gathering import gather
from mailhold.triage.values import Action

_ACTOR = "triage"
_BOXES = {Action.ARCHIVE: boxes.ARCHIVE, Action.QUARANTINE: boxes.QUARANTINE}


class Hands:
    """The caller holds the account's triage lock, and has just synced."""

    def __init__(self, settings: Settings, store: Store, account: Account) -> None:
        self._store = store
        self._account = account
        # The share is triage's own to check, on all of a plan at once.
        self.limit = RemovalLimit(settings.limits.max_removals_per_hour, share=1)

    async def carry_out(self, planned: Sequence[Entry]) -> None:
        if not planned:
            return
        try:
            async with organizing(self._account, self._store) as organizer:
                for action in (Action.FLAG, *_BOXES):
                    if some := [entry for entry in planned if entry.action is action]:
                        await self._apply(organizer, action, some)
        except Refused:
            await self._store.write(_resolve, self._account)
            raise

    async def take_back(self, entries: Sequence[Entry]) -> Failures:
        await self._store.write(ledger.mark, [entry.ref for entry in entries], State.UNDOING)
        async with organizing(self._account, self._store) as organizer:
            return await self._undo(organizer, entries)

    async def finish(self) -> None:
        """What an earlier run or undo left half done."""
        name = self._account.name
        begun = await self._store.read(ledger.in_state, name, State.PLANNED, State.UNDOING)
        if not begun or self._account.access is not Access.ORGANIZE:
            return
        async with organizing(self._account, self._store) as organizer:
            failures = await organizer.finish_moves()
            unknown = await self._store.write(_resolve, self._account)
            failures = {ref: failures[ref] for ref in unknown & failures.keys()}
            failures |= await self._undo(organizer, [e for e in begun if e.state is State.UNDOING])
        _require_none(failures)

    async def _apply(self, organizer: Organizer, action: Action, some: Sequence[Entry]) -> None:
        mails = await self._mails(some)
        if action is Action.FLAG:
            failures = await organizer.flag(mails, Flag.FLAGGED, True)
        else:
            failures = await organizer.move(mails, _BOXES[action], by=_ACTOR, limit=self.limit)
        await self._store.write(_note_outcome, self._account.name, some, failures)
        _require_none(failures)

    async def _undo(self, organizer: Organizer, entries: Sequence[Entry]) -> Failures:
        failures: Failures = {}
        try:
            if flagged := await self._mails([e for e in entries if e.action is Action.FLAG]):
                failures |= await organizer.flag(flagged, Flag.FLAGGED, False)
            if moved := await self._mails([e for e in entries if e.action.removes]):
                failures |= await organizer.move(moved, boxes.INBOX, by=_ACTOR, limit=self.limit)
        except Refused as error:
            failures |= {entry.ref: str(error) for entry in entries if entry.action.removes}
        await self._store.write(_note_undone, entries, failures)
        return failures

    async def _mails(self, entries: Sequence[Entry]) -> list[StoredMail]:
        found = await self._store.read(messages.by_refs, [entry.ref for entry in entries])
        return list(found.values())


def _require_none(failures: Failures) -> None:
    for ref, why in failures.items():
        raise Tripped(
            Breaker.UNVERIFIED,
            f"The server does not show the change to {counted(len(failures), 'mail')}. {why} "
            f"See `mailhold triage explain {ref}`.",
        )


def _note_outcome(tx: Tx, account: str, entries: Sequence[Entry], failures: Failures) -> None:
    _note_done(tx, account, [entry for entry in entries if entry.ref not in failures])
    # These stay planned, since they may yet turn out to have moved.
    unknown = {move.ref for move in moves.unfinished(tx, account)}
    for ref in failures.keys() - unknown:
        ledger.mark(tx, [ref], State.UNVERIFIED, failures[ref])


def _note_done(tx: Tx, account: str, entries: Sequence[Entry]) -> None:
    ledger.mark(tx, [entry.ref for entry in entries], State.DONE)
    unwanted = [e.ref for e in entries if e.decision.rule and e.decision.rule.unsubscribes]
    news.owe(tx, account, news.Kind.UNSUBSCRIBE, unwanted)


def _note_undone(tx: Tx, entries: Sequence[Entry], failures: Failures) -> None:
    ledger.mark(tx, [entry.ref for entry in entries if entry.ref not in failures], State.UNDONE)
    for ref, why in failures.items():
        ledger.mark(tx, [ref], State.DONE, f"An undo failed. {why}")


def _resolve(tx: Tx, account: Account) -> set[str]:
    """Settle each planned entry by what is where now. Returns those that cannot be told yet."""
    unknown = {move.ref for move in moves.unfinished(tx, account.name)}
    planned = {entry.ref: entry for entry in ledger.in_state(tx, account.name, State.PLANNED)}
    places = places_of(tx, account.name, list(messages.by_refs(tx, planned).values()))
    moved, known = moves.latest(tx, planned), gather(tx, account, planned)
    for ref in planned.keys() - unknown:
        entry, move = planned[ref], moved.get(ref)
        if entry.action is Action.FLAG:
            is_done = known[ref].is_flagged
        else:
            # With a new UID in the inbox it did leave, and the owner has brought it back already.
            is_done = bool(move and move.actor == _ACTOR and move.at >= entry.decided_at) or any(
                (at.folder, at.uidvalidity) == (INBOX, entry.uidvalidity) and at.uid > entry.uid
                for at in places[ref]
            )
        if is_done:
            _note_done(tx, account.name, [entry])
        else:
            ledger.mark(tx, [ref], State.WAITING)
    return unknown & planned.keys()
