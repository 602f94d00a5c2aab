"""How fast a channel posts, and how long it waits."""

import asyncio
import time
from dataclasses import dataclass

from mailhold import tasks


@dataclass(frozen=True, slots=True)
class Pace:
    """Times are seconds."""

    # Between messages, once a burst is used up. Edits and files count as messages.
    interval: float
    burst: int = 3
    # The wait after a first failure. It doubles with each further one.
    retry: float = 1.0
    # How long news is collected, so that much of it makes one notice.
    gather: float = 3.0

    def backoff(self, failures: int, longest: float = 15) -> float:
        return self.retry * tasks.backoff(failures, longest)


class Pacer:
    def __init__(self, pace: Pace) -> None:
        self._interval = pace.interval
        self._credit = (pace.burst - 1) * pace.interval
        self._paid_until = 0.0

    async def ready(self) -> None:
        await asyncio.sleep(self._paid_until - self._credit - time.monotonic())

    def spend(self) -> None:
        self._paid_until = max(self._paid_until, time.monotonic()) + self._interval

    def hold(self, seconds: float) -> None:
        """Allow nothing for that long, and no burst straight after."""
        self._paid_until = max(self._paid_until, time.monotonic() + seconds + self._credit)
