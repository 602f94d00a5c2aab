"""What an agent asks to have sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import UnionType

from mailhold.errors import Refused
from mailhold.message.compose import Letter
from mailhold.outbound.editing import Edit
from mailhold.store.events import Delivery
from mailhold.store.remarks import Remark

LONGEST_KEY = 255


@dataclass(frozen=True, slots=True)
class Revision:
    """A change to one of the agent's own held drafts."""

    draft_id: str
    edit: Edit


@dataclass(frozen=True, slots=True)
class Proposal:
    agent: str
    mail: Letter | Revision | bytes
    account: str | None = None
    reply_to: str | None = None
    # The envelope of ready-made MIME, where it is not to be read from the headers.
    recipients: Sequence[str] | None = None
    idempotency_key: str | None = None
    # The event that the agent was handling, and whether this mail is its final word on it.
    during: Delivery | None = None
    acknowledges: bool = False
    note: str | None = None
    # Whether any stored mail that ready-made MIME names in In-Reply-To becomes its parent.
    finds_parent: bool = True

    @property
    def request(self) -> Remark | None:
        """The request for changes that the agent was handling."""
        remark = self.during.remark if self.during else None
        return remark if remark and remark.asks_for_changes else None

    def check(self) -> None:
        """A model often chooses these values, and the text "false" must not pass for True."""
        _require(self, "text", str | None, "account", "reply_to", "idempotency_key")
        _require_addresses("recipients", self.recipients or ())
        if isinstance(self.mail, Letter):
            _require(self.mail, "text", str, "body")
            _require(self.mail, "text", str | None, "subject", "html")
            _require(self.mail, "True or False", bool, "reply_all", "quote")
            for name in ("to", "cc", "bcc"):
                _require_addresses(name, getattr(self.mail, name))
        elif not isinstance(self.mail, bytes | Revision):
            raise Refused("A ready-made mail must be bytes, such as message.as_bytes() gives.")
        key = self.idempotency_key
        if key is not None and not (0 < len(key) <= LONGEST_KEY and key.isprintable()):
            raise Refused(f"An idempotency key is 1 to {LONGEST_KEY} printable characters.")


def _require(owner: object, what: str, kind: type | UnionType, *names: str) -> None:
    for name in names:
        if not isinstance(value := getattr(owner, name), kind):
            raise Refused(f"{name} must be {what}, not {type(value).__name__}.")


def _require_addresses(name: str, value: object) -> None:
    if not isinstance(value, str | list | tuple | set) or not all(
        isinstance(v, str) for v in value
    ):
        raise Refused(f"{name} must be an address or a list of addresses.")
