"""What Houmao's client sends. It sends every field, nulls included."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from mailhold.doors.http.shapes import Asked, storable

MOST_REFS = 200


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def moment(text: str) -> datetime:
    try:
        at = datetime.fromisoformat(text.strip())
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("must be an ISO 8601 time, such as 2026-01-31T09:00:00Z") from None


Text = Annotated[str, AfterValidator(storable)]
Filled = Annotated[Text, AfterValidator(_filled)]


class _Request(Asked):
    schema_version: Annotated[int, Field(ge=1, le=1)] = 1


class ListMail(_Request):
    box: Filled = "inbox"
    read_state: Literal["any", "read", "unread"] = "any"
    answered_state: Literal["any", "answered", "unanswered"] = "any"
    archived: bool | None = None
    limit: Annotated[int | None, Field(gt=0, description="At most 500 are given.")] = None
    since: Annotated[str | None, Field(description="ISO 8601; UTC if it has no zone.")] = None
    include_body: bool = False

    @field_validator("since")
    @classmethod
    def _is_time(cls, since: str | None) -> str | None:
        return None if since is None else moment(since).isoformat()


class OpenMail(_Request):
    message_ref: Filled
    box: Filled | None = None


class PathAttachment(Asked):
    path: Annotated[Filled, Field(description="Within doors.http.attachments_dir.")]
    label: Filled | None = None


class Content(_Request):
    body_content: Text
    attachments: list[PathAttachment] = Field(default_factory=list)
    notify_block: Annotated[dict[str, object] | None, Field(description="Must be null.")] = None
    notify_auth: Annotated[dict[str, object] | None, Field(description="Must be null.")] = None


class SendMail(Content):
    to: Annotated[list[Filled], Field(min_length=1)]
    cc: list[Filled] = Field(default_factory=list)
    subject: Filled


class PostNote(Content):
    subject: Filled
    reply_policy: Literal["operator_mailbox", "none"] = "operator_mailbox"


class ReplyToMail(Content):
    message_ref: Filled


class SomeMail(_Request):
    message_refs: Annotated[
        list[Filled],
        Field(min_length=1, max_length=MOST_REFS, json_schema_extra={"uniqueItems": True}),
    ]

    @field_validator("message_refs")
    @classmethod
    def _no_repeats(cls, refs: list[str]) -> list[str]:
        if len(set(refs)) < len(refs):
            raise ValueError("must not name a message twice")
        return refs


class MarkMail(SomeMail):
    read: bool | None = None
    answered: bool | None = None
    archived: bool | None = None

    @model_validator(mode="after")
    def _marks_something(self) -> Self:
        if (self.read, self.answered, self.archived) == (None, None, None):
            raise ValueError("needs at least one of read, answered and archived")
        return self


class MoveMail(SomeMail):
    destination_box: Filled
