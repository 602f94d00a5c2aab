"""Hands out access tokens, renewing each once however many connections and processes want it."""

import asyncio
import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from mailhold import clock, tasks
from mailhold.config.oauth import OAuth
from mailhold.errors import MailholdError
from mailhold.oauth import token_file
from mailhold.oauth.errors import Denied, SignInNeeded
from mailhold.oauth.token_file import Tokens

if TYPE_CHECKING:
    from mailhold.oauth.token_database import SharedTokens

log = structlog.get_logger()

LOOK_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 8.0
# A refusal can be lifted, as when an administrator unblocks the account.
DENIED_RETRY_SECONDS = 300.0


@dataclass(frozen=True, slots=True)
class _Failure:
    tokens: Tokens
    words: str
    is_denial: bool
    count: int
    retry_at: float


class _Keeper:
    """Has a thread of its own, so that a cancelled caller cannot drop a rotated token."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "oauth")
        # What the file still holds, and the tokens that replace it but could not be written.
        self.unsaved: tuple[Tokens, Tokens] | None = None
        self._failure: _Failure | None = None

    def tokens(self, oauth: OAuth, refused: str | None) -> Tokens:
        take_over(oauth)
        if self.unsaved:
            with contextlib.suppress(MailholdError), token_file.locked(oauth):
                self._save_late(oauth)
        tokens = self._newest(oauth)
        failure = self._failure if self._failure and self._failure.tokens == tokens else None
        is_good = tokens.access_token != refused and not (failure and failure.is_denial)
        if is_good and clock.now() < tokens.refresh_at:
            return tokens
        if failure is None or time.monotonic() >= failure.retry_at:
            try:
                return self._renew(oauth, tokens)
            except MailholdError as error:
                failure = self._failure = _failure(oauth, tokens, error, failure)
        if failure.is_denial:
            raise SignInNeeded(oauth, failure.words)
        if is_good and clock.now() < tokens.expires_at:
            return tokens
        raise MailholdError(failure.words)

    def _newest(self, oauth: OAuth) -> Tokens:
        stored = _read(oauth)
        return self.unsaved[1] if self.unsaved and self.unsaved[0] == stored else stored

    def _save_late(self, oauth: OAuth) -> None:
        if (newest := self._newest(oauth)) != token_file.read(oauth):
            token_file.write(oauth, newest)
        self.unsaved = None

    def _renew(self, oauth: OAuth, stale: Tokens) -> Tokens:
        from mailhold.oauth import authority

        def will_do(tokens: Tokens) -> bool:
            return tokens != stale and clock.now() < tokens.refresh_at

        if shared := in_database(oauth):
            return shared.renew(
                oauth, lambda it: it if will_do(it) else authority.refresh(oauth, it)
            )
        with token_file.locked(oauth):
            if will_do(tokens := self._newest(oauth)):
                return tokens
            stored = token_file.read(oauth)
            token_file.make_room(oauth)
            fresh = authority.refresh(oauth, tokens)
            try:
                token_file.write(oauth, fresh)
            except OSError as error:
                self.unsaved = stored, fresh
                log.error(
                    "the renewed sign-in is in memory only, until it can be written",
                    account=oauth.account,
                    error=f"{oauth.token_file}: {error.strerror}",
                )
            return fresh


def _failure(oauth: OAuth, tokens: Tokens, error: MailholdError, last: _Failure | None) -> _Failure:
    words, count = str(error), last.count + 1 if last else 1
    if isinstance(error, Denied) and error.code == "invalid_grant":
        words = f"{words} {oauth.service.why_grants_end}".strip()
    is_denial = isinstance(error, Denied)
    pause = DENIED_RETRY_SECONDS if is_denial else tasks.backoff(count, LONGEST_RETRY_SECONDS)
    if last and last.is_denial and not is_denial:
        # An outage does not bring a revoked grant back.
        words, is_denial = last.words, True
    return _Failure(tokens, words, is_denial, count, time.monotonic() + pause)


def in_database(oauth: OAuth) -> "SharedTokens | None":
    if oauth.database is None:
        return None
    from mailhold.oauth import token_database

    return token_database.tokens_of(oauth, oauth.database)


def take_over(oauth: OAuth) -> None:
    if shared := in_database(oauth):
        shared.take_over(oauth)


def _read(oauth: OAuth) -> Tokens:
    shared = in_database(oauth)
    return shared.read(oauth) if shared else token_file.read(oauth)


_keepers: dict[Path, _Keeper] = {}


async def current_tokens(oauth: OAuth, refused: str | None = None) -> Tokens:
    keeper = _keepers.get(oauth.token_file) or _keepers.setdefault(oauth.token_file, _Keeper())
    return await asyncio.wrap_future(keeper.thread.submit(keeper.tokens, oauth, refused))


async def access_token(oauth: OAuth, refused: str | None = None) -> str:
    """One that is in date, and newer than the one that a server has just `refused`."""
    return (await current_tokens(oauth, refused)).access_token


def tokens_held(oauth: OAuth) -> list[str]:
    """Every token of the account that this process knows. Asks no server."""
    keeper = _keepers.get(oauth.token_file)
    held = [*((keeper and keeper.unsaved) or ()), *filter(None, [stored_tokens(oauth)])]
    return [token for each in held for token in (each.access_token, each.refresh_token)]


def stored_tokens(oauth: OAuth) -> Tokens | None:
    try:
        return _read(oauth)
    except MailholdError:
        return None


async def sleep_until_login(oauth: OAuth | None, seconds: float) -> None:
    """Sleeps that long, or until somebody signs in anew."""
    if oauth is None:
        await asyncio.sleep(seconds)
        return
    before = await _signed_in_at(oauth)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while await _signed_in_at(oauth) == before:
                await asyncio.sleep(LOOK_SECONDS)


async def _signed_in_at(oauth: OAuth) -> datetime | None:
    tokens = await asyncio.to_thread(stored_tokens, oauth)
    return tokens.signed_in_at if tokens else None
