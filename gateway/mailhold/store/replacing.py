"""Puts another file in the store's place, and first learns what it can from the old one."""

import contextlib
import itertools
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import NullPool, create_engine, select
from sqlalchemy.exc import DatabaseError

from mailhold import clock
from mailhold.errors import Refused
from mailhold.store import facts, restores, snapshots
from mailhold.store.backend import Tx
from mailhold.store.restores import Restore
from mailhold.store.sqlite import retirement
from mailhold.store.tables import agents, audit, drafts, idempotency_keys


@dataclass(frozen=True, slots=True)
class Replaced:
    """What the store that is being replaced still tells."""

    is_holding: bool
    # It is the backup's own future, and so knows all that has happened since.
    continues_backup: bool
    keys: frozenset[str]
    token_hashes: frozenset[str]
    # The ids of drafts that may have left.
    gone_out: frozenset[str]
    last_event_id: int
    restore: Restore | None


def require_unused(store: Path) -> None:
    """A program that has it open would go on working, and sending, from the old file."""
    if not store.exists():
        return
    with contextlib.closing(sqlite3.connect(store, timeout=1, isolation_level=None)) as database:
        try:
            database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise Refused(
                    f"Another program has {store} open, such as an agent with an EmailAdapter or "
                    "another mailhold command. Stop it first. Nothing was changed."
                ) from None


def read_replaced(store: Path, backup_head: tuple[int, str]) -> Replaced | None:
    """None if it is gone or cannot be read. It may be of any version, so it is not upgraded."""
    if not store.exists():
        return None
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(store), poolclass=NullPool)
    try:
        with engine.connect() as tx:
            return _read(tx, *backup_head)
    except (DatabaseError, sqlite3.Error, ValueError):
        return None


def swap(store: Path, prepared: Path) -> Path | None:
    """Returns where the old store is kept. There is a store at its path at every moment."""
    kept, log = free_name(store), snapshots.log_of(store)
    has_store = store.exists()
    if has_store:
        try:
            kept.hardlink_to(store)
        except OSError:
            # Some file systems have no links.
            store.rename(kept)
    # SQLite would play the old store's log into the new one.
    with contextlib.suppress(FileNotFoundError):
        log.rename(snapshots.log_of(kept))
    for end in ("-shm", "-journal"):
        store.with_name(store.name + end).unlink(missing_ok=True)
    snapshots.sync_folder(store.parent)
    prepared.replace(store)
    snapshots.sync_folder(store.parent)
    return kept if has_store else None


def _read(tx: Tx, seq: int, head: str) -> Replaced:
    keys = {restores.key_name(row.agent, row.key) for row in tx.execute(select(idempotency_keys))}
    states = tx.execute(select(*drafts.c["id", "state", "error"])).all()
    has_its_head = tx.scalar(select(audit.c.hash).where(audit.c.seq == seq)) == head
    return Replaced(
        is_holding=facts.is_holding(tx),
        continues_backup=has_its_head and retirement.of(tx) is None,
        keys=frozenset(keys | restores.forgotten_keys(tx)),
        token_hashes=frozenset(tx.scalars(select(agents.c.token_hash))),
        gone_out=frozenset(key for key, *known in states if restores.suggests_leaving(*known)),
        last_event_id=restores.last_event_id(tx),
        restore=restores.latest(tx),
    )


def free_name(store: Path) -> Path:
    name = f"{store.name}.replaced-{clock.now():%Y%m%d-%H%M%S}"
    ends = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(path for end in ends if not (path := store.with_name(name + end)).exists())
