"""A dossier as it is handed out. Its texts come through the safe read, and still need escaping."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from mailhold.followups.agenda import Agenda, Entry


@dataclass(frozen=True, slots=True)
class Person:
    address: str
    name: str
    # In how many of the dossier's recent threads.
    threads: int
    last_at: datetime


@dataclass(frozen=True, slots=True)
class Thread:
    thread_ref: str
    # The rest is of its latest mail, but for `mails`.
    ref: str
    account: str
    subject: str
    sender: str
    date: datetime
    snippet: str
    mails: int


@dataclass(frozen=True, slots=True)
class Dossier:
    kind: Literal["project", "person", "domain"]
    # A project's name, an address, or `@domain`.
    name: str
    people: list[Person]
    agenda: Agenda
    # Newest first.
    threads: list[Thread]
    has_more: bool

    def as_json(self) -> dict[str, Any]:
        agenda = self.agenda
        shown = {
            "kind": self.kind,
            "name": self.name,
            "freshness": asdict(agenda.freshness),
            "people": self.people,
            "owed": [*map(_entry, agenda.owed)],
            "awaited": [*map(_entry, agenda.awaited)],
            "drafted": [*map(_entry, agenda.drafted)],
            "threads": self.threads,
            "has_more": self.has_more,
        }
        return dict(to_jsonable_python(shown))


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A model's guess at a thread's project. It files nothing."""

    thread_ref: str
    ref: str
    subject: str
    project: str
    suggested_at: datetime


def _entry(entry: Entry) -> dict[str, Any]:
    brief = ("id", "state", "to", "subject", "created_at")
    return {
        "thread_ref": entry.thread_ref,
        "obligations": entry.obligations,
        "loops": entry.loops,
        "drafts": [{name: getattr(draft, name) for name in brief} for draft in entry.drafts],
    }
