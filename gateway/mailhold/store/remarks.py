"""Requests for changes and rejections as events: which still hold, and how a request ends."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import bindparam, select, update

from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.store import drafts as stored
from mailhold.store.backend import Tx
from mailhold.store.tables import drafts, events

_NO_CHANGES = "The agent did not make the changes that were asked for."


class RemarkKind(StrEnum):
    CHANGES = "changes"
    REJECTION = "rejection"


@dataclass(frozen=True, slots=True)
class Remark:
    kind: RemarkKind
    draft: Draft
    comment: str | None

    @property
    def asks_for_changes(self) -> bool:
        return self.kind is RemarkKind.CHANGES


ITS_DRAFT = drafts.c.id == events.c.draft_id
# A draft that has come back for review has left behind what was said of it before.
_OF_THIS_REVIEW = events.c.created_at >= drafts.c.held_at
_IS_ASKED_ABOUT = (drafts.c.state == State.HELD) & drafts.c.comment.is_not(None)
_IS_OPEN = (
    (events.c.kind == RemarkKind.CHANGES) & ~events.c.dismissed & _OF_THIS_REVIEW & _IS_ASKED_ABOUT
)
STILL_HOLDS = _IS_OPEN | (
    (events.c.kind == RemarkKind.REJECTION) & _OF_THIS_REVIEW & (drafts.c.state == State.REJECTED)
)
_OPEN = (
    select(events.c.id, events.c.draft_id, events.c.comment)
    .join_from(events, drafts, ITS_DRAFT)
    .where(_IS_OPEN)
)
# Every acknowledgement and every reply asks one of these.
_OPEN_AMONG = _OPEN.where(events.c.id.in_(bindparam("ids", expanding=True)))
_COMMENTED_ANSWERS = select(drafts.c.id).where(
    drafts.c.parent_ref == bindparam("ref"), drafts.c.comment.is_not(None)
)


def is_open(tx: Tx, event_id: int) -> bool:
    return tx.scalar(_OPEN_AMONG, {"ids": [event_id]}) is not None


def open_comment(tx: Tx, draft: Draft) -> str | None:
    row = tx.execute(_OPEN.where(events.c.draft_id == draft.id)).first()
    return row.comment if row else None


def open_ids(tx: Tx, agent: str, accounts: Collection[str] | None = None) -> list[int]:
    """The events of the requests that wait for this agent."""
    query = _OPEN.where(drafts.c.agent == agent)
    if accounts is not None:
        query = query.where(drafts.c.account.in_(accounts))
    return sorted(tx.scalars(query))


def answers_asked_about(tx: Tx, parent_ref: str) -> list[Draft]:
    ids = tx.scalars(_COMMENTED_ANSWERS, {"ref": parent_ref}).all()
    return [d for d in stored.among(tx, ids) if d.state is State.HELD] if ids else []


def close(tx: Tx, draft: Draft) -> None:
    tx.execute(update(events).where(events.c.draft_id == draft.id).values(dismissed=True))


def decline(tx: Tx, draft: Draft, why: str, note: str | None = None) -> Draft:
    """Ends the request, and tells the reviewer. `why` is in our words, `note` in the agent's."""
    close(tx, draft)
    reason = " ".join(filter(None, [reason_to_hold(draft), _NO_CHANGES, why]))
    return stored.note(
        tx,
        draft,
        "no-changes",
        f"agent:{draft.agent}",
        comment=None,
        commented_by=None,
        reason=reason,
        note=note or draft.note,
    )


def decline_open(tx: Tx, event_ids: Collection[int], why: str, note: str | None = None) -> None:
    if event_ids:
        for row in sorted(tx.execute(_OPEN_AMONG, {"ids": list(event_ids)})):
            decline(tx, stored.get(tx, row.draft_id), why, note)


def reason_to_hold(draft: Draft) -> str | None:
    """Its `reason`, without what `decline` added."""
    return (draft.reason or "").partition(_NO_CHANGES)[0].strip() or None
