"""Carries a plan out on the server, takes it back, and finishes either after a crash.

The ledger says what is meant before the server is asked. Only what is then seen there is done.
"""

from collections.abc import Sequence
from dataclasses import replace

from mailhold.config import Access, Account, Settings
from mailhold.errors import Refused
from mailhold.organize import Failures, Flag, Organizer, RemovalLimit, organizing
from mailhold.organize.link import NOT_THERE, SPARED
from mailhold.organize.places import INBOX, Place, places_of
from mailhold.spans import counted
from mailhold.store import Store, Tx, boxes, messages, moves
from mailhold.store.messages import StoredMail
from mailhold.store.triage import ledger, news
from mailhold.store.triage.ledger import Entry, State
from mailhold.triage import scanning
from mailhold.triage.breakers import Breaker, Tripped
from mailhold.triage.decision import kept_instead
from mailhold.triage.gathering import gather
from mailhold.triage.values import Action

_ACTOR = "triage"
_BOXES = {Action.ARCHIVE: boxes.ARCHIVE, Action.QUARANTINE: boxes.QUARANTINE}
# The owner may set these between the plan and the move.
_OWNERS_MARKS = (Flag.FLAGGED, Flag.ANSWERED, "\\Deleted")


class Hands:
    """The caller holds the account's triage lock, and has just synced."""

    def __init__(self, settings: Settings, store: Store, account: Account) -> None:
        self._settings = settings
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
        store, name, mails = self._store, self._account.name, await self._mails(some)
        if action is Action.FLAG:
            failures = await organizer.flag(mails, Flag.FLAGGED, True)
        else:
            failures = await organizer.move(
                mails,
                _BOXES[action],
                by=_ACTOR,
                limit=self.limit,
                only_from=INBOX,
                sparing=_OWNERS_MARKS,
            )
        if NOT_THERE in failures.values():
            # To tell mail that the owner has just moved from mail that the server hides.
            await scanning.sync(self._settings, store, self._account)
        failures = await store.write(_note_outcome, name, some, failures)
        _require_none(failures)

    async def _undo(self, organizer: Organizer, entries: Sequence[Entry]) -> Failures:
        failures: Failures = {}
        try:
            if flagged := await self._mails([e for e in entries if e.action is Action.FLAG]):
                failures |= await organizer.flag(flagged, Flag.FLAGGED, False)
            moved = [entry for entry in entries if entry.action.removes]
            # A copy in another folder is the owner's own, and stays there.
            filed = await self._store.read(_where_filed, self._account.name, moved)
            for folder in {filed.get(entry.ref) for entry in moved}:
                mails = await self._mails([e for e in moved if filed.get(e.ref) == folder])
                failures |= await organizer.move(
                    mails, boxes.INBOX, by=_ACTOR, limit=self.limit, only_from=folder
                )
        except Refused as error:
            failures |= {entry.ref: str(error) for entry in entries if entry.action.removes}
        await self._store.write(_note_undone, entries, failures)
        return failures

    async def _mails(self, entries: Sequence[Entry]) -> list[StoredMail]:
        found = await self._store.read(messages.by_refs, [entry.ref for entry in entries])
        return list(found.values())


def moved_on(tx: Tx, account: str, entries: Sequence[Entry]) -> set[str]:
    """Mail that triage filed, and that somebody has since taken elsewhere."""
    removed = [entry for entry in entries if entry.action.removes]
    return {entry.ref for entry in removed} - _where_filed(tx, account, removed).keys()


def _where_filed(tx: Tx, account: str, entries: Sequence[Entry]) -> dict[str, str]:
    """By ref, the folder of mail that is back in the inbox or still where triage put it."""
    places, filed = _places(tx, account, entries), {}
    for ref, move in moves.latest(tx, places).items():
        folders = {at.folder for at in places[ref]}
        if INBOX in folders:
            filed[ref] = INBOX
        elif move.actor == _ACTOR and move.target in folders:
            filed[ref] = move.target
    return filed


def _places(tx: Tx, account: str, entries: Sequence[Entry]) -> dict[str, list[Place]]:
    mails = messages.by_refs(tx, [entry.ref for entry in entries])
    return places_of(tx, account, list(mails.values()))


def _require_none(failures: Failures) -> None:
    for ref, why in failures.items():
        raise Tripped(
            Breaker.UNVERIFIED,
            f"The server does not show the change to {counted(len(failures), 'mail')}. {why} "
            f"See `mailhold triage explain {ref}`.",
        )


def _note_outcome(tx: Tx, account: str, entries: Sequence[Entry], failures: Failures) -> Failures:
    """Returns the failures that are the server's. In the others, the owner came first."""
    _note_done(tx, account, [entry for entry in entries if entry.ref not in failures])
    spared = [entry for entry in entries if failures.get(entry.ref) == SPARED]
    why = "you flagged, answered or deleted it"
    ledger.put(
        tx, [replace(e, state=State.DONE, decision=kept_instead(e.decision, why)) for e in spared]
    )
    missed = [entry for entry in entries if failures.get(entry.ref) == NOT_THERE]
    places = _places(tx, account, missed)
    gone = [e.ref for e in missed if Place(INBOX, e.uidvalidity, e.uid) not in places[e.ref]]
    ledger.mark(tx, gone, State.WAITING, "It had left its place in the inbox.")
    failures = {ref: why for ref, why in failures.items() if why != SPARED and ref not in gone}
    # These stay planned, since they may yet turn out to have moved.
    unknown = {move.ref for move in moves.unfinished(tx, account)}
    for ref in failures.keys() - unknown:
        ledger.mark(tx, [ref], State.UNVERIFIED, failures[ref])
    return failures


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
    places = _places(tx, account.name, list(planned.values()))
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
