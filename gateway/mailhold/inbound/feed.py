"""Hands events to one consumer: at least once, in order within a thread, threads side by side."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import count
from typing import NoReturn

import structlog

from mailhold import clock, tasks
from mailhold.errors import MailholdError
from mailhold.store import Store, Tx, events, marks, remarks
from mailhold.store.events import Delivery, Progress
from mailhold.store.remarks import Remark

log = structlog.get_logger()

# Seconds until the next try. A thread waits for the first two, and then goes on without it.
QUICK_RETRIES = (1, 4)
SLOW_RETRIES = (60, 600, 3600)

Consume = Callable[[Delivery], Awaitable[None]]
_Result = tuple[Delivery, Exception | None]


class Hopeless(MailholdError):
    """A failure that trying again at once will not mend, so its thread should not wait."""


class Feed:
    def __init__(self, store: Store, consumer: str, consume: Consume, concurrency: int) -> None:
        self._store = store
        self._consumer = consumer
        self._consume = consume
        self._concurrency = concurrency
        self._running: dict[int, asyncio.Task[None]] = {}
        self._results: list[_Result] = []

    async def run(self) -> NoReturn:
        turn, patience = f"agent-{self._consumer}", 0.0
        while True:
            async with self._store.alone(turn, patience) as is_ours:
                if is_ours:
                    await self._run_alone()
            log.warning("another process runs this agent; waiting for it", agent=self._consumer)
            patience = math.inf

    async def _run_alone(self) -> NoReturn:
        await self._store.write(events.release, self._consumer, crashed=True)
        try:
            await self._hand_out()
        finally:
            await tasks.cancel(self._running.values())
            results, self._results = self._results, []
            await self._store.write(self._stop, results)

    async def _hand_out(self) -> NoReturn:
        with self._store.changes.listen() as changed:
            while True:
                results = self._results[:]
                taken, next_due = await self._next(results)
                del self._results[: len(results)]
                for delivery in taken:
                    work = self._deliver(delivery, changed)
                    self._running[delivery.event_id] = asyncio.create_task(work)
                await tasks.wait(changed, clock.seconds_until(next_due))

    async def _next(self, results: Sequence[_Result]) -> tuple[list[Delivery], datetime | None]:
        """Reads first: most changes leave nothing to do here, and writes take turns."""
        in_hand = set(self._running)
        if not results:
            has_room = len(in_hand) < self._concurrency
            look = partial(self._store.read, self._look, has_room)
            next_due, has_work = await tasks.until_stored(look)
            if not has_work:
                return [], next_due
        turn = partial(self._store.write, self._turn, results, in_hand, count())
        return await tasks.until_stored(turn)

    def _look(self, tx: Tx, has_room: bool) -> tuple[datetime | None, bool]:
        if not (has_room and marks.has_waiting(tx, self._consumer)):
            return None, False
        return events.next_due(tx, self._consumer), events.has_due(tx, self._consumer)

    async def _deliver(self, delivery: Delivery, changed: asyncio.Event) -> None:
        try:
            await self._consume(delivery)
            self._results.append((delivery, None))
        except Exception as error:
            self._results.append((delivery, error))
        finally:
            self._running.pop(delivery.event_id, None)
            changed.set()

    def _turn(
        self, tx: Tx, results: Sequence[_Result], in_hand: Collection[int], tries: Iterator[int]
    ) -> tuple[list[Delivery], datetime | None]:
        """One commit both records what ended and starts what is next."""
        self._settle(tx, results)
        if next(tries):
            # The try before may have been committed, though we never heard what it took.
            events.release(tx, self._consumer, crashed=False, but=in_hand)
        room = max(0, self._concurrency - len(in_hand))
        next_due = events.next_due(tx, self._consumer)
        return events.take(tx, self._consumer, room) if room else [], next_due

    def _stop(self, tx: Tx, results: Sequence[_Result]) -> None:
        self._settle(tx, results)
        events.release(tx, self._consumer, crashed=False)

    def _settle(self, tx: Tx, results: Sequence[_Result]) -> None:
        events.acknowledge(tx, self._consumer, [d.event_id for d, error in results if not error])
        for delivery, error in results:
            if error:
                record_failure(tx, delivery, error)


def record_failure(tx: Tx, delivery: Delivery, error: Exception, said: str = "") -> None:
    """What the agent `said` is for the reviewer and not the log, since it may quote the mail."""
    failures = delivery.failures
    if isinstance(error, Hopeless):
        failures = max(failures, len(QUICK_RETRIES))
    delays = (*QUICK_RETRIES, *SLOW_RETRIES)
    retry_at = clock.after(delays[failures]) if failures < len(delays) else None
    progress = Progress.PENDING if failures < len(QUICK_RETRIES) else Progress.SET_ASIDE
    reason = str(error) if isinstance(error, MailholdError) else type(error).__name__
    events.fail(tx, delivery, f"{reason} {said}".strip(), failures + 1, progress, retry_at)
    if progress is not Progress.SET_ASIDE:
        return
    about, agent = delivery.about, delivery.consumer
    if isinstance(about, Remark):
        # A person is waiting, and can ask again.
        remarks.decline_open(tx, [delivery.event_id], reason, said)
        log.error("the agent failed on feedback", draft=about.draft.id, agent=agent, why=reason)
    else:
        log.error("mail set aside", ref=about.ref, agent=agent, why=reason)
