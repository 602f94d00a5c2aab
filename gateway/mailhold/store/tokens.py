"""Tokens that rotate, on PostgreSQL. All of this blocks.

A refresh token works once. So the turn to renew outlasts its holder's silence, unlike a lease, and
what a renewal brings is stored whatever has become of the process's duties.
"""

import contextlib
import contextvars
import hashlib
import json
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog

from mailhold import clock
from mailhold.errors import MailholdError, StoreError
from mailhold.private_files import replacing
from mailhold.store import facts
from mailhold.store.backend import T, Tx
from mailhold.store.database import Store

log = structlog.get_logger()

Json = dict[str, Any]

# Shorter than the time by which tokens are renewed ahead, so a dead holder interrupts nothing.
TURN_SECONDS = 120
PATIENCE_SECONDS = 10.0
_RETRY_SECONDS = 0.1
_TOKENS, _TURNS, _STAMPS = "tokens", "token-turns", ("token-stamps", "all")


def stamps(tx: Tx) -> dict[str, str]:
    """By name, something short that changes whenever the tokens do."""
    return facts.get(tx, *_STAMPS) or {}


def stamp_of(tokens: Json | None) -> str:
    return hashlib.sha256(json.dumps(tokens, sort_keys=True).encode()).hexdigest()[:16]


class Slot:
    """One sign-in's tokens. `spare` is a file for those that the database could not take yet."""

    def __init__(self, store: Store, name: str, spare: Path) -> None:
        self.name = name
        self._store = store
        self._spare = spare
        # The stamp of the tokens that were spent, and those that came for them.
        self._unsaved: tuple[str, Json] | None = None

    def read(self) -> Json | None:
        if unsaved := self._unsaved:
            return unsaved[1]
        found: Json | None = self._store.read_now(facts.get, _TOKENS, self.name)
        return found

    def put(self, tokens: Json, unless: Callable[[Json], bool] = lambda kept: False) -> None:
        def put(tx: Tx) -> None:
            if not ((kept := facts.get(tx, _TOKENS, self.name)) and unless(kept)):
                self._put(tx, tokens)

        self._write(put)

    def recover(self) -> None:
        """Store what a process here renewed during an outage that it did not outlive."""
        try:
            spent, fresh = json.loads(self._spare.read_bytes())
        except (OSError, TypeError, ValueError):
            return
        self._replace(spent, fresh)

    def renew(self, exchange: Callable[[Json | None], Json | None]) -> Json | None:
        """`exchange` is given the newest tokens, and may hand those back."""
        if unsaved := self._unsaved:
            self._replace(*unsaved)
        self.recover()
        turn = secrets.token_hex(8)
        fresh = kept = None
        try:
            fresh = kept = self._wait_for_turn(turn)
            fresh = exchange(kept)
        finally:
            if fresh is None or fresh == kept:
                with contextlib.suppress(StoreError):
                    self._write(lambda tx: self._end_turn(tx, turn))
            else:
                self._keep(stamp_of(kept), fresh)
        return fresh

    def _wait_for_turn(self, turn: str) -> Json | None:
        def is_free(tx: Tx) -> bool:
            other = facts.get(tx, _TURNS, self.name)
            return not other or abs(clock.now().timestamp() - other["at"]) > TURN_SECONDS

        def take(tx: Tx) -> tuple[bool, Json | None]:
            if is_ours := is_free(tx):
                facts.put(tx, _TURNS, {self.name: {"id": turn, "at": clock.now().timestamp()}})
            return is_ours, facts.get(tx, _TOKENS, self.name)

        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while True:
            if self._store.read_now(is_free) and (taken := self._write(take))[0]:
                return taken[1]
            if time.monotonic() > give_up_at:
                raise MailholdError("Another process is still renewing the sign-in. Try again.")
            time.sleep(_RETRY_SECONDS)

    def _end_turn(self, tx: Tx, turn: str) -> None:
        if (facts.get(tx, _TURNS, self.name) or {}).get("id") == turn:
            facts.put(tx, _TURNS, {self.name: None})

    def _keep(self, spent: str, fresh: Json) -> None:
        try:
            self._replace(spent, fresh)
        except StoreError:
            log.error("a renewed sign-in waits here until the database is back")
            self._unsaved = spent, fresh
            with contextlib.suppress(OSError), replacing(self._spare) as stream:
                stream.write(json.dumps([spent, fresh]).encode())
            threading.Thread(target=self._keep_trying, daemon=True).start()

    def _keep_trying(self) -> None:
        while unsaved := self._unsaved:
            time.sleep(_RETRY_SECONDS)
            with contextlib.suppress(StoreError):
                self._replace(*unsaved)

    def _replace(self, spent: str, fresh: Json) -> None:
        def replace(tx: Tx) -> None:
            # Otherwise they are there already, or somebody has signed in since.
            if stamp_of(facts.get(tx, _TOKENS, self.name)) == spent:
                self._put(tx, fresh)

        self._write(replace)
        if self._unsaved in (None, (spent, fresh)):
            self._unsaved = None
            with contextlib.suppress(OSError):
                self._spare.unlink()

    def _put(self, tx: Tx, tokens: Json) -> None:
        facts.put(tx, _TOKENS, {self.name: tokens})
        facts.put(tx, _TURNS, {self.name: None})
        facts.put(tx, _STAMPS[0], {_STAMPS[1]: stamps(tx) | {self.name: stamp_of(tokens)}})

    def _write(self, change: Callable[[Tx], T]) -> T:
        """Under no lease."""
        return contextvars.Context().run(self._store.write_now, change)
