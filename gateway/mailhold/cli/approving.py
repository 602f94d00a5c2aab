"""Approving in the terminal, and the questions that come before it."""

from mailhold.approvals.approving import approve_as_seen, confirmation_word, confirms
from mailhold.approvals.card import Action
from mailhold.cli import keys, screen
from mailhold.cli.card import show_card, show_last_look
from mailhold.cli.desk import Desk
from mailhold.errors import Refused
from mailhold.outbound.draft import STALE, Draft

_DECLINED = "Not approved. The draft stays as it was."


def approve_by_digest(desk: Desk, draft_id: str, digest: str, *, confirm: bool) -> Draft:
    draft = desk.do(
        desk.reviewer.approve(
            draft_id, digest, desk.person, confirmed=confirm, sight_unseen=confirm
        )
    )
    # --confirm also passes a warning that came up after the draft was read.
    for warning in draft.warnings:
        if confirm and warning.code == STALE:
            screen.note(f"Warning ({STALE}): {warning.in_full}")
    return draft


def show_and_approve(desk: Desk, draft_id: str, *, stderr: bool) -> Draft:
    card = desk.card(draft_id)
    if Action.APPROVE not in card.actions:
        raise Refused(card.blocked or f"Draft {draft_id} is not held. {card.status}")
    show_card(desk, card, stderr=stderr)
    show_last_look(card, stderr=stderr)
    if not (card.draft.is_grave or keys.confirm("Approve it?", stderr=stderr)):
        raise Refused(_DECLINED)
    return approve_as_shown(desk, card.draft, stderr=stderr)


def approve_as_shown(desk: Desk, draft: Draft, *, stderr: bool = False) -> Draft:
    """First asks for a grave warning's code, if it has one."""
    if word := confirmation_word(draft):
        question = f'To approve it despite the grave warning, type "{word}":'
        if not confirms(keys.line(question, stderr=stderr), draft):
            raise Refused(_DECLINED)
    return desk.do(
        approve_as_seen(
            desk.person, desk.reviewer, draft.id, draft.digest, draft.round, confirmed=bool(word)
        )
    )
