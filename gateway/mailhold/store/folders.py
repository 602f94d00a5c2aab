"""Where each account's sync stands: its baseline, its folders' cursors, and what lies where."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Table, case, delete, func, insert, select, update

from mailhold import clock
from mailhold.store.database import Tx
from mailhold.store.tables import accounts, folders, locations, unfetched
from mailhold.tasks import backoff


@dataclass(frozen=True, slots=True)
class Position:
    account: str
    name: str
    uidvalidity: int
    # Every UID up to this one has been stored, or left to the history pass.
    cursor: int
    # Mail from this UID on came while we knew the folder.
    first_new_uid: int
    # The history pass works downwards and has done everything from this UID up.
    history_below: int
    # If so, mail below `first_new_uid` may be new too, and only its date can tell.
    was_relisted: bool


def meet(tx: Tx, account: str, address: str, login: str, inbox: Position) -> datetime:
    """Set the account's baseline if this is first contact, and return it."""
    this = accounts.c.name == account
    known = tx.execute(select(accounts).where(this)).first()
    if known is not None and known.address == address:
        if known.login != login:
            # The same mailbox on another server, whose UIDs mean nothing even if they look valid.
            tx.execute(update(accounts).where(this).values(login=login))
            tx.execute(update(folders).where(folders.c.account == account).values(uidvalidity=-1))
        baseline: datetime = known.baseline_at
        return baseline
    # IMAP dates have no fractions, and a mail of this very second must not look older.
    baseline = clock.now().replace(microsecond=0)
    tx.execute(delete(accounts).where(this))
    for table in (folders, locations, unfetched):
        tx.execute(delete(table).where(table.c.account == account))
    row = {"name": account, "address": address, "login": login, "baseline_at": baseline}
    tx.execute(insert(accounts), row)
    tx.execute(insert(folders), asdict(inbox))
    return baseline


def position(tx: Tx, account: str, folder: str) -> Position | None:
    row = tx.execute(select(folders).where(_is(account, folder))).first()
    return None if row is None else Position(*row)


def restart(tx: Tx, start: Position, replacing: Position | None) -> Position:
    """Begin a folder afresh, unless another process has just done so."""
    current = position(tx, start.account, start.name)
    if current is not None and current != replacing and current.uidvalidity == start.uidvalidity:
        return current
    for table in (locations, unfetched):
        tx.execute(delete(table).where(_in(table, start)))
    tx.execute(delete(folders).where(_is(start.account, start.name)))
    tx.execute(insert(folders), asdict(start))
    return start


def is_valid(tx: Tx, folder: Position) -> bool:
    current = position(tx, folder.account, folder.name)
    return current is not None and current.uidvalidity == folder.uidvalidity


def advance(tx: Tx, folder: Position) -> None:
    """Move the cursors on. They never move back, whichever process writes last."""
    cursor, below = folders.c.cursor, folders.c.history_below
    tx.execute(
        update(folders)
        .where(_is(folder.account, folder.name))
        .values(
            cursor=case((cursor < folder.cursor, folder.cursor), else_=cursor),
            history_below=case((below > folder.history_below, folder.history_below), else_=below),
        )
    )


def locate(tx: Tx, folder: Position, refs_by_uid: Mapping[int, str]) -> None:
    forget(tx, folder, refs_by_uid)
    if refs_by_uid:
        place = {"account": folder.account, "folder": folder.name}
        rows = [{**place, "uid": uid, "ref": ref} for uid, ref in refs_by_uid.items()]
        tx.execute(insert(locations), rows)


def forget(tx: Tx, folder: Position, uids: Collection[int]) -> None:
    for table in (locations, unfetched) if uids else ():
        tx.execute(delete(table).where(_in(table, folder), table.c.uid.in_(uids)))


def located_uids(tx: Tx, folder: Position) -> set[int]:
    return set(tx.scalars(select(locations.c.uid).where(_in(locations, folder))))


def postpone(tx: Tx, folder: Position, uids: Collection[int]) -> None:
    """Note mail that the server lists but does not hand over, to ask for it again later."""
    for uid in uids:
        this = (_in(unfetched, folder), unfetched.c.uid == uid)
        failures = (tx.scalar(select(unfetched.c.failures).where(*this)) or 0) + 1
        tx.execute(delete(unfetched).where(*this))
        row = {"account": folder.account, "folder": folder.name, "uid": uid, "failures": failures}
        tx.execute(insert(unfetched), {**row, "due_at": clock.after(backoff(failures, 3600))})


def due_unfetched(tx: Tx, folder: Position) -> list[int]:
    due = select(unfetched.c.uid).where(_in(unfetched, folder), unfetched.c.due_at <= clock.now())
    return list(tx.scalars(due.order_by(unfetched.c.uid)))


def count_unfetched(tx: Tx, account: str) -> int:
    return tx.scalar(select(func.count()).where(unfetched.c.account == account)) or 0


def _is(account: str, folder: str) -> ColumnElement[bool]:
    return (folders.c.account == account) & (folders.c.name == folder)


def _in(table: Table, folder: Position) -> ColumnElement[bool]:
    return (table.c.account == folder.account) & (table.c.folder == folder.name)
