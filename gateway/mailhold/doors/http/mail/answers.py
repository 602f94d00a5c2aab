"""What Houmao's client accepts: no further field and no blank name, or the whole answer fails."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel

from mailhold.agent.items import Item

_LONGEST_PREVIEW = 240


class Participant(BaseModel):
    address: str
    display_name: str | None = None


class MailAttachment(BaseModel):
    attachment_id: str
    kind: Literal["mime_part"] = "mime_part"
    media_type: str
    size_bytes: int
    label: str | None


class MailMessage(BaseModel):
    message_ref: str
    thread_ref: str
    box: str
    created_at_utc: str
    subject: str
    sender: Participant
    to: list[Participant]
    cc: list[Participant]
    reply_to: list[Participant]
    attachments: list[MailAttachment]
    body_preview: str
    body_text: str | None
    read: bool
    unread: bool
    answered: bool
    archived: bool

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(
            message_ref=item.ref,
            thread_ref=item.thread_ref,
            box=item.standing.box,
            created_at_utc=item.at.isoformat(),
            subject=item.subject.strip() or "(no subject)",
            sender=Participant(
                address=item.sender.address.strip() or "unknown@unknown.invalid",
                display_name=item.sender.name.strip() or None,
            ),
            to=_participants(item.to),
            cc=_participants(item.cc),
            reply_to=_participants(item.reply_to),
            attachments=[
                MailAttachment(
                    attachment_id=str(index),
                    media_type=file.media_type.strip() or "application/octet-stream",
                    size_bytes=file.size,
                    label=file.name.strip() or None,
                )
                for index, file in enumerate(item.attachments)
            ],
            body_preview=_preview(item.preview),
            body_text=item.text,
            read=item.standing.is_read,
            unread=not item.standing.is_read,
            answered=item.standing.is_answered,
            archived=item.standing.box == "archive",
        )


class _Identity(BaseModel):
    schema_version: Literal[1] = 1
    # The client knows two transports. This is the one that stands for a real mail server.
    transport: Literal["stalwart"] = "stalwart"
    principal_id: str
    address: str


class MailStatus(_Identity):
    bindings_version: str


class MailList(_Identity):
    box: str
    message_count: int
    open_count: int
    unread_count: int
    messages: list[MailMessage]


class OneMail(_Identity):
    operation: str
    message: MailMessage


class ChangedMail(_Identity):
    operation: str
    message_count: int
    messages: list[MailMessage]


def _participants(addresses: Iterable[str]) -> list[Participant]:
    return [Participant(address=address) for address in addresses if address.strip()]


def _preview(text: str) -> str:
    line = " ".join(text.split(maxsplit=_LONGEST_PREVIEW)[:_LONGEST_PREVIEW])
    if len(line) > _LONGEST_PREVIEW or line.endswith("…"):
        return f"{line.removesuffix('…')[: _LONGEST_PREVIEW - 3]}..."
    return line
