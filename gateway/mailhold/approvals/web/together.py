"""Approving several routine drafts with one press, each by its own digest and round."""

import re
from dataclasses import asdict, dataclass

from fastapi import APIRouter
from starlette.responses import JSONResponse, Response

from mailhold.approvals.approving import load_card_for
from mailhold.approvals.web.feed import MOST_TOGETHER, why_not_together
from mailhold.approvals.web.site import is_from_script
from mailhold.approvals.web.visit import Visit, Visitor
from mailhold.errors import MailholdError, Refused
from mailhold.message.visible import make_visible
from mailhold.outbound.states import State

router = APIRouter()

_ENTRY = re.compile(r"([0-9a-f]{1,64})\.([0-9]{1,9})\.([0-9a-f]{64})")


@dataclass(frozen=True, slots=True)
class Result:
    draft_id: str
    subject: str
    is_approved: bool
    outcome: str


@router.post("/approve-together")
async def approve_together(visit: Visitor) -> Response:
    results = [await _approve(visit, *entry) for entry in _entries(visit)]
    summary = f"Approved {sum(result.is_approved for result in results)} of {len(results)}."
    if is_from_script(visit.request):
        return JSONResponse({"message": summary, "results": [asdict(it) for it in results]})
    return await visit.page("together.html", summary=summary, results=results)


def _entries(visit: Visit) -> list[tuple[str, int, str]]:
    given = list(dict.fromkeys(map(str, visit.form.getlist("draft"))))
    if not given:
        raise Refused("No draft is selected. Tick Select on each one that you want to approve.")
    if len(given) > MOST_TOGETHER:
        raise Refused(
            f"At most {MOST_TOGETHER} drafts can be approved together, so none was. Select fewer."
        )
    entries = [entry for text in given if (entry := _ENTRY.fullmatch(text))]
    if len(entries) < len(given):
        raise Refused("That form is malformed, so nothing was approved. Load the page again.")
    return [(entry[1], int(entry[2]), entry[3]) for entry in entries]


async def _approve(visit: Visit, draft_id: str, round: int, digest: str) -> Result:
    subject = f"Draft {draft_id}"
    try:
        card = await load_card_for(visit.person, visit.reviewer, draft_id)
        subject = dict(card.fields)["Subject"][:200]
        if objection := why_not_together(card):
            raise Refused(objection)
        # A warning starts a new round, so the one that was just judged must be the one approved.
        if round != card.draft.round:
            raise Refused("It has come back for review since. Look at it again.")
        draft = await visit.reviewer.approve(draft_id, digest, visit.person, round=round)
    except MailholdError as error:
        return Result(draft_id, subject, False, make_visible(str(error), one_line=True))
    if draft.state is State.HELD:
        return Result(draft_id, subject, False, "Your approval counts. It needs a second person.")
    return Result(draft_id, subject, True, "Approved.")
