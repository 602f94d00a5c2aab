"""The buttons. Each is a form that works with or without the script."""

from fastapi import APIRouter
from starlette.responses import Response

from mailhold.approvals.approving import approve_as_seen, confirmation_word, confirms
from mailhold.approvals.card import Action
from mailhold.approvals.web.pages import draft_page
from mailhold.approvals.web.site import is_from_script
from mailhold.approvals.web.visit import Visit, Visitor
from mailhold.errors import Refused, Unconfirmed

router = APIRouter()


@router.post("/drafts/{draft_id}/decision")
async def decide(visit: Visitor, draft_id: str) -> Response:
    try:
        await _decide(visit, draft_id)
    except Refused as refusal:
        if is_from_script(visit.request):
            raise
        return await draft_page(visit, draft_id, 409, notice=str(refusal))
    return visit.done(f"/drafts/{draft_id}")


async def _decide(visit: Visit, draft_id: str) -> None:
    reviewer, by, round = visit.reviewer, visit.person, visit.round
    match action := visit.field("decision"):
        case Action.APPROVE:
            await _approve(visit, draft_id)
        case Action.ASK:
            await reviewer.ask_for_changes(draft_id, by, visit.field("comment"), round=round)
        case Action.REJECT:
            await reviewer.reject(draft_id, by, visit.field("reason"), round=round)
        case Action.UNDO:
            await reviewer.undo(draft_id, by, round=round)
        case Action.RETRY:
            await reviewer.retry(draft_id, by, round=round)
        case Action.WAS_SENT | Action.WAS_NOT_SENT:
            await reviewer.resolve(draft_id, by, was_sent=action == Action.WAS_SENT, round=round)
        case _:
            raise Refused("That form names no decision. Load the page again.")


async def _approve(visit: Visit, draft_id: str) -> None:
    draft = await visit.reviewer.draft(draft_id)
    confirmed = confirms(visit.field("confirmation"), draft)
    try:
        await approve_as_seen(
            visit.person,
            visit.reviewer,
            draft_id,
            visit.field("digest"),
            visit.round,
            confirmed=confirmed,
        )
    except Unconfirmed:
        raise Refused(
            "Not approved: this draft has a grave warning. If it is to go all the same, "
            f"type “{confirmation_word(draft)}” to confirm."
        ) from None


@router.post("/pause")
async def pause(visit: Visitor) -> Response:
    await visit.reviewer.pause(visit.person)
    return visit.done("/")


@router.post("/resume")
async def resume(visit: Visitor) -> Response:
    await visit.reviewer.resume(visit.person)
    return visit.done("/")


@router.post("/mail/{ref}/ask")
async def ask_agent(visit: Visitor, ref: str) -> Response:
    await visit.reviewer.ask_agent(ref, visit.person)
    return visit.done("/no-draft", message="Asked. If the agent drafts a reply, it is in Review.")


@router.post("/mail/{ref}/dismiss")
async def dismiss(visit: Visitor, ref: str) -> Response:
    await visit.reviewer.dismiss(ref)
    return visit.done("/no-draft", message="Dismissed. The mail is still in the mailbox.")
