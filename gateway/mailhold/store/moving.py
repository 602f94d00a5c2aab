"""Moves a SQLite store to PostgreSQL. At no moment can both be written to.

The file is retired before the copy commits. A crash between the two leaves neither in use, and
moving again finishes the job.
"""

import contextlib
import secrets
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import DatabaseError

from mailhold.config.store_url import DatabaseUrl
from mailhold.errors import Refused, StoreError
from mailhold.store import checkup, copying, facts, locks, processes, replacing, snapshots
from mailhold.store.backend import Tx
from mailhold.store.copying import Contents, Progress
from mailhold.store.database import Store
from mailhold.store.sqlite import retirement
from mailhold.store.sqlite.retirement import Retirement

_SCOPE, _NAME = "copy", "id"


def move(file: Path, url: DatabaseUrl, report: Progress) -> Contents:
    with _to_ourselves(file) as source, contextlib.closing(Store(url)) as target:
        retired = retirement.of(source)
        if retired is None or target.read_now(facts.get, _SCOPE, _NAME) != retired.copy_id:
            if retired and (retired.is_complete or retired.target != str(url)):
                raise Refused(retired.advice)
            retired = Retirement(secrets.token_hex(8), str(url), is_complete=False)
            copied = target.write_now(_fill, source, retired, report)
        else:
            copied = target.read_now(copying.contents)
        _commit(source, replace(retired, is_complete=True))
        return copied


def _fill(target: Tx, source: Tx, retired: Retirement, report: Progress) -> Contents:
    if not copying.is_blank(target) or processes.present(target):
        raise Refused(
            f"{retired.target} is in use, or holds a store already. Nothing was changed. Name a "
            "new database, and start mailhold on it only after the copy."
        )
    copied = copying.copy(source, target, report)
    facts.put(target, _SCOPE, {_NAME: retired.copy_id})
    _commit(source, retired)
    return copied


def _commit(source: Tx, retired: Retirement) -> None:
    try:
        retirement.record(source, retired)
        source.commit()
    except DatabaseError as error:
        raise _unusable(error.orig) from None


@contextlib.contextmanager
def _to_ourselves(file: Path) -> Iterator[Tx]:
    """SQLite keeps every other program out, across commits, until the block ends."""
    if not (file.is_file() and file.stat().st_size):
        raise Refused(f"There is no store at {file}. Check --home, or name it with --from.")
    with contextlib.ExitStack() as stack:
        lock = locks.beside(file, locks.SERVICE)
        if not lock.acquire(1):
            raise Refused(f"mailhold is running on {file}. Stop it first. Nothing was changed.")
        stack.callback(lock.release)
        replacing.require_unused(file)
        if snapshots.is_backup(file):
            raise Refused(
                f"{file} is a backup, whose drafts may have left since. Use `mailhold restore`, "
                "which works on PostgreSQL too."
            )
        with contextlib.closing(Store(file)) as upgraded:
            if damage := upgraded.read_now(checkup.damage):
                raise StoreError(f"{file} is damaged ({damage}). Restore a backup first.")
        try:
            database = stack.enter_context(contextlib.closing(sqlite3.connect(file)))
            database.executescript(
                "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA locking_mode=EXCLUSIVE; "
                "BEGIN EXCLUSIVE; COMMIT"
            )
            engine = create_engine("sqlite://", creator=lambda: database, poolclass=NullPool)
            yield stack.enter_context(engine.connect())
        except sqlite3.Error as error:
            raise _unusable(error) from None


def _unusable(cause: BaseException | None) -> StoreError:
    return StoreError(
        f"The SQLite store cannot be used: {cause}. Check the disk's free space and that nothing "
        "else has the file open, and run the same command again."
    )
