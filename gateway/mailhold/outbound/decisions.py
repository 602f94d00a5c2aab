"""A person's decisions, each one transaction. Approving queues a draft and never sends it."""

from collections.abc import Collection

from mailhold import clock
from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.message.model import FrozenMail
from mailhold.outbound import sent
from mailhold.outbound.draft import Authority, Draft, Route
from mailhold.outbound.states import State, Step, next_state
from mailhold.outbound.warnings import warnings_for
from mailhold.store import Tx, audit, claims, drafts, facts, messages

LONGEST_REASON = 2000


def approve(
    tx: Tx, settings: Settings, draft_id: str, round: int | None, by: str, digest: str
) -> Draft:
    """The draft comes back expired instead, if its time ran out while no service was running."""
    draft, policy = _open_to(tx, Step.APPROVE, draft_id, round), claims.policy(tx, settings)
    if digest != draft.digest:
        raise Refused(
            f"That digest is not draft {draft.id}'s, so what you saw is not what would be sent. "
            "Look at the draft again."
        )
    now, route = clock.now(), policy.route(draft.account)
    if now - draft.held_at >= policy.lifetime:
        return drafts.move(tx, draft, Step.EXPIRE, "mailhold")
    if route is None:
        raise Refused(policy.why_no_route(draft.account))
    return drafts.move(
        tx,
        draft,
        Step.APPROVE,
        by,
        decided_by=by,
        decided_at=now,
        authority=Authority.PERSON,
        route=route,
        release_at=clock.after(settings.approvals.undo_seconds),
        reason=None,
    )


def reject(tx: Tx, draft_id: str, round: int | None, by: str, reason: str | None) -> Draft:
    return _reject(tx, _open_to(tx, Step.REJECT, draft_id, round), by, reason)


def reject_held(tx: Tx, draft_ids: Collection[str], by: str, reason: str | None) -> list[Draft]:
    """Passes over those that someone has decided since they were listed."""
    held = (draft for draft in drafts.among(tx, draft_ids) if draft.state is State.HELD)
    return [_reject(tx, draft, by, reason) for draft in held]


def _reject(tx: Tx, draft: Draft, by: str, reason: str | None) -> Draft:
    reason = (reason or "").strip().encode(errors="replace").decode()
    if len(reason) > LONGEST_REASON:
        raise Refused(f"A reason can have {LONGEST_REASON:,} characters at most. Shorten it.")
    decision = {"decided_by": by, "decided_at": clock.now(), "reason": reason or None}
    return drafts.move(tx, draft, Step.REJECT, by, answer=None, **decision)


def undo(tx: Tx, draft_id: str, round: int | None, by: str) -> Draft:
    return drafts.move(tx, _open_to(tx, Step.UNDO, draft_id, round), Step.UNDO, by)


def retry(tx: Tx, draft_id: str, round: int | None, by: str) -> Draft:
    return drafts.move(tx, _open_to(tx, Step.RETRY, draft_id, round), Step.RETRY, by)


def resolve(
    tx: Tx, settings: Settings, draft_id: str, round: int | None, by: str, was_sent: bool
) -> Draft:
    draft = _open_to(tx, Step.CONFIRM_SENT, draft_id, round)
    if not was_sent:
        return drafts.move(tx, draft, Step.CONFIRM_NOT_SENT, by, error=f"Not sent, says {by}.")
    if draft.route is Route.DRAFTS:
        return drafts.move(tx, draft, Step.CONFIRM_FILED, by, error=None)
    return sent.record(tx, settings, draft, Step.CONFIRM_SENT, by)


def supersede(tx: Tx, draft_id: str, round: int | None, by: str, mail: FrozenMail) -> Draft:
    old = _open_to(tx, Step.SUPERSEDE, draft_id, round)
    parent = messages.get(tx, old.parent_ref).message if old.parent_ref else None
    new = drafts.add(
        tx,
        mail,
        account=old.account,
        agent=old.agent,
        by=by,
        parent_ref=old.parent_ref,
        thread_ref=old.thread_ref,
        warnings=warnings_for(mail, parent),
        supersedes=old.id,
        is_forward=old.is_forward,
    )
    drafts.move(
        tx, old, Step.SUPERSEDE, by, superseded_by=new.id, decided_by=by, decided_at=clock.now()
    )
    return new


def set_paused(tx: Tx, by: str, paused: bool) -> None:
    if paused != (facts.paused_by(tx) is not None):
        facts.put(tx, facts.GATE, {facts.PAUSED_BY: by if paused else None})
        audit.append(tx, "pause" if paused else "resume", by)


def _open_to(tx: Tx, step: Step, draft_id: str, round: int | None) -> Draft:
    draft = drafts.get(tx, draft_id)
    if next_state(draft.state, step) is None:
        raise Refused(drafts.why_not(draft))
    if round is not None and round != draft.round:
        raise Refused(f"Draft {draft.id} has come back for review since. Look at it again.")
    return draft
