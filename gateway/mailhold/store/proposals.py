"""What the gate asks before it adds a draft: is it a repeat, and is there room for it?"""

from datetime import timedelta

from sqlalchemy import ColumnElement, bindparam, func, insert, select

from mailhold import clock
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.store import drafts as stored
from mailhold.store import threads
from mailhold.store.backend import Tx
from mailhold.store.tables import drafts, idempotency_keys

# Mail that answers nothing may rightly be sent again later, such as a daily report.
REPEAT_WINDOW = timedelta(minutes=10)
_UNFINISHED = (State.HELD, State.APPROVED, State.SENDING, State.UNKNOWN)
# Every new draft asks these, and building a statement costs more than running it.
_ANY_WITH_FINGERPRINT = (
    select(drafts.c.seq).where(drafts.c.fingerprint == bindparam("fingerprint")).limit(1)
)
_COUNT_HELD = select(func.count()).where(
    drafts.c.agent == bindparam("agent"), drafts.c.state == State.HELD
)


def with_key(tx: Tx, agent: str, key: str) -> Draft | None:
    keys = idempotency_keys.c
    draft_id = tx.scalar(select(keys.draft_id).where(keys.agent == agent, keys.key == key))
    return None if draft_id is None else stored.get(tx, draft_id)


def remember_key(tx: Tx, agent: str, key: str, draft_id: str) -> None:
    tx.execute(insert(idempotency_keys), {"agent": agent, "key": key, "draft_id": draft_id})


def with_content(
    tx: Tx, agent: str, account: str, parent_ref: str | None, fingerprint: str, event_id: int | None
) -> Draft | None:
    if tx.scalar(_ANY_WITH_FINGERPRINT, {"fingerprint": fingerprint}) is None:
        return None
    same = [drafts.c.fingerprint == fingerprint, drafts.c.parent_ref == parent_ref]
    if parent_ref is None:
        recent = drafts.c.created_at > clock.now() - REPEAT_WINDOW
        still_counts = recent | drafts.c.state.in_(_UNFINISHED)
        if event_id is not None:
            still_counts |= drafts.c.event_id == event_id
        same.append(still_counts)
    found = stored.matching(tx, *same, order=drafts.c.seq.desc())
    return next((d for d in found if (d.agent, d.account) == (agent, account)), None)


def count_held(tx: Tx, agent: str) -> int:
    return tx.scalar(_COUNT_HELD, {"agent": agent}) or 0


def count_answers(tx: Tx, parent_ref: str) -> int:
    return _count(tx, drafts.c.parent_ref == parent_ref)


def count_live_this_hour(tx: Tx, thread_ref: str | None = None) -> int:
    conditions = [drafts.c.went_live_at > clock.now() - timedelta(hours=1)]
    if thread_ref is not None:
        conditions.append(drafts.c.thread_ref == threads.current(tx, thread_ref))
    return _count(tx, *conditions)


def answered_before(tx: Tx, agent: str, event_id: int, attempt: int) -> bool:
    """By any other attempt: a handler that timed out can run on, and answer after its successor."""
    others = (drafts.c.event_id == event_id, drafts.c.event_attempt != attempt)
    return any(draft.agent == agent for draft in stored.matching(tx, *others))


def _count(tx: Tx, *conditions: ColumnElement[bool]) -> int:
    return tx.scalar(select(func.count()).select_from(drafts).where(*conditions)) or 0
