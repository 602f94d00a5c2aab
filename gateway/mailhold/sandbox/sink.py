"""What has reached the sandbox's SMTP server."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from mailhold.message.model import Attachment
from mailhold.message.parse import parse_message
from mailhold.sandbox.servers import ReceivedMail


@dataclass(frozen=True, slots=True, kw_only=True)
class SentMail:
    """A mail as its recipients would have got it."""

    message_id: str
    # The envelope, so `recipients` has Bcc too.
    sender: str
    recipients: tuple[str, ...]
    subject: str
    text: str
    attachments: tuple[Attachment, ...]
    raw: bytes = field(repr=False)

    @classmethod
    def of(cls, mail: ReceivedMail) -> Self:
        message = parse_message(mail.raw)
        return cls(
            message_id=message.message_id or "",
            sender=mail.sender,
            recipients=tuple(mail.recipients),
            subject=message.subject,
            text=message.text,
            attachments=message.attachments,
            raw=mail.raw,
        )


def as_json(mail: SentMail) -> dict[str, Any]:
    fields = asdict(mail) | {"raw": mail.raw.decode(errors="replace")}
    return {"from" if name == "sender" else name: value for name, value in fields.items()}
