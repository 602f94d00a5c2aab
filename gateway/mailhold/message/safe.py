"""The one reading of a mail that agents and models are given."""

from dataclasses import dataclass, replace

from mailhold.message.characters import one_line, seen_characters
from mailhold.message.model import Attachment, Message

MAX_TEXT_CHARACTERS = 50_000
_MAX_SUBJECT_CHARACTERS = 1000
_MAX_NAME_CHARACTERS = 255


@dataclass(frozen=True, slots=True)
class SafeRead:
    subject: str
    sender_name: str
    text: str
    attachments: tuple[Attachment, ...]
    flags: tuple[str, ...]
    truncated: bool


def safe_read(message: Message) -> SafeRead:
    """What a person would see of the mail and no more, at a length that a model can take."""
    text = seen_characters(message.text)
    left_out = len(text) - MAX_TEXT_CHARACTERS
    if left_out > 0:
        text = f"{text[:MAX_TEXT_CHARACTERS]}\n\n[Cut here. Characters not shown: {left_out:,}.]"
    return SafeRead(
        subject=_line(message.subject, _MAX_SUBJECT_CHARACTERS),
        sender_name=_line(message.sender.name, _MAX_NAME_CHARACTERS) if message.sender else "",
        text=text,
        attachments=tuple(
            replace(file, name=_line(file.name, _MAX_NAME_CHARACTERS))
            for file in message.attachments
        ),
        flags=message.flags,
        truncated=left_out > 0,
    )


def _line(text: str, limit: int) -> str:
    line = one_line(seen_characters(text))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
