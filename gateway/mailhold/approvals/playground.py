"""What the review page needs from the demo, so that a visitor can play the customer too."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol


@dataclass(frozen=True, slots=True)
class CustomerMail:
    """A mail as the customer has it: written by them, or received from the demo's SMTP server."""

    is_received: bool
    at: datetime
    sender: str
    recipients: tuple[str, ...]
    subject: str
    text: str
    attachments: tuple[str, ...]
    message_id: str


class Playground(Protocol):
    # The customer's address, the mailbox that they write to, and a line on who drafts the replies.
    customer: str
    mailbox: str
    agent_label: str

    async def write_in(self, subject: str, text: str, in_reply_to: str | None = None) -> None:
        """Deliver a mail from the customer. Raises `Refused` if it is unusable."""

    def conversation(self) -> Sequence[CustomerMail]:
        """Oldest first. It only ever grows."""
