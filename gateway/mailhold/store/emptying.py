"""Empties a sandbox's store. Nothing else may: the audit log goes too."""

import contextlib
import sqlite3
import tempfile
from pathlib import Path

from sqlalchemy import insert, select

from mailhold.store import tables
from mailhold.store.backend import BUSY_SECONDS, Tx
from mailhold.store.database import Store

_KEPT = (tables.agents, tables.consumers, tables.logins)


def empty(path: Path) -> None:
    """Only tokens and logins stay. It is done in place, since an adapter may have it open."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        blank = Path(folder, path.name)
        with contextlib.closing(Store(path)) as old, contextlib.closing(Store(blank)) as new:
            new.write_now(lambda target: old.read_now(_copy_kept, target))
        with (
            contextlib.closing(sqlite3.connect(blank)) as source,
            contextlib.closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as target,
        ):
            source.backup(target)


def _copy_kept(source: Tx, target: Tx) -> None:
    for table in _KEPT:
        for row in source.execute(select(table)).mappings():
            target.execute(insert(table), dict(row))
