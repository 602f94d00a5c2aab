"""What a search asks of a mail, as a tree that each kind of store compiles for itself."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import TypeAlias

from mailhold.message.terms import Field


@dataclass(frozen=True, slots=True)
class Phrase:
    """Terms that follow each other in one of the fields, or in any if none is named."""

    terms: tuple[str, ...]
    fields: tuple[Field, ...] = ()
    # Whether the last term may go on.
    is_prefix: bool = False


@dataclass(frozen=True, slots=True)
class Tagged:
    """One of the mail's `terms.tags_of`."""

    tag: str


@dataclass(frozen=True, slots=True)
class Since:
    moment: datetime


class Mark(Enum):
    """What can change after a mail is stored."""

    UNREAD = auto()
    FLAGGED = auto()
    SENT = auto()
    INBOX = auto()


@dataclass(frozen=True, slots=True)
class Not:
    part: "Criterion"


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Criterion", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Criterion", ...]


Criterion: TypeAlias = Phrase | Tagged | Since | Mark | Not | AllOf | AnyOf

EVERYTHING = AllOf(())
NOTHING = Not(EVERYTHING)


def all_of(*parts: Criterion) -> Criterion:
    flat = dict.fromkeys(p for part in parts for p in _parts(part, AllOf))
    return next(iter(flat)) if len(flat) == 1 else AllOf(tuple(flat))


def any_of(*parts: Criterion) -> Criterion:
    flat = dict.fromkeys(p for part in parts for p in _parts(part, AnyOf))
    if not flat:
        return NOTHING
    return next(iter(flat)) if len(flat) == 1 else AnyOf(tuple(flat))


def negated(part: Criterion) -> Criterion:
    return part.part if isinstance(part, Not) else Not(part)


def _parts(part: Criterion, kind: type[AllOf] | type[AnyOf]) -> tuple[Criterion, ...]:
    return part.parts if isinstance(part, kind) else (part,)
