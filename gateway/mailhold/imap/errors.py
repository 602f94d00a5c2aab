"""How talking to an IMAP server fails."""

from collections.abc import Sequence

from mailhold.errors import MailholdError
from mailhold.imap.reader import Response

# Response codes (RFC 5530, and Gmail's THROTTLED) that waiting may cure.
_TEMPORARY = frozenset({"UNAVAILABLE", "INUSE", "LIMIT", "OVERQUOTA", "THROTTLED"})


class ImapError(MailholdError):
    """The connection failed. Unless this is a `CommandRefused`, connect again."""


class LoginRefused(ImapError):
    """The server turned down the user name or password."""


class CommandRefused(ImapError):
    """The server said NO or BAD. The connection is still usable."""

    def __init__(self, message: str, code: str = "", responses: Sequence[Response] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.responses = responses

    @property
    def temporary(self) -> bool:
        return self.code in _TEMPORARY
