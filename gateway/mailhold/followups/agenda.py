"""One list of what is open, in which each thread shows once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mailhold.config import Settings
from mailhold.followups import loops, obligations
from mailhold.followups.items import Freshness, Loop, Obligation
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.store import Tx, drafts

MOST_DRAFTS = 200
UNSENT = (State.HELD, State.APPROVED, State.UNKNOWN)


@dataclass(slots=True)
class Entry:
    """All that is open in one thread."""

    thread_ref: str
    obligations: list[Obligation] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)

    @property
    def is_ours(self) -> bool:
        return bool(self.obligations) or any(loop.is_ours for loop in self.loops)


@dataclass(frozen=True, slots=True)
class Agenda:
    freshness: Freshness
    # By rank, and then what no model has ranked, oldest first.
    owed: list[Entry]
    awaited: list[Entry]
    # Threads in which nothing is open but a draft.
    drafted: list[Entry]


def freshness(tx: Tx, settings: Settings) -> Freshness:
    """Of the mail, and of the obligations that are made of it and of Slack."""
    of_mail = loops.freshness(tx, settings)
    return Freshness((*of_mail.problems, *obligations.gaps(tx, settings)), of_mail.is_unusable)


def read_agenda(tx: Tx, settings: Settings) -> Agenda:
    return agenda_of(
        freshness(tx, settings),
        obligations.open_obligations(tx),
        loops.open_loops(tx, settings),
        drafts.listing(tx, UNSENT, limit=MOST_DRAFTS),
    )


def agenda_of(
    known: Freshness,
    ranked: Iterable[Obligation],
    found: Iterable[Loop],
    waiting: Iterable[Draft],
) -> Agenda:
    entries: dict[str, Entry] = {}

    def entry(thread_ref: str) -> Entry:
        return entries.setdefault(thread_ref, Entry(thread_ref))

    for obligation in ranked:
        entry(obligation.thread_ref).obligations.append(obligation)
    for loop in found:
        entry(loop.thread_ref).loops.append(loop)
    for draft in waiting:
        entry(draft.thread_ref).drafts.append(draft)
    theirs = [each for each in entries.values() if not each.is_ours]
    return Agenda(
        known,
        owed=[each for each in entries.values() if each.is_ours],
        awaited=[each for each in theirs if each.loops],
        drafted=[each for each in theirs if not each.loops],
    )
