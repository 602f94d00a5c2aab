"""An account's tokens on disk. The file is replaced whole, and is its owner's alone."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from mailhold.config.oauth import OAuth
from mailhold.errors import MailholdError
from mailhold.oauth.errors import SignInNeeded

# Several times the size of Microsoft's tokens, which are the longest.
_ROOM_BYTES = 32 * 1024
_LOCK_SECONDS = 45
NOBODY = "Nobody has signed in yet."


class Tokens(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    access_token: str = Field(repr=False)
    refresh_token: str = Field(repr=False)
    refresh_at: AwareDatetime
    expires_at: AwareDatetime
    signed_in_at: AwareDatetime
    # When the sign-in itself ends, if the server has said so.
    ends_at: AwareDatetime | None = None
    issued_for: tuple[str, str, str]


def purpose_of(oauth: OAuth) -> tuple[str, str, str]:
    return oauth.address.lower(), oauth.client_id, oauth.token_url


def read(oauth: OAuth) -> Tokens:
    file = oauth.token_file
    try:
        tokens = Tokens.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        raise SignInNeeded(oauth, NOBODY) from None
    except ValidationError:
        raise SignInNeeded(oauth, f"{file} is damaged.") from None
    except OSError as error:
        raise MailholdError(
            f"{file} cannot be read: {error.strerror}. It must belong to the user that runs "
            "mailhold."
        ) from None
    return fit_for(oauth, tokens)


def fit_for(oauth: OAuth, tokens: Tokens) -> Tokens:
    if tokens.issued_for != purpose_of(oauth):
        raise SignInNeeded(oauth, "Its address, client_id or token_url has changed since the last.")
    return tokens


@contextlib.contextmanager
def locked(oauth: OAuth) -> Iterator[None]:
    """For all writing, by one process at a time. First ends a write that a crash cut short."""
    file = oauth.token_file
    try:
        file.parent.mkdir(0o700, exist_ok=True)
        with FileLock(file.with_suffix(".lock"), timeout=_LOCK_SECONDS, mode=0o600):
            with contextlib.suppress(FileNotFoundError, ValidationError):
                Tokens.model_validate_json(_staged(oauth).read_bytes())
                _staged(oauth).replace(file)
            yield
    except Timeout:
        raise MailholdError(f"Another process is still renewing {file}.") from None
    except OSError as error:
        raise MailholdError(
            f"{file} cannot be written: {error.strerror}. Check the free space, and that its "
            "folder belongs to the user that runs mailhold."
        ) from None


def make_room(oauth: OAuth) -> None:
    """Takes the space first, so that a full disk shows before a refresh token has been spent."""
    _stage(oauth, b"")


def write(oauth: OAuth, tokens: Tokens) -> None:
    _stage(oauth, tokens.model_dump_json(indent=2).encode())
    _staged(oauth).replace(oauth.token_file)
    folder = os.open(oauth.token_file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _staged(oauth: OAuth) -> Path:
    return oauth.token_file.with_suffix(".new")


def _stage(oauth: OAuth, data: bytes) -> None:
    # Not truncated on opening, which would give back the room. JSON may end in spaces.
    descriptor = os.open(_staged(oauth), os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    with os.fdopen(descriptor, "wb") as stream:
        os.fchmod(descriptor, 0o600)
        stream.write(data.ljust(_ROOM_BYTES))
        stream.truncate(len(data) or _ROOM_BYTES)
        stream.flush()
        os.fsync(descriptor)
