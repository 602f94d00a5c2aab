"""What each tool takes. The schemas are flat, since some clients cannot follow a `$ref`."""

import contextlib
import json
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from mailhold.doors.bounded import bounded
from mailhold.doors.mcp.door import Json
from mailhold.followups.items import LoopKind
from mailhold.outbound.states import State

_ONE_PATH_STEP = re.compile(r"[^/.\s][^/\s]{0,299}")


def _name(text: str) -> str:
    if not (text.strip().isprintable() and _ONE_PATH_STEP.fullmatch(text.strip())):
        raise ValueError("must be given as an earlier result gave it")
    return text.strip()


def _decoded(value: Any) -> Any:
    """Some clients send a list or an object as its JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    return bounded(value)


def step(name: str) -> str:
    return quote(name, safe="")


Name = Annotated[str, AfterValidator(_name)]
Ref = Annotated[Name, Field(description="A mail's ref.")]
DraftId = Annotated[Name, Field(validation_alias=AliasChoices("draft_id", "id"))]
Addresses = Annotated[list[str] | str, BeforeValidator(_decoded)]
Index = Annotated[int, Field(ge=0, description="An attachment's index, from 0.")]
Page = Annotated[int, Field(ge=1)]
Limit = Annotated[int, Field(ge=1, le=50)]
Cursor = Annotated[Name | None, Field(description="`next` of the page before.")]
Note = Annotated[str | None, Field(description="For the reviewer. No recipient sees it.")]
InHand = Annotated[int | None, Field(description="The id of the event in hand, if any.")]
Html = Annotated[str | None, Field(description="The same text as HTML, if wanted.")]


class Arguments(BaseModel):
    # `bbc` must not pass for a mail without Bcc.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_left_out(cls, given: Any) -> Any:
        if not isinstance(bounded(given), dict):
            return given
        return {name: value for name, value in given.items() if value is not None}

    def given(self, *but: str) -> Json:
        return self.model_dump(mode="json", exclude_unset=True, exclude=set(but))


class Attachment(Arguments):
    name: str | None = None
    text: str | None = None
    content_base64: str | None = None
    media_type: str | None = None
    ref: str | None = None
    index: int | None = None
    path: str | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = self.model_fields_set
        if not (
            given - {"media_type"} in ({"name", "text"}, {"name", "content_base64"})
            or given in ({"ref", "index"}, {"path"}, {"path", "name"})
        ):
            raise ValueError("give name and text, name and content_base64, ref and index, or path")
        return self


Attachments = Annotated[
    list[Attachment],
    BeforeValidator(_decoded),
    Field(
        description="Each is {name, text}, {name, content_base64}, a mail's attachment as "
        "{ref, index}, or {path} within mailhold's own attachments folder, if it has one."
    ),
]


class ListMail(Arguments):
    box: Literal["all", "inbox", "sent"] = "all"
    unread_only: bool = False
    limit: Limit = 20
    cursor: Cursor = None


class SearchMail(Arguments):
    query: Annotated[str, Field(max_length=4000)]
    limit: Limit = 20
    cursor: Cursor = None


class ReadMail(Arguments):
    ref: Ref
    page: Page = 1


class ReadThread(Arguments):
    thread_ref: Annotated[
        Name,
        Field(
            validation_alias=AliasChoices("thread_ref", "ref"),
            description="Or the ref of any mail in it.",
        ),
    ]
    limit: Limit = 10


class ReadAttachment(Arguments):
    ref: Ref
    index: Index = 0
    page: Page = 1


class _Letter(Arguments):
    cc: Addresses | None = None
    bcc: Addresses | None = None
    attachments: Attachments | None = None
    note: Note = None
    event: InHand = None
    idempotency_key: Annotated[
        str | None, Field(description="A repeat with the same key makes no second mail.")
    ] = None


class DraftMail(_Letter):
    to: Addresses
    subject: str
    body: str
    html: Html = None
    account: Annotated[str | None, Field(description="Default: the token's first.")] = None


class DraftReply(_Letter):
    ref: Ref
    body: Annotated[str, Field(description="The new text alone. The mail is quoted below it.")]
    html: Html = None
    reply_all: bool = False


class DraftForward(_Letter):
    ref: Ref
    to: Addresses
    body: Annotated[str, Field(description="Goes above the forwarded mail.")] = ""


class OneDraft(Arguments):
    draft_id: DraftId


class ReviseDraft(OneDraft):
    to: Addresses | None = None
    cc: Addresses | None = None
    bcc: Addresses | None = None
    subject: str | None = None
    body: str | None = None
    add_attachments: Attachments | None = None
    drop_attachments: Annotated[list[Index] | None, BeforeValidator(_decoded)] = None
    event: InHand = None
    note: Note = None


class ListDrafts(Arguments):
    state: State | None = None
    thread_ref: Name | None = None
    changes_asked: Annotated[bool, Field(description="Only those to revise.")] = False
    limit: Limit = 20
    cursor: Cursor = None


class TakeEvents(Arguments):
    limit: Limit = 1
    # Clients give up on a call after about a minute.
    wait: Annotated[float, Field(ge=0, le=45, description="Seconds to wait for one.")] = 0
    restart: Annotated[bool, Field(description="First put back all that was taken.")] = False


class AcknowledgeEvent(Arguments):
    event: Annotated[int, Field(ge=1, description="Its id.")]
    note: Note = None


class FailEvent(Arguments):
    event: Annotated[int, Field(ge=1, description="Its id.")]
    reason: Note = None


class ListLoops(Arguments):
    kind: LoopKind | None = None
    limit: Limit = 20
    cursor: Cursor = None


class GetDossier(Arguments):
    name: Annotated[str, Field(max_length=320, description="A project, address, domain or name.")]
    limit: Annotated[Limit, Field(description="Of recent threads.")] = 10


class TakeSlice(Arguments):
    pass_: Annotated[Literal["intake", "review"], Field(alias="pass")] = "intake"
    limit: Limit | None = None


class ApplyEnvelope(Arguments):
    envelope: Annotated[
        dict[str, Any], BeforeValidator(_decoded), Field(description="{version, pass, decisions}")
    ]


class _Flat(GenerateJsonSchema):
    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(arguments: type[Arguments]) -> Json:
    schema = arguments.model_json_schema(schema_generator=_Flat)
    definitions = schema.pop("$defs", {})

    def flat(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        named = definitions.get(part.get("$ref", "").rpartition("/")[2], {})
        return {
            key: flat(value)
            for key, value in (named | part).items()
            if key not in ("$ref", "title") and value is not None
        }

    return dict(flat(schema))
