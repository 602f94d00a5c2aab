"""Mail for an embedded mailbox: written from a few fields, or taken as it was saved."""

import codecs
from email.utils import parseaddr

from pydantic import BaseModel, ConfigDict, Field

from mailhold import clock
from mailhold.errors import Refused, SettingsError, TooLarge
from mailhold.message.addresses import checked_address
from mailhold.message.compose import Letter, compose
from mailhold.message.model import Identity
from mailhold.message.wire import split_headers, with_crlf

SENDER = "pat@customer.example"
SUBJECT = "Question"
MOST_BYTES = 25 * 2**20


class Incoming(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_by_name=True, hide_input_in_errors=True)

    text: str
    subject: str = SUBJECT
    sender: str = Field(default=SENDER, alias="from")
    in_reply_to: str | None = Field(default=None, pattern=r"^<[!-;=?-~]{1,900}>$")


def composed(mail: Incoming, to: str) -> bytes:
    author = Identity(checked_address(mail.sender), parseaddr(mail.sender)[0])
    letter = Letter(to=to, subject=mail.subject, body=mail.text)
    raw = compose(letter, [author], now=clock.now()).raw
    if parent := mail.in_reply_to:
        raw = f"In-Reply-To: {parent}\r\nReferences: {parent}\r\n".encode() + raw
    return checked(raw)


def checked(saved: bytes) -> bytes:
    if len(saved) > MOST_BYTES:
        raise too_large()
    raw = as_on_the_wire(saved)
    if raw.startswith(b"From "):
        raw = raw.partition(b"\r\n")[2]
    if not split_headers(raw)[0]:
        raise Refused("That is not a mail: it must start with a header, as an .eml file does.")
    return raw


def too_large() -> TooLarge:
    return TooLarge(f"The sandbox takes mail of {MOST_BYTES >> 20} MiB at most.")


def as_on_the_wire(saved: bytes) -> bytes:
    if saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        saved = saved.decode("utf-16", "replace").encode()
    return with_crlf(saved.removeprefix(codecs.BOM_UTF8).lstrip())


def mailbox_address(text: str) -> str:
    try:
        return checked_address(text)
    except Refused as error:
        raise SettingsError(f"The sandbox's address cannot be used. {error}") from None
