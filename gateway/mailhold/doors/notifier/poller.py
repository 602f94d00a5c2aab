"""One agent's polls: each looks at its inbox, may wake it, and is recorded."""

import asyncio
import contextlib
import hashlib
import socket
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import structlog

from mailhold import clock, tasks
from mailhold.agent import Agent, Agents
from mailhold.agent.notifying import Notifier, Outcome
from mailhold.config.schema import Wake
from mailhold.doors.notifier import schedule
from mailhold.doors.notifier.command import still_runs
from mailhold.doors.notifier.waking import Busy, NotWoken, Round, Waker, WakeUp
from mailhold.errors import MailholdError, UnknownToken

log = structlog.get_logger()

# A busy store changes hundreds of times a second.
_PAUSE_SECONDS = 0.2


class Poller:
    def __init__(self, agents: Agents, wake: Wake, waker: Waker, url: str) -> None:
        self._agents = agents
        self._wake = wake
        self._waker = waker
        self._url = url
        self._round: asyncio.Task[None] | None = None
        self._work: Round | None = None
        self._machine = None if isinstance(agents.settings.store, Path) else socket.gethostname()

    async def run(self) -> NoReturn:
        try:
            with self._agents.changes() as changed:
                while True:
                    try:
                        await tasks.wait(changed, await self._step())
                    except UnknownToken:
                        await self._end_round()
                    await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            await self._end_round()

    async def _step(self) -> float | None:
        """Poll if it is time. Returns the seconds until it may be time again."""
        agent = await self._agents.find(self._wake.name)
        if agent is None:
            await self._end_round()
            return None
        notifier = await agent.notifier.get()
        if (interval := notifier.interval_seconds) is None:
            return None
        arrival = await agent.notifier.newest_arrival(notifier.arrival)
        due = schedule.next_poll(notifier, interval, has_new_mail=arrival > notifier.arrival)
        if seconds := clock.seconds_until(due):
            return seconds
        await self._poll(agent, notifier, interval, arrival)
        return 0

    async def _poll(self, agent: Agent, notifier: Notifier, interval: int, arrival: int) -> None:
        if await self._is_busy(agent, notifier):
            return await _record(agent, Outcome.BUSY, failures=0)
        dealt_with: dict[str, Any] = {"arrival": arrival, "failures": 0, "running": None}
        in_inbox = await agent.boxes.waiting(notifier.unread_only)
        refs = await agent.notifier.needing_work(in_inbox, notifier.arrival)
        requests = await agent.notifier.requests_for_changes()
        if not (waiting := [*refs, *map(str, requests)]):
            return await _record(agent, Outcome.EMPTY, **dealt_with, announced=None)
        digest = hashlib.sha256(" ".join(sorted(waiting)).encode()).hexdigest()
        repeats = notifier.repeats if digest == notifier.announced else 0
        if repeats and clock.now() < schedule.next_reminder(notifier, interval):
            return await _record(agent, Outcome.UNCHANGED, **dealt_with)
        wake_up = WakeUp.of(self._wake, notifier, self._url, changes_asked=bool(requests))
        try:
            work = await self._waker.wake(wake_up)
        except Busy:
            return await _record(agent, Outcome.BUSY, failures=0)
        except NotWoken as error:
            return await _record(agent, Outcome.ERROR, str(error), failures=notifier.failures + 1)
        recorded = asyncio.Event()
        if work:
            self._work = work
            self._round = asyncio.create_task(self._watch(work, recorded))
        try:
            return await _record(
                agent,
                Outcome.WOKEN,
                **{**dealt_with, "running": work and work.running},
                running_on=self._machine,
                announced=digest,
                repeats=repeats + 1,
                woken_at=clock.now(),
                last_error=None,
            )
        finally:
            recorded.set()

    async def _is_busy(self, agent: Agent, notifier: Notifier) -> bool:
        if self._round and not self._round.done():
            return True
        # A command that became another user cannot be stopped, and outlasts its time limit.
        if self._work and not self._work.is_over:
            return True
        if notifier.running:
            group, until = notifier.running
            # Another machine's cannot be looked at, so it is given its time.
            is_elsewhere = notifier.running_on not in (None, self._machine)
            if clock.now() < until if is_elsewhere else still_runs(group, until):
                return True
        return await agent.notifier.has_events_in_hand()

    async def _watch(self, work: Round, recorded: asyncio.Event) -> None:
        """A command that fails may have cost a whole round, so it is not tried again early."""
        problem = None
        try:
            await work.finish()
        except NotWoken as error:
            problem = str(error)
        await recorded.wait()
        try:
            if agent := await self._agents.find(self._wake.name):
                await agent.notifier.change(lambda old: replace(old, running=None))
                if problem:
                    await _record(agent, Outcome.ERROR, problem)
        except MailholdError as error:
            log.error("cannot record a command's end", agent=self._wake.name, error=str(error))

    async def _end_round(self) -> None:
        if self._round:
            was_at_work = not self._round.done()
            await tasks.cancel([self._round])
            self._round = None
            if was_at_work and self._machine:
                # The next owner could not tell that it has been stopped.
                with contextlib.suppress(MailholdError):
                    if agent := await self._agents.find(self._wake.name):
                        await agent.notifier.change(lambda old: replace(old, running=None))


async def _record(agent: Agent, outcome: Outcome, error: str | None = None, **changes: Any) -> None:
    await agent.notifier.change(lambda old: old.after(outcome, error, **changes))
    if error:
        log.warning("cannot wake the agent", agent=agent.grant.name, why=error)
    elif outcome is Outcome.WOKEN:
        log.info("agent woken", agent=agent.grant.name)
