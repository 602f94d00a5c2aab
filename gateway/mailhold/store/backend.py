"""What the store needs of a database. All of it blocks."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol, TypeAlias, TypeVar

from sqlalchemy import Connection

Tx: TypeAlias = Connection
T = TypeVar("T")

BUSY_SECONDS = 20


class Backend(Protocol):
    def prepare(self, keeps_old_format: bool) -> None:
        """Create the store, or bring it to the current format."""

    def reading(self) -> AbstractContextManager[Tx]:
        """A transaction that sees the store as it was at one moment."""

    def write(self, change: Callable[[Tx], T]) -> tuple[T, bool]:
        """Writes take turns, over all processes. Also says whether anything changed."""

    def watch(self, announce: Callable[[], None], stop: threading.Event) -> None:
        """Announce other processes' changes until stopped, and any that may have been missed."""

    def is_served(self) -> bool:
        """Whether `mailhold run` is running on this store."""

    def close(self) -> None: ...


def is_postgres(tx: Tx) -> bool:
    return tx.dialect.name == "postgresql"
