"""A PostgreSQL store's backup is the same file as a SQLite store's, so either can restore it."""

import contextlib
from pathlib import Path

from sqlalchemy import delete, insert, select

from mailhold.errors import Refused
from mailhold.store import copying, processes, snapshots
from mailhold.store.backend import Tx
from mailhold.store.database import Store
from mailhold.store.tables import facts

# What a home keeps in files while its store is SQLite, where a restore does not touch it.
_HOME_FILES = (
    facts.c.scope.in_(["tokens", "token-stamps"]),
    facts.c.scope.in_(["pages", "page-digests"]),
    (facts.c.scope == "channel:matrix")
    & (facts.c.name.startswith("session/") | facts.c.name.startswith("keys/")),
)


def take(tx: Tx, target: Path) -> None:
    with snapshots.writing(target, "the database") as new, contextlib.closing(Store(new)) as copy:
        copy.write_now(lambda into: copying.copy(tx, into))


def keep_home_files(backup: Tx, replaced: Tx) -> None:
    """A backup's sign-ins and keys may be spent, and its rules and memory out of date."""
    for kind in _HOME_FILES:
        if newer := [row._asdict() for row in replaced.execute(select(facts).where(kind))]:
            backup.execute(delete(facts).where(kind))
            backup.execute(insert(facts), newer)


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
