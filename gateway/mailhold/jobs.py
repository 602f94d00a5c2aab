"""Work that `run` does on a schedule. Each job is a command too, for those who prefer cron."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import partial
from typing import NoReturn

import structlog

from mailhold import clock, tasks
from mailhold.errors import MailholdError, Refused
from mailhold.store import Store, Tx, facts, health

log = structlog.get_logger()

_SCOPE = "jobs"
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 60, 1800

# From the start of the last run that worked, the time of the next.
Schedule = Callable[[datetime], datetime]


@dataclass(frozen=True, slots=True)
class Job:
    """It first runs as soon as the service has started, and once only after a long stop."""

    name: str
    schedule: Schedule
    work: Callable[[], Awaitable[object]]


def every(**span: float) -> Schedule:
    return lambda last: last + timedelta(**span)


def daily(at: time, zone: tzinfo) -> Schedule:
    """A time that the clocks skip or repeat still comes once on that day."""

    def after(last: datetime) -> datetime:
        day = last.astimezone(zone).date()
        days = (day + timedelta(days=ahead) for ahead in range(3))
        times = (datetime.combine(each, at, zone).astimezone(UTC) for each in days)
        return next(moment for moment in times if moment > last)

    return after


@contextlib.asynccontextmanager
async def alone(store: Store, name: str, patience: float = 120) -> AsyncIterator[None]:
    """One such block at a time, over all processes. A job's work takes this for itself."""
    async with store.alone(f"job-{name}", patience) as is_ours:
        if not is_ours:
            raise Refused(f"Another run of {name} is under way. Try again when it has ended.")
        yield


async def keep_to_schedule(store: Store, job: Job, is_ready: Callable[[], bool]) -> NoReturn:
    """Waits a little for `is_ready`, so that a job does not judge mail that is about to come."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(60):
            while not is_ready():
                await asyncio.sleep(0.2)
    stored = await store.read(facts.get, _SCOPE, job.name)
    last = datetime.fromisoformat(stored) if stored else None
    failures, retry_at = 0, None
    while True:
        with store.changes.listen() as changed:
            while (wait := _seconds_to_go(job, last, retry_at)) > 0:
                await tasks.wait(changed, wait)
        started, problem = clock.now(), await _attempt(job)
        if problem is None:
            last, failures, retry_at = started, 0, None
        else:
            failures += 1
            wait = _FIRST_RETRY_SECONDS * tasks.backoff(failures, _LONGEST_RETRY_SECONDS / 60)
            retry_at = min(clock.after(wait), job.schedule(clock.now()))
        await tasks.until_stored(partial(store.write, _record, job.name, started, problem))


def _seconds_to_go(job: Job, last: datetime | None, retry_at: datetime | None) -> float:
    now = clock.now()
    if retry_at is None and (last is None or last > now + timedelta(days=1)):
        # A run that lies far ahead was timed by a wrong clock.
        return 0
    return ((retry_at or job.schedule(last or now)) - now).total_seconds()


async def _attempt(job: Job) -> str | None:
    try:
        await job.work()
    except MailholdError as error:
        log.warning("a job failed", job=job.name, error=str(error))
        return str(error)
    except Exception:
        log.exception("a job failed unexpectedly", job=job.name)
        return "mailhold met an error of its own. The log has the details."
    return None


def _record(tx: Tx, name: str, started: datetime, problem: str | None) -> None:
    if problem is None:
        facts.put(tx, _SCOPE, {name: started.isoformat()})
    detail = problem or f"Last ran at {started.isoformat(timespec='seconds')}."
    health.report(tx, health.JOB, name, problem is None, detail)
