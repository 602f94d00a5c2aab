"""All that bears on one project, person or domain."""

from dataclasses import dataclass

from mailhold.config import Settings
from mailhold.store import Tx


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A model's guess at a thread's project. It files nothing."""

    thread_ref: str
    ref: str
    subject: str
    project: str


def suggestions(tx: Tx, settings: Settings) -> list[Suggestion]:
    return []
