"""The pages. None changes anything."""

import contextlib
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response, StreamingResponse

from mailhold.approvals.card import view_of
from mailhold.approvals.web import feed
from mailhold.approvals.web.feed import PAGE_SIZE, Paging
from mailhold.approvals.web.visit import Visit, Visitor
from mailhold.errors import NotFound
from mailhold.outbound.states import State

router = APIRouter()

_MOST_CARDS_SHOWN = 200


@router.get("/")
async def review(visit: Visitor, page: int = 1, have: str = "") -> Response:
    """`have` names the cards on an open page, which are kept up to date wherever they now are."""
    reviewer, shown = visit.reviewer, _versions(have)
    status = await reviewer.status()
    paging = Paging.nearest(page, feed.count(status, *feed.STAGES))
    drafts = await feed.page_of_drafts(reviewer, status, paging)
    for draft_id in shown.keys() - {draft.id for draft in drafts}:
        with contextlib.suppress(NotFound):
            drafts.append(await reviewer.draft(draft_id))
    items = await feed.items_for(reviewer, visit.person, status, drafts, shown)
    playground = visit.site.playground
    conversation = tuple(playground.conversation()) if playground else ()
    return await visit.page(
        "review.html",
        status=status,
        items=items,
        paging=paging,
        conversation=conversation,
        most_together=feed.MOST_TOGETHER,
    )


@router.get("/drafts/{draft_id}")
async def one_draft(visit: Visitor, draft_id: str, have: str = "") -> Response:
    return await draft_page(visit, draft_id, have=have)


async def draft_page(
    visit: Visit, draft_id: str, code: int = 200, have: str = "", **values: Any
) -> Response:
    reviewer = visit.reviewer
    status, draft = await reviewer.status(), await reviewer.draft(draft_id)
    items = await feed.items_for(reviewer, visit.person, status, [draft], _versions(have))
    values = {"editor": None, "notice": None, "trail": await reviewer.audit(draft_id), **values}
    return await visit.page("draft.html", code, status=status, draft=draft, items=items, **values)


@router.get("/history")
async def history(visit: Visitor, page: int = 1) -> Response:
    reviewer, states = visit.reviewer, set(State) - {State.HELD}
    status = await reviewer.status()
    paging = Paging.nearest(page, sum(status.drafts[state] for state in states))
    drafts = await reviewer.drafts(states, latest_first=True, limit=PAGE_SIZE, offset=paging.offset)
    rows = [(draft, await reviewer.audit(draft.id)) for draft in drafts]
    return await visit.page("history.html", status=status, rows=rows, paging=paging)


@router.get("/no-draft")
async def no_draft(visit: Visitor, page: int = 1) -> Response:
    status = await visit.reviewer.status()
    paging = Paging.nearest(page, status.unanswered)
    found = await visit.reviewer.unanswered(PAGE_SIZE, paging.offset)
    rows = [(entry, view_of(entry.mail)) for entry in found]
    return await visit.page("no_draft.html", status=status, rows=rows, paging=paging)


@router.get("/health")
async def health(visit: Visitor) -> Response:
    return await visit.page("health.html", approvals=visit.site.settings.approvals)


@router.get("/changes")
async def changes(visit: Visitor) -> Response:
    return StreamingResponse(
        visit.site.pulse.stream(visit.session_token),
        media_type="text/event-stream",
        headers={"X-Accel-Buffering": "no"},
    )


def _versions(have: str) -> dict[str, str]:
    entries = (entry.partition(".") for entry in have.split(",")[:_MOST_CARDS_SHOWN] if entry)
    return {draft_id: version for draft_id, _, version in entries}
