"""A thread as the rules see it: each mail once, without its text, in the order of events."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from enum import Enum, IntFlag, auto

# Mail that was older than this when first stored is history, and opens nothing.
MAX_AGE = timedelta(days=30)
_CLOCK_SLACK = timedelta(hours=1)


class Trait(IntFlag):
    """What a mail's words do. The numbers are stored."""

    ASKS = 1
    ONLY_THANKS = 2
    CALENDAR = 4
    FORWARD = 8
    DELIVERS = 16
    PUTS_OFF = 32


class Voice(Enum):
    OURS = auto()
    THEIRS = auto()
    # Through a mailing list: it can answer us, but is owed no answer.
    LIST = auto()
    # Machines, digests, and mail that only claims to be ours.
    NOBODY = auto()


@dataclass(frozen=True, slots=True)
class Promise:
    # The quote's start, end and checksum in the safe read of the mail's new text.
    place: str
    due: date | None


@dataclass(slots=True)
class Turn:
    identity: str
    ref: str
    voice: Voice
    # By the server's clock or ours, never by the Date header.
    at: datetime
    stored_at: datetime
    # Addresses are in lower case.
    sender: str
    reply_to: tuple[str, ...] = ()
    to: tuple[str, ...] = ()
    cc: tuple[str, ...] = ()
    message_id: str | None = None
    parent_id: str | None = None
    traits: int = 0
    promises: tuple[Promise, ...] = ()

    @property
    def is_history(self) -> bool:
        return self.stored_at - self.at > MAX_AGE

    def has(self, trait: Trait) -> bool:
        return bool(self.traits & trait.value)


def in_order(turns: Iterable[Turn]) -> list[Turn]:
    """By time, but an answer comes after its parent, since two servers' clocks differ."""
    by_time = sorted(turns, key=lambda turn: (turn.at, turn.identity))
    first_with_id = {turn.message_id: turn for turn in reversed(by_time) if turn.message_id}
    ordered: list[Turn] = []
    placed: set[str] = set()
    early: dict[str, list[Turn]] = {}

    def place(first: Turn) -> None:
        stack = [first]
        while stack:
            if (turn := stack.pop()).identity not in placed:
                placed.add(turn.identity)
                ordered.append(turn)
                stack += reversed(early.pop(turn.identity, ()))

    for turn in by_time:
        parent = first_with_id.get(turn.parent_id or "")
        # Anyone can send a mail under an id that we answered long ago.
        if parent and parent.identity not in placed and parent.at - turn.at <= _CLOCK_SLACK:
            early.setdefault(parent.identity, []).append(turn)
        else:
            place(turn)
    # Those that name each other, or themselves.
    if len(ordered) < len(by_time):
        circular = {turn.identity for turn in by_time} - placed
        return in_order(
            replace(turn, parent_id=None) if turn.identity in circular else turn for turn in by_time
        )
    return ordered
