"""A PostgreSQL store's backup is the same file as a SQLite store's, so either can restore it."""

import contextlib
from pathlib import Path

from mailhold.errors import Refused
from mailhold.store import copying, processes, snapshots
from mailhold.store.backend import Tx
from mailhold.store.database import Store


def take(tx: Tx, target: Path) -> None:
    with snapshots.writing(target, "the database") as new, contextlib.closing(Store(new)) as copy:
        copy.write_now(lambda into: copying.copy(tx, into))


def require_unused(tx: Tx) -> None:
    for process in processes.listing(tx):
        if process.is_present:
            raise Refused(
                f"Process {process.label} is running. Stop every process on this database first. "
                "Nothing was changed."
            )
        if process.carries:
            raise Refused(
                f"Process {process.label} fell silent with mail in hand, and may yet send it. "
                f"Make sure that it is dead, then run `mailhold processes confirm-dead "
                f"{process.id}`. Nothing was changed."
            )
