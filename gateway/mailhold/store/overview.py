"""How the sync of many accounts stands, in a few statements however many they are."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import select

from mailhold import clock
from mailhold.store import folders, health
from mailhold.store.backend import Tx
from mailhold.store.folders import Folder
from mailhold.store.tables import unfetched


@dataclass(frozen=True, slots=True)
class Overview:
    folders: dict[str, Folder]
    # Mail that the server withheld is due to be asked for again.
    has_retries: bool
    # What `status` says of the account, if it is up.
    up_as: str | None
    is_synced_at_old: bool


def of_accounts(tx: Tx, names: Collection[str]) -> dict[str, Overview]:
    known = folders.of_accounts(tx, names)
    due = select(unfetched.c.account).where(unfetched.c.due_at <= clock.now()).distinct()
    retrying = set(tx.scalars(due))
    up, old = health.accounts_up(tx, names), folders.with_old_synced_at(tx, names)
    return {
        name: Overview(known[name], name in retrying, up.get(name), name in old) for name in names
    }
