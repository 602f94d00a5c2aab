"""A stored mail in its thread, and letting agents read a withheld one."""

import asyncio
from collections.abc import Sequence

from fastapi import APIRouter
from starlette.responses import Response

from mailhold.approvals.card import view_of
from mailhold.approvals.web.visit import Visitor
from mailhold.outbound.states import State
from mailhold.reviewer import Reviewer, StoredMail

router = APIRouter()

_FIRST_SHOWN = 30
_MOST_SHOWN = 500
_MOST_DRAFTS = 50


@router.get("/mail/{ref}")
async def thread(visit: Visitor, ref: str, everything: bool = False) -> Response:
    reviewer, most = visit.reviewer, _MOST_SHOWN if everything else _FIRST_SHOWN
    mail = await reviewer.mail(ref)
    newest = await reviewer.thread(mail.thread_ref, most + 1)
    mails = await with_mail(reviewer, newest[-most:], ref)
    drafts = await reviewer.drafts(
        set(State) - {State.SUPERSEDED},
        thread_ref=mail.thread_ref,
        latest_first=True,
        limit=_MOST_DRAFTS,
    )
    return await visit.page(
        "thread.html",
        ref=ref,
        views=await asyncio.to_thread(lambda: [view_of(each) for each in mails]),
        whereabouts=await reviewer.whereabouts(mails),
        drafts=drafts,
        everything=everything,
        cut_at=most if len(newest) > most else None,
    )


@router.post("/mail/{ref}/release")
async def release(visit: Visitor, ref: str) -> Response:
    await visit.reviewer.release_body(ref, visit.person)
    return visit.done(f"/mail/{ref}#m{ref}", message="Released. Agents can read its text now.")


async def with_mail(
    reviewer: Reviewer, newest: Sequence[StoredMail], ref: str | None
) -> list[StoredMail]:
    """A thread's newest mail, and that one too: it may be older, or another account's copy."""
    if ref is None or any(each.ref == ref for each in newest):
        return list(newest)
    mail = await reviewer.mail(ref)
    if any(each.identity == mail.identity for each in newest):
        return [mail if each.identity == mail.identity else each for each in newest]
    return [mail, *newest]
