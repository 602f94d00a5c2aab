"""Opens the store, and runs each query function in one transaction off the event loop."""

import asyncio
import json
import os
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeAlias, TypeVar

from sqlalchemy import URL, Connection, create_engine
from sqlalchemy.exc import DatabaseError, IntegrityError

from mailhold.errors import MailholdError, StoreError
from mailhold.store import locks, schema, snapshots
from mailhold.store.changes import Changes
from mailhold.store.locks import Lock
from mailhold.store.sharing import SharedWrites

Tx: TypeAlias = Connection
P = ParamSpec("P")
T = TypeVar("T")

BUSY_SECONDS = 20
QUIET_SECONDS = 0.2
LONGEST_COURTESY = 2


class Store:
    def __init__(self, path: Path, *, keeps_old_format: bool = True) -> None:
        """Open the store at `path`, creating it, or backing it up and upgrading it, as needed."""
        self.path = path
        self._busy_until = 0.0
        self.changes = Changes(partial(_connect, path))
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            creator=partial(_connect, path),
            hide_parameters=True,
            json_serializer=partial(json.dumps, separators=(",", ":")),
        )
        # One writer, so that this process's writes queue in order instead of spinning on a lock.
        self._writer = ThreadPoolExecutor(1, "mailhold-write")
        self._shared = SharedWrites(partial(self._write, is_urgent=True))
        self._readers = ThreadPoolExecutor(3, "mailhold-read")
        self._dispose = weakref.finalize(self, self._engine.dispose)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                # Never opened if it exists: closing a file drops SQLite's locks on it.
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            snapshots.refuse_newer_with_log(path)
            if self.read_now(schema.format_of) != schema.CURRENT:
                self._upgrade(keeps_old_format)
        except StoreError:
            self.close()
            raise
        except OSError as error:
            raise StoreError(f"Cannot open the store {path}: {error.strerror}.") from None

    async def read(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        work = partial(self.read_now, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._readers, work)

    async def write(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """On return the change is on disk. If the caller is cancelled, it may be so too."""
        work = partial(self._write, lambda tx: change(tx, *args, **kwargs), is_urgent=True)
        return await asyncio.get_running_loop().run_in_executor(self._writer, work)

    async def write_together(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `write`, for a change that comes in floods. It may be rolled back and run again."""
        outcome: Future[T] = self._shared.add(lambda tx: change(tx, *args, **kwargs))
        self._writer.submit(self._shared.flush)
        return await asyncio.wrap_future(outcome)

    async def write_when_quiet(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For bulk work. It waits for a lull, since one write brings the next: approve, send."""
        give_up_at = time.monotonic() + LONGEST_COURTESY
        while (now := time.monotonic()) < min(self._busy_until, give_up_at):
            await asyncio.sleep(self._busy_until - now)
        work = partial(self._write, lambda tx: change(tx, *args, **kwargs), is_urgent=False)
        return await asyncio.get_running_loop().run_in_executor(self._writer, work)

    def read_now(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self._connection() as tx:
            _driver(tx).execute("BEGIN")
            return query(tx, *args, **kwargs)

    def write_now(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return self._write(lambda tx: change(tx, *args, **kwargs), is_urgent=True)

    def _write(self, change: Callable[[Tx], T], *, is_urgent: bool) -> T:
        with self._connection() as tx:
            driver = _driver(tx)
            driver.execute("BEGIN IMMEDIATE")
            before = driver.total_changes
            result = change(tx)
            driver.commit()
            if driver.total_changes != before:
                if is_urgent:
                    self._busy_until = time.monotonic() + QUIET_SECONDS
                self.changes.announce()
            return result

    def lock(self, name: str) -> Lock:
        return locks.beside(self.path, name)

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self._dispose()

    def _upgrade(self, keeps_old_format: bool) -> None:
        with self.lock("upgrade").held(BUSY_SECONDS):
            if (old := self.read_now(schema.format_of)) == schema.CURRENT:
                return
            if old and keeps_old_format:
                self._back_up(old)
            with self._connection() as tx:
                _driver(tx).execute("PRAGMA journal_mode=WAL")
            self.write_now(schema.upgrade)

    def _back_up(self, old_format: str) -> None:
        if self.lock(locks.SERVICE).is_taken():
            raise StoreError(
                "The store needs an upgrade, but an older mailhold is running on it. Restart that."
            )
        try:
            snapshots.take(self.path, self.path.with_name(f"{self.path.name}.format-{old_format}"))
        except MailholdError as error:
            raise StoreError(
                f"The store needs an upgrade, which starts with a backup, and is unchanged. {error}"
            ) from None

    @contextmanager
    def _connection(self) -> Iterator[Tx]:
        try:
            with self._engine.connect() as tx:
                yield tx
        except IntegrityError:
            raise
        except (DatabaseError, sqlite3.DatabaseError) as error:
            cause = error.orig if isinstance(error, DatabaseError) else error
            raise StoreError(
                f"The store {self.path} cannot be used: {cause}. "
                "Check the disk's free space and the file's owner and permissions."
            ) from None


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    # FULL: a power cut must not roll back "this mail is on its way".
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA fullfsync=ON")
    connection.execute("PRAGMA foreign_keys=ON")
    # Text that retention removes must not linger in free pages.
    connection.execute("PRAGMA secure_delete=ON")
    connection.execute(f"PRAGMA journal_size_limit={16 * 2**20}")
    return connection


def _driver(tx: Tx) -> sqlite3.Connection:
    driver = tx.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver
