"""How getting a token fails. Any other MailholdError may pass by itself."""

import contextlib
import shlex
from pathlib import Path

from mailhold.config.oauth import OAuth
from mailhold.errors import MailholdError

_NEEDS = "needs a sign-in: run"


class Denied(MailholdError):
    """The authorisation server said no, with one of OAuth's error codes."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class SignInNeeded(MailholdError):
    """Nothing will work until a person has signed in."""

    def __init__(self, oauth: OAuth, cause: str) -> None:
        super().__init__(f"The account {oauth.account} {_NEEDS} `{login_command(oauth)}`. {cause}")
        self.cause = cause


def asks_for_sign_in(account: str, stored_error: str | None) -> bool:
    return (stored_error or "").startswith(f"The account {account} {_NEEDS}")


def login_command(oauth: OAuth) -> str:
    """For another shell than the service's, which may not have its MAILHOLD_HOME."""
    home = f" --home {shlex.quote(str(oauth.home))}"
    with contextlib.suppress(RuntimeError):
        if oauth.home == Path.home() / ".mailhold":
            home = ""
    return f"mailhold{home} login --account {oauth.account}"
