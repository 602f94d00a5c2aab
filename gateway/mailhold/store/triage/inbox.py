"""The inbox as triage sees it: what is unhandled, and what became of the rest."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, exists, func, select

from mailhold.store.backend import Tx
from mailhold.store.folders import Role
from mailhold.store.locations import Flags
from mailhold.store.tables import events, folders, locations, messages, moves, unfetched
from mailhold.store.triage import ledger
from mailhold.store.triage.ledger import Entry, State
from mailhold.store.triage.tables import entries
from mailhold.triage.values import Action

_INBOX = "INBOX"


def unhandled(
    tx: Tx, account: str, again: Collection[State], also: Collection[str], most: int
) -> dict[str, int]:
    """By ref, the UID of mail with no entry, one in a state of `again`, or a ref in `also`.

    Last come is first.
    """
    uid = func.max(locations.c.uid)
    query = (
        select(messages.c.ref, uid)
        .select_from(locations.join(messages).outerjoin(entries, entries.c.ref == messages.c.ref))
        .where(locations.c.account == account, locations.c.folder == _INBOX)
        .where(entries.c.state.is_(None) | entries.c.state.in_(again) | entries.c.ref.in_(also))
        .group_by(messages.c.ref)
    )
    return dict(tx.execute(query.order_by(uid.desc()).limit(most)).all())


def untouched(tx: Tx, account: str) -> list[Entry]:
    """Decided mail that neither triage nor the owner has moved, and that triage has not flagged."""
    is_kept = (entries.c.state == State.DONE) & (entries.c.action == Action.KEEP)
    is_left = is_kept | (entries.c.state == State.ADVISED)
    has_stayed = _in_inbox((locations.c.uid == entries.c.uid) | _is_rebuilt(account))
    return ledger.matching(tx, entries.c.account == account, is_left, has_stayed)


def count_withheld(tx: Tx, account: str) -> int:
    here = (unfetched.c.account == account, unfetched.c.folder == _INBOX)
    return tx.scalar(select(func.count()).where(*here)) or 0


def came_back(tx: Tx, account: str) -> list[Entry]:
    """Mail that triage moved away, and that has a new place in the inbox."""
    is_ours = (entries.c.account == account, entries.c.state == State.DONE)
    was_removed = entries.c.action.in_((Action.ARCHIVE, Action.QUARANTINE))
    is_back = _in_inbox((locations.c.uid > entries.c.uid) | _is_rebuilt(account))
    return ledger.matching(tx, *is_ours, was_removed, is_back)


def needing_attention(tx: Tx, account: str) -> list[Entry]:
    """Inbox mail that triage flagged, or would have. The owner has not taken the flag off."""
    has_flag = _in_inbox(locations.c.flags.bitwise_and(Flags.FLAGGED.value) != 0)
    is_flagged = (entries.c.state == State.DONE) & has_flag
    is_meant = entries.c.state.in_((State.ADVISED, State.WAITING)) & _in_inbox()
    is_ours = (entries.c.account == account, entries.c.action == Action.FLAG)
    return ledger.matching(tx, *is_ours, is_flagged | is_meant)


def archived_unread(tx: Tx, account: str, since: datetime) -> list[Entry]:
    """Mail that triage kept, and that the owner then archived without opening it."""
    archives = select(folders.c.name).filter_by(account=account, role=Role.ARCHIVE)
    is_unread = locations.c.flags.bitwise_and(Flags.UNREAD.value) != 0
    return ledger.matching(
        tx,
        entries.c.account == account,
        entries.c.action == Action.KEEP,
        entries.c.decided_at >= since,
        _located(locations.c.folder.in_(archives), is_unread),
        ~_in_inbox(),
        ~exists().where(moves.c.ref == entries.c.ref),
    )


def owner_last_wrote(tx: Tx, thread_refs: Collection[str]) -> dict[str, datetime]:
    query = select(messages.c.thread_ref, func.max(messages.c.received_at)).where(
        messages.c.thread_ref.in_(thread_refs), messages.c.is_sent
    )
    return dict(tx.execute(query.group_by(messages.c.thread_ref)).all())


def arrived_after(tx: Tx, refs: Collection[str], arrival: int) -> set[str]:
    """Those that were offered to agents after the event with that id."""
    newer = (events.c.id > arrival, events.c.refusal.is_(None))
    return set(tx.scalars(select(events.c.ref).where(events.c.ref.in_(refs), *newer)))


def _is_rebuilt(account: str) -> ColumnElement[bool]:
    uidvalidity = select(folders.c.uidvalidity).filter_by(account=account, name=_INBOX)
    return entries.c.uidvalidity != uidvalidity.scalar_subquery()


def _in_inbox(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return _located(locations.c.folder == _INBOX, *conditions)


def _located(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(locations.c.position == messages.c.position, *conditions)
