"""The inbox as triage sees it: what is unhandled, and what became of the rest."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, exists, func, select

from mailhold.store.database import Tx
from mailhold.store.folders import Role
from mailhold.store.locations import Flags
from mailhold.store.tables import events, folders, locations, messages, moves, unfetched
from mailhold.store.triage import ledger
from mailhold.store.triage.ledger import Entry, State
from mailhold.store.triage.tables import entries
from mailhold.triage.values import Action

_INBOX = "INBOX"
_REMOVALS = (Action.ARCHIVE, Action.QUARANTINE)


def unhandled(tx: Tx, account: str, again: Collection[State], most: int) -> dict[str, int]:
    """By ref, the UID of mail with no entry, or one in a state of `again`. Last come is first."""
    uid = func.max(locations.c.uid)
    query = (
        select(messages.c.ref, uid)
        .select_from(locations.join(messages).outerjoin(entries, entries.c.ref == messages.c.ref))
        .where(locations.c.account == account, locations.c.folder == _INBOX)
        .where(entries.c.state.is_(None) | entries.c.state.in_(again))
        .group_by(messages.c.ref)
    )
    return dict(tx.execute(query.order_by(uid.desc()).limit(most)).all())


def count_withheld(tx: Tx, account: str) -> int:
    here = (unfetched.c.account == account, unfetched.c.folder == _INBOX)
    return tx.scalar(select(func.count()).where(*here)) or 0


def came_back(tx: Tx, account: str) -> list[Entry]:
    """Mail that triage moved away, and that is in the inbox."""
    in_inbox = select(locations.c.position).where(
        locations.c.account == account, locations.c.folder == _INBOX
    )
    return ledger.matching(tx, *_done(account, *_REMOVALS), messages.c.position.in_(in_inbox))


def flagged(tx: Tx, account: str, *, still: bool) -> list[Entry]:
    """Inbox mail that triage flagged, and that still has its flag, or has lost it."""
    has_flag = locations.c.flags.bitwise_and(Flags.FLAGGED.value) != 0
    is_so = _in_inbox(has_flag) if still else _in_inbox() & ~_in_inbox(has_flag)
    return ledger.matching(tx, *_done(account, Action.FLAG), ~entries.c.was_flagged, is_so)


def archived_unread(tx: Tx, account: str, since: datetime) -> list[Entry]:
    """Mail that triage kept, and that the owner then archived without opening it."""
    archives = select(folders.c.name).where(
        folders.c.account == account, folders.c.role == Role.ARCHIVE
    )
    is_unread = locations.c.flags.bitwise_and(Flags.UNREAD.value) != 0
    return ledger.matching(
        tx,
        *_done(account, Action.KEEP),
        entries.c.decided_at >= since,
        _located(locations.c.folder.in_(archives), is_unread),
        ~_in_inbox(),
        ~exists().where(moves.c.ref == entries.c.ref),
    )


def settled(tx: Tx, refs: Collection[str], arrival: int, since: datetime) -> set[str]:
    """Those that triage has dealt with, but for arrivals after both `arrival` and `since`."""
    is_news = exists().where(
        events.c.ref == entries.c.ref, events.c.id > arrival, events.c.created_at >= since
    )
    done = select(entries.c.ref).where(entries.c.ref.in_(refs), entries.c.state == State.DONE)
    return set(tx.scalars(done.where(~is_news)))


def _done(account: str, *actions: Action) -> list[ColumnElement[bool]]:
    is_done = entries.c.state == State.DONE
    return [entries.c.account == account, is_done, entries.c.action.in_(actions)]


def _in_inbox(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return _located(locations.c.folder == _INBOX, *conditions)


def _located(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(locations.c.position == messages.c.position, *conditions)
