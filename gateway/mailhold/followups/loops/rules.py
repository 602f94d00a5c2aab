"""From a whole thread to its open loops. No I/O and no clock, so the order of arrival is moot."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from mailhold.followups.items import LoopKind
from mailhold.followups.loops.people import People, side_of, sides_of
from mailhold.followups.loops.turns import Promise, Trait, Turn, Voice, in_order


@dataclass(frozen=True, slots=True)
class Rules:
    people: People
    thresholds: Mapping[LoopKind, timedelta]


@dataclass(frozen=True, slots=True)
class Settled:
    """The owner's done or drop. It covers the mail up to the newest that the loop had."""

    kind: LoopKind
    through: datetime
    decided_at: datetime

    def covers(self, turn: Turn) -> bool:
        # Servers tell the time in whole seconds, which a newer mail may share.
        return (turn.at, turn.stored_at) <= (self.through, self.decided_at)


@dataclass(frozen=True, slots=True)
class Finding:
    kind: LoopKind
    # The unanswered mails, oldest first, or the one that made the promise.
    turns: Sequence[Turn]
    # The counterparty comes first.
    parties: Sequence[str]
    is_ours: bool
    latest_at: datetime
    promise: Promise | None = None

    @property
    def id(self) -> str:
        return loop_id(self.kind, self.turns[0], self.promise)


@dataclass(frozen=True, slots=True)
class Findings:
    # Also those whose threshold has yet to pass.
    open: Sequence[Finding]
    # When each mail that waited got its answer, by the kind of loop and the mail's ref.
    answered_at: Mapping[tuple[str, str], datetime]


def loop_id(kind: LoopKind, first: Turn, promise: Promise | None = None) -> str:
    # Without any id, each account's copy of a mail is a thread of its own.
    mail = first.identity if first.message_id or first.parent_id else first.ref
    named = f"{kind}\n{mail}\n{promise.place if promise else ''}"
    return hashlib.sha256(named.encode()).hexdigest()[:12]


def find_loops(
    thread_ref: str, turns: Iterable[Turn], rules: Rules, settled: Sequence[Settled] = ()
) -> Findings:
    thread = _Thread(thread_ref, rules, settled)
    for turn in in_order(turns):
        thread.take(turn)
    return Findings(thread.findings(), thread.answered_at)


@dataclass(frozen=True, slots=True)
class _Open:
    turn: Turn
    parties: Sequence[str]
    promise: Promise | None = None


class _Thread:
    def __init__(self, thread_ref: str, rules: Rules, settled: Sequence[Settled]) -> None:
        self._ref, self._rules, self._people = thread_ref, rules, rules.people
        self._settled = settled
        self._unanswered: dict[LoopKind, list[_Open]] = {
            LoopKind.NEEDS_REPLY: [],
            LoopKind.WAITING: [],
        }
        self.answered_at: dict[tuple[str, str], datetime] = {}
        self._promised: list[_Open] = []
        # Those we wrote to, and those whom they brought in. Anyone else has only named an id.
        self._invited: set[str] = set()
        self._latest_at: datetime | None = None

    def take(self, turn: Turn) -> None:
        if turn.voice is Voice.NOBODY or turn.has(Trait.CALENDAR):
            return
        others = [each for each in (*turn.to, *turn.cc) if not self._people.is_own(each)]
        if turn.voice is Voice.OURS and not others and (turn.to or turn.cc):
            return
        is_invited = turn.voice is Voice.OURS or self._is_invited(turn, others)
        if is_invited:
            self._invited |= sides_of(others)
        self._latest_at = max(turn.at, self._latest_at or turn.at)
        if turn.has(Trait.ONLY_THANKS):
            return
        if turn.voice is Voice.OURS:
            self._take_ours(turn, others)
        else:
            self._take_theirs(turn, is_invited)

    def findings(self) -> list[Finding]:
        found = []
        for kind, waiting in self._unanswered.items():
            if turns := [each.turn for each in waiting]:
                parties = dict.fromkeys(p for each in reversed(waiting) for p in each.parties)
                latest_at = max(turn.at for turn in turns)
                is_ours = kind is LoopKind.NEEDS_REPLY
                found.append(Finding(kind, turns, list(parties), is_ours, latest_at))
        for each in self._promised:
            is_ours, latest_at = each.turn.voice is Voice.OURS, self._latest_at or each.turn.at
            made = (LoopKind.COMMITMENT, [each.turn], each.parties)
            found.append(Finding(*made, is_ours, latest_at, each.promise))
        return found

    def _is_invited(self, turn: Turn, others: Sequence[str]) -> bool:
        through_our_list = turn.voice is Voice.LIST and self._invited & sides_of(others)
        return bool(through_our_list) or side_of(turn.sender) in self._invited

    def _take_ours(self, turn: Turn, others: Sequence[str]) -> None:
        reached, asked = sides_of(others), self._unanswered[LoopKind.NEEDS_REPLY]
        askers = (address for each in asked for address in (each.turn.sender, *each.turn.reply_to))
        if turn.has(Trait.FORWARD):
            # Passing a mail on to the asker's colleague does not answer the asker.
            is_answer = not set(others).isdisjoint(askers)
        else:
            # With no recipient in sight, they are all in Bcc.
            is_answer = not others or not reached.isdisjoint(map(side_of, askers))
        if is_answer:
            self._answer(LoopKind.NEEDS_REPLY, turn)
        self._keep_promises(turn, reached)
        addressed = [each for each in turn.to if each in others] or others
        if turn.has(Trait.ASKS):
            self._open(LoopKind.WAITING, turn, addressed)
        self._open(LoopKind.COMMITMENT, turn, addressed)

    def _take_theirs(self, turn: Turn, is_invited: bool) -> None:
        if is_invited:
            self._answer(LoopKind.WAITING, turn)
        self._keep_promises(turn, {side_of(turn.sender)})
        if turn.voice is Voice.LIST or not any(map(self._people.is_own, turn.to)):
            return
        if turn.has(Trait.ASKS) or not turn.has(Trait.FORWARD):
            self._open(LoopKind.NEEDS_REPLY, turn, [turn.sender])
        self._open(LoopKind.COMMITMENT, turn, [turn.sender])

    def _answer(self, kind: LoopKind, turn: Turn) -> None:
        self.answered_at |= {(kind, each.turn.ref): turn.at for each in self._unanswered[kind]}
        self._unanswered[kind].clear()

    def _keep_promises(self, turn: Turn, sides: set[str]) -> None:
        """The next word from whoever promised closes it, unless it only asks or puts off."""
        is_interim = turn.has(Trait.ASKS) or turn.promises
        if turn.has(Trait.PUTS_OFF) or (is_interim and not turn.has(Trait.DELIVERS)):
            return
        self._promised = [
            each
            for each in self._promised
            if (each.turn.voice is Voice.OURS) != (turn.voice is Voice.OURS)
            or sides.isdisjoint(map(side_of, each.parties))
        ]

    def _open(self, kind: LoopKind, turn: Turn, parties: Sequence[str]) -> None:
        if turn.is_history or (kind is LoopKind.COMMITMENT and not turn.promises):
            return
        # A mute spares what was on the list already.
        shows_at = max(turn.stored_at, turn.at + self._rules.thresholds.get(kind, timedelta()))
        people = self._people
        parties = [
            each
            for each in parties
            if not (people.is_noise(each) or people.is_muted(each, self._ref, shows_at))
        ]
        if not parties:
            return
        if kind is LoopKind.COMMITMENT:
            self._promised += (_Open(turn, parties, promise) for promise in turn.promises)
        elif not any(each.kind is kind and each.covers(turn) for each in self._settled):
            self._unanswered[kind].append(_Open(turn, parties))
