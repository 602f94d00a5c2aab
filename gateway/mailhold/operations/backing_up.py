"""Writes a backup, which is the same kind of file whichever database the store is in."""

import contextlib
from pathlib import Path

from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.store import Store, copying, snapshots
from mailhold.store.postgres import backups


def back_up(settings: Settings, file: Path) -> None:
    """An empty store is taken for a mistake, since it would replace an older backup."""
    where = settings.store
    missing = Refused(f"There is no store at {where}. Check --home and store.url.")
    if isinstance(where, Path):
        if not (where.exists() and where.stat().st_size):
            raise missing
        snapshots.take(where, file)
        return
    with contextlib.closing(Store(where)) as store:
        if store.read_now(copying.is_blank):
            raise missing
        store.read_now(backups.take, file)
