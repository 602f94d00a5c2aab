"""Records what became of an attempt to send, whether or not its courier lived to tell."""

from typing import Any

import structlog

from mailhold import clock, tasks
from mailhold.config import Settings
from mailhold.outbound import sent
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import Outcome, State, Step, next_state
from mailhold.store import Tx, claims, drafts, pacing
from mailhold.store.claims import COURIER, Claim, InFlight

log = structlog.get_logger()


def report(tx: Tx, settings: Settings, claim: Claim, outcome: Outcome | None) -> Draft:
    """None is an error of our own. It may come late, or twice if a commit's answer was lost."""
    draft = drafts.get(tx, claim.draft.id)
    if not claims.still_stands(tx, claim):
        if outcome and outcome.step is Step.SEND:
            return _record_after_all(tx, settings, draft, outcome)
        return draft
    if outcome is None:
        step = Step.DOUBT if claims.is_used(tx, draft.id) else Step.FAIL
        outcome = Outcome(step, "mailhold met an error of its own. The log has the details.")
    if draft.state is State.UNKNOWN:
        return _record_late(tx, settings, draft, outcome)
    return _record(tx, settings, draft, outcome)


def abandon(tx: Tx, settings: Settings, flight: InFlight, *, may_wake: bool = False) -> None:
    """SMTP has no fencing. So a process that may only be frozen keeps a claim that it has used."""
    draft, kept = drafts.get(tx, flight.draft_id), {}
    if not flight.is_on_wire:
        outcome = Outcome(Step.DEFER, "mailhold stopped before any of it had left.")
    elif may_wake and flight.carrier:
        outcome = Outcome(
            Step.DOUBT, f"Process {flight.carrier} fell silent before the server answered."
        )
        kept = {"claim": flight.token, "carrier": flight.carrier, "on_wire": True}
    else:
        outcome = Outcome(Step.DOUBT, "mailhold stopped before the server answered.")
    if flight.is_on_wire:
        log.warning("mail unknown", draft=draft.id, ref=draft.parent_ref, error=outcome.detail)
    _record(tx, settings, draft, outcome, **kept)


def _record_after_all(tx: Tx, settings: Settings, draft: Draft, outcome: Outcome) -> Draft:
    """A person gave its process up for dead, and the mail must not go again."""
    if draft.state is State.SENDING and not claims.is_used(tx, draft.id):
        draft = drafts.move(tx, draft, Step.DEFER, COURIER, error="An earlier attempt sent it.")
    if next_state(draft.state, Step.FIND_IN_SENT):
        return sent.record(tx, settings, draft, Step.FIND_IN_SENT, COURIER, outcome.detail)
    return draft


def _record_late(tx: Tx, settings: Settings, draft: Draft, outcome: Outcome) -> Draft:
    """People have been told that it is in doubt, so it does not go again without them."""
    step, detail = outcome.step, outcome.detail
    if step is Step.SEND:
        return sent.record(tx, settings, draft, Step.CONFIRM_SENT, COURIER, answer=detail)
    if step is Step.FILE:
        return drafts.move(tx, draft, Step.CONFIRM_FILED, COURIER, answer=detail, error=None)
    if step is Step.DOUBT:
        unclaimed = {"claim": None, "carrier": None, "on_wire": False}
        return drafts.note(tx, draft, step, COURIER, error=detail, **unclaimed)
    return drafts.move(tx, draft, Step.CONFIRM_NOT_SENT, COURIER, error=detail)


def _record(tx: Tx, settings: Settings, draft: Draft, outcome: Outcome, **changes: Any) -> Draft:
    step, detail = outcome.step, outcome.detail
    if step is Step.SEND:
        return sent.record(tx, settings, draft, step, COURIER, answer=detail)
    if step is Step.FILE:
        return drafts.move(tx, draft, step, COURIER, answer=detail, error=None)
    if step is Step.DEFER:
        # Soon through a short outage, then at a pace that a long one can bear.
        delay = tasks.backoff(draft.attempts, 20 if draft.attempts < 50 else 300)
        changes["release_at"] = clock.after(outcome.account_waits or delay)
        if outcome.account_waits:
            pacing.suspend(tx, draft.account, pacing.Wait(changes["release_at"], detail))
    draft = drafts.move(tx, draft, step, COURIER, error=detail, **changes)
    # Its copy turned up in Sent while we were waiting for the answer.
    return sent.copy_found(tx, draft, draft.sent_ref) if draft.sent_ref else draft
