"""Houmao's mail routes, on the token's first account. What they send is held like any draft."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from fastapi import APIRouter, Depends, HTTPException

from mailhold.agent import Agent
from mailhold.agent.boxes import Wanted
from mailhold.agent.items import Item
from mailhold.agent.posting import TakesNoReply
from mailhold.doors.attachments import FromFolder, files_from
from mailhold.doors.http.guard import Caller
from mailhold.doors.http.mail import requests
from mailhold.doors.http.mail.answers import ChangedMail, MailList, MailMessage, MailStatus, OneMail
from mailhold.errors import Forbidden, Refused, TooLarge, TooMany
from mailhold.message.compose import Letter
from mailhold.message.model import File

_WANTED = {"any": None, "read": True, "unread": False, "answered": True, "unanswered": False}


async def _houmaos_statuses() -> AsyncIterator[None]:
    """Its protocol has 502 for whatever the mailbox turns down, an unknown ref included."""
    try:
        yield
    except (Forbidden, TooLarge, TooMany):
        raise
    except Refused as error:
        raise HTTPException(422 if isinstance(error, TakesNoReply) else 502, str(error)) from None


router = APIRouter(prefix="/v1/mail", tags=["boxes"], dependencies=[Depends(_houmaos_statuses)])


@router.get("/status")
async def mail_status(agent: Caller) -> MailStatus:
    return MailStatus(**_identity(agent), bindings_version=agent.boxes.viewer.account)


@router.post("/list")
async def list_mail(agent: Caller, asked: requests.ListMail) -> MailList:
    """Newest first. The counts are of this answer, not of the box."""
    messages = []
    if asked.archived in (None, asked.box == "archive"):
        wanted = Wanted(asked.box, _WANTED[asked.read_state], _WANTED[asked.answered_state])
        since = requests.moment(asked.since) if asked.since else None
        items = await agent.boxes.listing(wanted, asked.limit, since, asked.include_body)
        messages = [MailMessage.of(item) for item in items]
    return MailList(
        **_identity(agent),
        box=asked.box,
        message_count=len(messages),
        open_count=sum(not message.archived for message in messages),
        unread_count=sum(message.unread for message in messages),
        messages=messages,
    )


@router.post("/peek")
async def peek_mail(agent: Caller, asked: requests.OpenMail) -> OneMail:
    """For a draft, `box` tells its fate: `drafts`, `sent` or `rejected`."""
    return _one(agent, "peek", await agent.boxes.peek(asked.message_ref, asked.box))


@router.post("/read")
async def read_mail(agent: Caller, asked: requests.OpenMail) -> OneMail:
    """Marks it read for this agent. It stays unread in the mailbox."""
    return _one(agent, "read", await agent.filing.read(asked.message_ref, asked.box))


@router.post("/send", status_code=202)
async def send_mail(agent: Caller, asked: requests.SendMail) -> OneMail:
    """It has left only if `box` is `sent`."""
    files = await _files(agent, asked)
    letter = Letter(asked.to, asked.subject, asked.body_content, cc=asked.cc, files=files)
    return _one(agent, "send", await agent.posting.send(letter))


@router.post("/reply", status_code=202)
async def reply_to_mail(agent: Caller, asked: requests.ReplyToMail) -> OneMail:
    """It has left only if `box` is `sent`, and only then is its parent answered."""
    letter = Letter(body=asked.body_content, files=await _files(agent, asked))
    return _one(agent, "reply", await agent.posting.reply(asked.message_ref, letter))


@router.post("/post")
async def post_note(agent: Caller, asked: requests.PostNote) -> OneMail:
    """A note in this agent's own inbox. It is no mail, and reaches no server."""
    files, takes_replies = await _files(agent, asked), asked.reply_policy != "none"
    note = await agent.posting.note(asked.subject, asked.body_content, files, takes_replies)
    return _one(agent, "post", note)


@router.post("/mark")
async def mark_mail(agent: Caller, asked: requests.MarkMail) -> ChangedMail:
    box = {None: None, True: "archive", False: "inbox"}[asked.archived]
    items = await agent.filing.change(
        asked.message_refs, box=box, is_read=asked.read, is_answered=asked.answered
    )
    return _changed(agent, "mark", items)


@router.post("/move")
async def move_mail(agent: Caller, asked: requests.MoveMail) -> ChangedMail:
    """An unknown box is made. Trash, Spam, Sent and Drafts are refused."""
    items = await agent.filing.change(asked.message_refs, box=asked.destination_box)
    return _changed(agent, "move", items)


@router.post("/archive")
async def archive_mail(agent: Caller, asked: requests.SomeMail) -> ChangedMail:
    return _changed(agent, "archive", await agent.filing.change(asked.message_refs, box="archive"))


async def _files(agent: Agent, asked: requests.Content) -> list[File]:
    if asked.notify_block is not None or asked.notify_auth is not None:
        raise HTTPException(
            422, "mailhold puts no sender's text in a wake-up. Leave out the notify fields."
        )
    return await files_from(agent, [FromFolder(path=each.path) for each in asked.attachments])


def _identity(agent: Agent) -> dict[str, Any]:
    return {"principal_id": agent.grant.name, "address": agent.boxes.address}


def _one(agent: Agent, operation: str, item: Item) -> OneMail:
    return OneMail(**_identity(agent), operation=operation, message=MailMessage.of(item))


def _changed(agent: Agent, operation: str, items: Sequence[Item]) -> ChangedMail:
    messages = [MailMessage.of(item) for item in items]
    return ChangedMail(
        **_identity(agent), operation=operation, message_count=len(messages), messages=messages
    )
