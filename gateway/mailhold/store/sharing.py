"""Lets writes that are waiting share one transaction, and so one wait for the disk."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeAlias

from sqlalchemy import Connection

from mailhold.errors import StoreError

Change: TypeAlias = Callable[[Connection], Any]
_Waiting: TypeAlias = tuple[Change, Future[Any]]

# So that a decision never waits long behind a flood.
MOST_AT_ONCE = 16


class SharedWrites:
    def __init__(self, write: Callable[[Change], Any]) -> None:
        self._write = write
        self._waiting: deque[_Waiting] = deque()

    def add(self, change: Change) -> Future[Any]:
        """Its outcome comes only after the commit. `flush` must follow each call."""
        outcome: Future[Any] = Future()
        self._waiting.append((change, outcome))
        return outcome

    def flush(self) -> None:
        """From one thread only."""
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), MOST_AT_ONCE))]
        if batch := [each for each in taken if each[1].set_running_or_notify_cancel()]:
            self._commit(batch)

    def _commit(self, batch: list[_Waiting]) -> None:
        try:
            results = self._write(lambda tx: [change(tx) for change, _ in batch])
        except Exception as error:
            for each in batch:
                if len(batch) == 1 or isinstance(error, StoreError):
                    each[1].set_exception(error)
                else:
                    # One refusal has rolled all of them back.
                    self._commit([each])
        else:
            for (_, outcome), result in zip(batch, results, strict=True):
                outcome.set_result(result)
