"""The other end of the demo's mail: what the customer wrote, and what has reached them."""

from collections.abc import Sequence

from mailhold import clock
from mailhold.approvals.playground import CustomerMail
from mailhold.errors import Refused
from mailhold.message.compose import Letter, compose
from mailhold.message.model import Identity, Message
from mailhold.message.parse import parse_message
from mailhold.sandbox import samples
from mailhold.sandbox.servers import EmbeddedImap, ReceivedMail

LONGEST_MAIL = 100_000


class Customer:
    """A `Playground`."""

    customer = samples.CUSTOMER
    mailbox = samples.SHOP

    def __init__(self, imap: EmbeddedImap, agent_label: str) -> None:
        self.agent_label = agent_label
        self._imap = imap
        self._conversation: list[CustomerMail] = []
        self._by_id: dict[str, Message] = {}

    async def write_in(self, subject: str, text: str, in_reply_to: str | None = None) -> None:
        if not text.strip():
            raise Refused("The mail has no text. Write something first.")
        if len(subject) + len(text) > LONGEST_MAIL:
            raise Refused(f"The demo takes {LONGEST_MAIL:,} characters at most. Shorten the mail.")
        if in_reply_to and in_reply_to not in self._by_id:
            raise Refused("The customer has no such mail to answer. Reload the page.")
        mail = compose(
            Letter(to=self.mailbox, subject=subject, body=text, quote=False),
            [Identity(self.customer, samples.CUSTOMER_NAME)],
            parent=self._by_id.get(in_reply_to or ""),
            now=clock.now().astimezone(),
        )
        await self.deliver(mail.raw)

    def conversation(self) -> Sequence[CustomerMail]:
        return tuple(self._conversation)

    async def deliver(self, raw: bytes) -> None:
        """Put anyone's mail in the shop's inbox."""
        await self._imap.deliver(raw)
        message = parse_message(raw)
        if message.sender and message.sender.address == self.customer:
            self._add(message, self.customer, (self.mailbox,), is_received=False)

    def receive(self, mail: ReceivedMail) -> CustomerMail:
        message = parse_message(mail.raw)
        return self._add(message, mail.sender, tuple(mail.recipients), is_received=True)

    def _add(
        self, message: Message, sender: str, recipients: tuple[str, ...], *, is_received: bool
    ) -> CustomerMail:
        mail = CustomerMail(
            is_received=is_received,
            at=clock.now(),
            sender=sender,
            recipients=recipients,
            subject=message.subject,
            text=message.text,
            attachments=tuple(attachment.name for attachment in message.attachments),
            message_id=message.message_id or "",
        )
        self._conversation.append(mail)
        if message.message_id:
            self._by_id[message.message_id] = message
        return mail
