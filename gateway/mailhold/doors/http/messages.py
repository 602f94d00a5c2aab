"""Who the token is, and the mail that it may read."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field
from starlette.responses import Response

from mailhold.agent import Rights
from mailhold.agent.reading import MOST_OF_A_THREAD
from mailhold.config import Mode
from mailhold.doors.http.guard import Caller
from mailhold.doors.http.shapes import Hit, Hits, Message, OneMessage, Thread

router = APIRouter(prefix="/v1", tags=["mail"])

_OPAQUE = "application/octet-stream"


class Account(BaseModel):
    name: str
    address: str


class Me(BaseModel):
    name: str
    rights: Rights
    whole_mailbox: bool
    judge: Annotated[bool, Field(description="It may judge obligations.")]
    rate: Annotated[int, Field(description="Requests a minute.")]
    accounts: Annotated[list[Account], Field(description="The default first.")]
    mode: Mode


@router.get("/me", tags=["status"])
async def who_am_i(agent: Caller) -> Me:
    grant = agent.grant
    return Me(
        name=grant.name,
        rights=grant.rights,
        whole_mailbox=grant.whole_mailbox,
        judge=grant.judges,
        rate=grant.per_minute,
        accounts=[Account(name=each.name, address=each.address) for each in agent.accounts],
        mode=await agent.mode(),
    )


@router.get("/messages")
async def search_messages(
    agent: Caller,
    q: Annotated[str, Query(description="Gmail's operators. Empty lists all mail.")] = "",
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    cursor: Annotated[str | None, Query(pattern="^[0-9]{1,18}$")] = None,
) -> Hits:
    """Newest first, without their text."""
    page = await agent.mail.search(q, limit, None if cursor is None else int(cursor))
    return Hits(
        messages=[Hit.model_validate(mail.as_json()) for mail in page.mails],
        next=None if page.next is None else str(page.next),
        notes=list(page.notes),
    )


@router.get("/messages/{ref}")
async def read_message(
    agent: Caller, ref: str, page: Annotated[int, Query(ge=1, le=10**6)] = 1
) -> OneMessage:
    """The safe read. The mail stays unread in the mailbox."""
    return OneMessage.model_validate((await agent.mail.read(ref, page)).as_json())


@router.get(
    "/messages/{ref}/attachments/{index}",
    response_class=Response,
    responses={200: {"content": {_OPAQUE: {}}}},
)
async def read_attachment(
    agent: Caller, ref: str, index: Annotated[int, Path(ge=0, le=10**6, description="From 0.")]
) -> Response:
    """Its bytes, fetched from the mail server. The message lists its name and media type."""
    file = await agent.mail.attachment(ref, index)
    disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
    return Response(file.content, headers={"Content-Disposition": disposition}, media_type=_OPAQUE)


@router.get("/threads/{thread_ref}")
async def read_thread(
    agent: Caller, thread_ref: str, limit: Annotated[int, Query(ge=1, le=MOST_OF_A_THREAD)] = 30
) -> Thread:
    """Its newest mails, oldest first, each with the first page of its text."""
    mails = await agent.mail.thread(thread_ref, limit)
    messages = [Message.model_validate(mail.as_json()) for mail in mails]
    return Thread(thread_ref=mails[-1].thread_ref, messages=messages)
