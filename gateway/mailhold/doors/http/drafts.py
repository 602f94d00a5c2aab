"""An agent's own drafts. No route here, or anywhere on this listener, approves one."""

from typing import Annotated

from fastapi import APIRouter, Header, Query
from pydantic import Field

from mailhold.doors.attachments import Source, files_from
from mailhold.doors.http.guard import Caller
from mailhold.doors.http.shapes import LARGEST_NUMBER, Asked, Draft, Drafts
from mailhold.errors import Refused
from mailhold.message.compose import Letter
from mailhold.outbound.editing import Edit
from mailhold.outbound.states import State

router = APIRouter(prefix="/v1/drafts", tags=["drafts"])

Addresses = list[str] | str
Note = Annotated[str | None, Field(description="For the reviewer. No recipient sees it.")]
InHand = Annotated[
    int | None, Field(ge=1, le=LARGEST_NUMBER, description="The id of the event in hand.")
]


class NewDraft(Asked):
    """In a reply, `to` and `subject` come from the parent unless they are given."""

    to: Addresses = ""
    cc: Addresses = ""
    bcc: Addresses = ""
    subject: str | None = None
    body: str = ""
    html: str | None = None
    attachments: list[Source] = Field(default_factory=list)
    reply_to: Annotated[str | None, Field(description="The ref of the mail to answer.")] = None
    reply_all: bool = False
    quote: Annotated[bool, Field(description="Whether a reply quotes its parent.")] = True
    forward: Annotated[str | None, Field(description="The ref of the mail to pass on.")] = None
    account: Annotated[str | None, Field(description="Default: the token's first.")] = None
    idempotency_key: str | None = None
    event: InHand = None
    note: Note = None


class Revision(Asked):
    """What is left out stays as it is."""

    to: Addresses | None = None
    cc: Addresses | None = None
    bcc: Addresses | None = None
    subject: str | None = None
    body: str | None = None
    add_attachments: list[Source] = Field(default_factory=list)
    drop_attachments: list[Annotated[int, Field(ge=0, le=10**6)]] = Field(default_factory=list)
    event: InHand = None
    note: Note = None


@router.post("", status_code=202)
async def create_draft(
    agent: Caller, asked: NewDraft, idempotency_key: Annotated[str | None, Header()] = None
) -> Draft:
    """A new mail, a reply or a forward. A repeat gives the same draft, in its present state."""
    if asked.forward is not None and (asked.reply_to is not None or asked.reply_all):
        raise Refused("A draft either answers a mail or forwards one. Give reply_to or forward.")
    if len({idempotency_key, asked.idempotency_key} - {None}) > 1:
        raise Refused("The header and the body give different idempotency keys. Give one.")
    letter = Letter(
        to=asked.to or (),
        cc=asked.cc or (),
        bcc=asked.bcc or (),
        subject=asked.subject,
        body=asked.body,
        html=asked.html,
        files=await files_from(agent, asked.attachments),
        reply_all=asked.reply_all,
        quote=asked.quote,
        forwards=asked.forward is not None,
    )
    draft = await agent.drafts.write(
        letter,
        parent=asked.forward if letter.forwards else asked.reply_to,
        account=asked.account,
        idempotency_key=asked.idempotency_key if idempotency_key is None else idempotency_key,
        event=asked.event,
        note=asked.note,
    )
    return Draft.of(draft)


@router.get("")
async def list_drafts(
    agent: Caller,
    state: Annotated[list[State] | None, Query()] = None,
    thread_ref: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    cursor: str | None = None,
    changes_asked: Annotated[bool, Query(description="Only those that await a revision.")] = False,
) -> Drafts:
    """Newest first."""
    found = await agent.drafts.listing(
        state, thread_ref=thread_ref, before=cursor, limit=limit + 1, changes_asked=changes_asked
    )
    following = found[limit - 1].id if len(found) > limit else None
    return Drafts(drafts=[Draft.of(draft) for draft in found[:limit]], next=following)


@router.get("/{draft_id}")
async def get_draft(agent: Caller, draft_id: str) -> Draft:
    return Draft.of(await agent.drafts.get(draft_id))


@router.post("/{draft_id}/revise", status_code=202)
async def revise_draft(agent: Caller, draft_id: str, asked: Revision) -> Draft:
    """Answers with a new held draft, which supersedes this one."""
    edit = Edit(
        body=asked.body,
        subject=asked.subject,
        to=asked.to,
        cc=asked.cc,
        bcc=asked.bcc,
        add_files=await files_from(agent, asked.add_attachments),
        drop_files=asked.drop_attachments,
    )
    return Draft.of(await agent.drafts.revise(draft_id, edit, asked.note, asked.event))


@router.post("/{draft_id}/withdraw")
async def withdraw_draft(agent: Caller, draft_id: str) -> Draft:
    """Possible until it is on its way."""
    return Draft.of(await agent.drafts.withdraw(draft_id))
