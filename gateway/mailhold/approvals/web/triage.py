"""The Triage page: what needs attention, proposed rules, and the last runs with their undo."""

from typing import TYPE_CHECKING

from fastapi import APIRouter
from starlette.responses import Response

from mailhold.approvals.web.visit import Visitor
from mailhold.errors import Refused
from mailhold.spans import counted

if TYPE_CHECKING:
    from mailhold.triage.owner import Undone

router = APIRouter()

_RUNS_SHOWN = 10


@router.get("/triage")
async def triage(visit: Visitor) -> Response:
    overview = await visit.reviewer.triage.overview(_RUNS_SHOWN)
    return await visit.page("triage.html", overview=overview)


@router.post("/triage/proposals/{proposal_id}/accept")
async def accept(visit: Visitor, proposal_id: int) -> Response:
    rule = await visit.reviewer.triage.accept(proposal_id, str(visit.person))
    return visit.done("/triage", message=f"Added to rules.md, line {rule.line}.")


@router.post("/triage/proposals/{proposal_id}/decline")
async def decline(visit: Visitor, proposal_id: int) -> Response:
    await visit.reviewer.triage.decline(proposal_id, str(visit.person))
    return visit.done("/triage", message="Declined. It will not be proposed again.")


@router.post("/triage/mail/{ref}/undo")
async def undo_mail(visit: Visitor, ref: str) -> Response:
    undone = await visit.reviewer.triage.undo_mail(ref, str(visit.person))
    return visit.done("/triage", message=_said(undone))


@router.post("/triage/runs/{run_id}/undo")
async def undo_run(visit: Visitor, run_id: int) -> Response:
    undone = await visit.reviewer.triage.undo_run(run_id, str(visit.person))
    return visit.done("/triage", message=_said(undone))


def _said(undone: "Undone") -> str:
    for why in undone.failures.values():
        raise Refused(f"The undo failed for {counted(len(undone.failures), 'mail')}. {why}")
    return f"Undone for {counted(len(undone.refs), 'mail')}."
