"""The demo's one extra form: writing in as the customer."""

from fastapi import APIRouter, HTTPException
from starlette.responses import Response

from mailhold.approvals.web.visit import Visitor

router = APIRouter()


@router.post("/demo/mail")
async def write_in(visit: Visitor) -> Response:
    if (playground := visit.site.playground) is None:
        raise HTTPException(404)
    parent = visit.field("in_reply_to") or None
    await playground.write_in(visit.field("subject"), visit.field("text"), parent)
    return visit.done("/")
