"""Work that exactly one process should be doing."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

PREFIX = "duty/"


class Kind(StrEnum):
    """Each kind is spread evenly by itself."""

    ACCOUNT = "account"
    CHAT = "chat"
    JOB = "job"
    NOTIFIER = "notifier"
    CHORE = "chore"


@dataclass(frozen=True, slots=True)
class Duty:
    kind: Kind
    name: str
    # Runs until it is cancelled. It may start again, here or elsewhere, from what is stored.
    work: Callable[[], Awaitable[object]]

    @property
    def key(self) -> str:
        return key_of(self.kind, self.name)


def key_of(kind: Kind, name: str) -> str:
    return f"{PREFIX}{kind}/{name}"


def kind_and_name(key: str) -> tuple[str, str]:
    kind, _, name = key.removeprefix(PREFIX).partition("/")
    return kind, name
