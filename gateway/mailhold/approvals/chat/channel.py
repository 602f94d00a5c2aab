"""What a chat service has to provide, and the ways in which it can fail."""

from dataclasses import dataclass
from typing import Protocol

from mailhold.approvals.chat.text import Text
from mailhold.errors import MailholdError
from mailhold.message.model import File


@dataclass(frozen=True, slots=True)
class Limits:
    text_units: int
    styled_spans: int
    file_bytes: int
    # Characters that the service removes without a word, and that a card must therefore spell out.
    dropped: str


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    data: str


@dataclass(frozen=True, slots=True)
class Post:
    text: Text
    buttons: tuple[Button, ...] = ()
    reply_to: str | None = None
    silent: bool = False
    wants_reply: bool = False


class Chat(Protocol):
    """Each call is one request, never repeated. Messages are named by the service's ids."""

    limits: Limits

    async def post(self, post: Post) -> str: ...

    async def edit(self, message: str, post: Post) -> None: ...

    async def upload(self, file: File, caption: Text) -> None: ...


class ChatError(MailholdError):
    """The service is down or shuts us out, so trying again later may work."""


class Busy(ChatError):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Unfit(ChatError):
    """The service will not take this message or file."""


class Gone(ChatError):
    """The message to edit has been deleted."""


class Disconnected(ChatError):
    """Nothing will work until the channel connects afresh."""
