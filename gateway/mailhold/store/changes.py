"""Wakes whoever waits when the store changes, in this process or another."""

import asyncio
import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator

# How soon another process's approval is noticed.
POLL_SECONDS = 0.1


class Changes:
    def __init__(self, connect: Callable[[], sqlite3.Connection]) -> None:
        self._connect = connect
        self._listeners: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}
        self._mutex = threading.Lock()
        self._stop_polling = threading.Event()

    @contextlib.contextmanager
    def listen(self) -> Iterator[asyncio.Event]:
        """An event that is set after every change. Clear it, then look, then wait."""
        event = asyncio.Event()
        with self._mutex:
            if not self._listeners:
                self._stop_polling = stop = threading.Event()
                threading.Thread(target=self._poll, args=(stop,), daemon=True).start()
            self._listeners[event] = asyncio.get_running_loop()
        try:
            yield event
        finally:
            with self._mutex:
                del self._listeners[event]
                if not self._listeners:
                    self._stop_polling.set()

    def announce(self) -> None:
        with self._mutex:
            listeners = list(self._listeners.items())
        for event, loop in listeners:
            with contextlib.suppress(RuntimeError):  # its loop has closed
                loop.call_soon_threadsafe(event.set)

    def _poll(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with contextlib.suppress(sqlite3.Error), contextlib.closing(self._connect()) as db:
                # The first look announces too: a change may have come before this thread ran.
                seen = None
                while not stop.is_set():
                    version = db.execute("PRAGMA data_version").fetchone()
                    if version != seen:
                        seen = version
                        self.announce()
                    stop.wait(POLL_SECONDS)
            stop.wait(1)
