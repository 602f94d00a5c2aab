"""The notifier's settings, in the shapes of Houmao's client. No request names a URL or command."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, HTTPException
from pydantic import AfterValidator, BaseModel, Field

from mailhold import clock
from mailhold.agent.notifying import Notifier, Poll
from mailhold.config.schema import LONGEST_INTERVAL
from mailhold.doors.http.guard import Caller
from mailhold.doors.http.shapes import Asked, storable

router = APIRouter(prefix="/v1/mail-notifier", tags=["notifier"])


def _true(value: bool) -> bool:
    if not value:
        raise ValueError("must be true. DELETE turns the notifier off")
    return value


Mode = Literal["any_inbox", "unread_only"]
ErrorPolicy = Literal["continue_current", "clear_context"]
Render = Literal["enabled", "disabled"]
AuthMode = Literal["permissive-log", "required"]
Verifier = Literal["none", "shared-token"]
Appendix = Annotated[str, Field(max_length=4000), AfterValidator(storable)]
Token = Annotated[str, Field(max_length=500, pattern=r"\S"), AfterValidator(storable)]
Chars = Annotated[int, Field(ge=1, le=10**9)]


class NotifierChange(Asked):
    """The `notify_block_*` settings are kept but do nothing: no sender's text is ever passed on."""

    schema_version: Annotated[int, Field(ge=1, le=1)] = 1
    enabled: Annotated[bool, AfterValidator(_true), Field(json_schema_extra={"const": True})] = True
    interval_seconds: Annotated[int, Field(ge=1, le=LONGEST_INTERVAL)]
    mode: Mode = "any_inbox"
    appendix_text: Annotated[Appendix | None, Field(description="Kept if left out.")] = None
    context_error_policy: ErrorPolicy = "continue_current"
    pre_notification_context_action: Literal["none", "compact"] = "none"
    notify_block_render: Render | None = None
    notify_block_auth_mode: AuthMode | None = None
    notify_block_auth_verifier: Verifier | None = None
    notify_block_shared_tokens: Annotated[list[Token], Field(max_length=50)] | None = None
    notify_block_per_message_chars: Chars | None = None
    notify_block_total_chars: Chars | None = None

    def options(self) -> dict[str, Any]:
        given = self.model_dump(exclude_none=True).items()
        return {name: value for name, value in given if name.startswith(("notify_", "context_"))}


class NotifierStatus(BaseModel):
    """Houmao's client refuses any further field."""

    schema_version: Literal[1] = 1
    enabled: bool
    interval_seconds: int | None
    mode: Mode
    appendix_text: str
    context_error_policy: ErrorPolicy = "continue_current"
    pre_notification_context_action: Literal["none"] = "none"
    notify_block_render: Render = "enabled"
    notify_block_auth_mode: AuthMode = "permissive-log"
    notify_block_auth_verifier: Verifier = "none"
    notify_block_shared_tokens: list[str] = Field(default_factory=list)
    notify_block_per_message_chars: int = 512
    notify_block_total_chars: int = 2048
    supported: bool = True
    support_error: str | None = None
    last_poll_at_utc: datetime | None
    last_notification_at_utc: datetime | None
    last_error: str | None

    @classmethod
    def of(cls, notifier: Notifier) -> Self:
        return cls(
            enabled=notifier.interval_seconds is not None,
            interval_seconds=notifier.interval_seconds,
            mode="unread_only" if notifier.unread_only else "any_inbox",
            appendix_text=notifier.appendix,
            last_poll_at_utc=notifier.polls[0].at if notifier.polls else None,
            last_notification_at_utc=notifier.woken_at,
            last_error=notifier.last_error,
            **notifier.options or {},
        )


class Polls(BaseModel):
    polls: list[Poll]


@router.get("")
async def get_notifier(agent: Caller) -> NotifierStatus:
    return NotifierStatus.of(await agent.notifier.get())


@router.put("")
async def set_notifier(agent: Caller, asked: NotifierChange) -> NotifierStatus:
    """Turn it on, or change it. The first poll comes after one interval, or with new mail."""
    if asked.pre_notification_context_action != "none":
        raise HTTPException(
            422, "mailhold cannot compact an agent's context. Leave that setting at `none`."
        )
    arrival = await agent.notifier.newest_arrival()

    def change(old: Notifier) -> Notifier:
        if old.interval_seconds is None:
            old = replace(old, since=clock.now(), arrival=arrival, announced=None, failures=0)
        return replace(
            old,
            chosen=True,
            interval_seconds=asked.interval_seconds,
            unread_only=asked.mode == "unread_only",
            appendix=old.appendix if asked.appendix_text is None else asked.appendix_text,
            options=(old.options or {}) | asked.options(),
        )

    await agent.notifier.change(change)
    return await get_notifier(agent)


@router.delete("")
async def stop_notifier(agent: Caller) -> NotifierStatus:
    """Turn it off. The other settings are kept."""
    await agent.notifier.change(lambda old: replace(old, chosen=True, interval_seconds=None))
    return await get_notifier(agent)


@router.get("/polls")
async def list_polls(agent: Caller) -> Polls:
    """The latest outcomes, newest first. Polls in a row that ended alike are counted as one."""
    return Polls(polls=list((await agent.notifier.get()).polls))
