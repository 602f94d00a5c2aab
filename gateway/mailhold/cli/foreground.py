"""Runs a service until a signal asks it to stop, and then exits whatever a handler is doing.

The store is safe against a kill at any moment, so leaving at once loses nothing. The orderly stop
is there to let mail in flight finish.
"""

import asyncio
import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn, Self

from mailhold.cli import signals

# How long the event loop may be blocked during a stop, and a handler linger after it.
BLOCKED_SECONDS = 5.0
LINGER_SECONDS = 1.0


class Foreground:
    def __init__(self) -> None:
        # Closed on every way out, the abrupt ones too.
        self.cleanup = contextlib.ExitStack()
        self._work: asyncio.Task[None] | None = None
        self._is_stopping = False

    def __enter__(self) -> Self:
        numbers: list[signal.Signals] = [*signals.STOP]
        # nohup ignores it on purpose.
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        self._before = {number: signal.signal(number, self._stop) for number in numbers}
        signals.release()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()
        if not self._is_stopping:
            for number, handler in self._before.items():
                signal.signal(number, handler)

    def run(self, work: Coroutine[Any, Any, None]) -> None:
        """`work` is cancelled to stop it. Unlike asyncio.run, this waits for nothing stuck."""
        loop = asyncio.new_event_loop()
        self._work = loop.create_task(work)
        # A handler's module may have taken them over as it was imported.
        for number in self._before:
            signal.signal(number, self._stop)
        try:
            with contextlib.suppress(asyncio.CancelledError):
                loop.run_until_complete(self._work)
        finally:
            has_stuck_tasks = _cancel_the_rest(loop)
        if has_stuck_tasks:
            self._leave()
        _in_background(self._leave_soon)

    def _stop(self, *_: object) -> None:
        if self._work is None or self._is_stopping or self._work.done():
            self._leave()
        self._is_stopping = True
        loop = self._work.get_loop()
        loop.call_soon_threadsafe(self._work.cancel)
        _in_background(lambda: self._leave_if_blocked(loop))

    def _leave_if_blocked(self, loop: asyncio.AbstractEventLoop) -> None:
        with contextlib.suppress(RuntimeError):
            while True:
                answered = threading.Event()
                loop.call_soon_threadsafe(answered.set)
                if not answered.wait(BLOCKED_SECONDS):
                    self._leave()
                time.sleep(0.1)

    def _leave_soon(self) -> None:
        """Python's own exit waits for threads, and a handler may be stuck in one."""
        time.sleep(LINGER_SECONDS)
        self._leave()

    def _leave(self) -> NoReturn:
        try:
            self.cleanup.close()
            sys.stdout.flush()
        finally:
            os._exit(0)


def _cancel_the_rest(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether some task refused."""
    if rest := asyncio.all_tasks(loop):
        for task in rest:
            task.cancel()
        if loop.run_until_complete(asyncio.wait(rest, timeout=LINGER_SECONDS))[1]:
            return True
    loop.close()
    return False


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()
