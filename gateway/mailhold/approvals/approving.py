"""What the page and the terminal tell one person before they approve, and what they ask of them."""

from dataclasses import replace
from datetime import datetime

from mailhold.approvals.card import Action, Card, load_card
from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.outbound.draft import STALE, Draft
from mailhold.outbound.policy import Policy
from mailhold.outbound.states import State
from mailhold.reviewer import Person, Reviewer


async def load_card_for(person: Person, reviewer: Reviewer, draft_id: str) -> Card:
    """What that person would be refused, the card does not offer, and it says why."""
    card = await load_card(reviewer, draft_id)
    policy = _policy(reviewer.settings)
    if card.actions and (objection := policy.why_hands_off(str(person), card.draft)):
        return replace(card, blocked=objection, actions=())
    if Action.APPROVE not in card.actions:
        return card
    if objection := policy.why_not_by(str(person), card.draft):
        others = tuple(action for action in card.actions if action is not Action.APPROVE)
        return replace(card, blocked=objection, actions=others)
    return card


async def approve_as_seen(
    person: Person, reviewer: Reviewer, draft_id: str, digest: str, round: int, *, confirmed: bool
) -> Draft:
    """Where the draft has gone stale since that round, the refusal says what happened."""
    draft = await reviewer.draft(draft_id)
    stale = next((warning for warning in draft.warnings if warning.code == STALE), None)
    if stale and draft.state is State.HELD and round != draft.round:
        raise Refused(f"Not approved. {stale.detail} Look again, and approve it if it still fits.")
    return await reviewer.approve(draft_id, digest, person, round=round, confirmed=confirmed)


def expiry(settings: Settings, draft: Draft) -> datetime:
    return draft.held_at + _policy(settings).lifetime


def confirmation_word(draft: Draft) -> str | None:
    """The code of its first grave warning, so that typing it takes reading it."""
    return next((warning.code for warning in draft.warnings if warning.is_grave), None)


def confirms(typed: str, draft: Draft) -> bool:
    return typed.strip().lower().replace(" ", "-") == confirmation_word(draft)


def _policy(settings: Settings) -> Policy:
    # Neither who may approve nor a draft's lifetime depends on the switch.
    return Policy(settings, holding_recorded=True)
