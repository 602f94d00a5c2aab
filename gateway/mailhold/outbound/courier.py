"""Takes approved drafts out. On SQLite one process at a time does this; on PostgreSQL, any."""

import asyncio
import math
from collections.abc import Collection, Coroutine
from datetime import datetime
from functools import partial
from typing import Any

import structlog

from mailhold import clock, tasks
from mailhold.cluster.member import Member
from mailhold.config import Account, Settings
from mailhold.errors import MailholdError
from mailhold.outbound import copies, outcomes, relay
from mailhold.outbound.policy import Policy
from mailhold.outbound.states import State, Step
from mailhold.store import Store, Tx, claims, clock_changes, drafts, locks, processes
from mailhold.store.claims import Claim, InFlight

log = structlog.get_logger()

# How long a stop waits for mail in flight, which would otherwise end as `unknown`.
GRACE_SECONDS = 8

# While others write without a pause, a round after each write would only hold them up.
_REST_IN_A_FLOOD = 0.05
# A process that dies changes nothing in the store, so nobody is woken.
_CHECK_ON_OTHERS_SECONDS = 1

# The claims, the accounts that are owed a copy in Sent, and when to look again.
_Plan = tuple[list[Claim], set[str], list[datetime | None]]


class Courier:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._id = store.presence.id if store.presence else None
        self._lifetime = Policy(settings, holding_recorded=False).lifetime
        # By claim, since an attempt that was taken from us may outlast the start of the next.
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._copying: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Be a courier until cancelled. On SQLite, once any stand-in has stepped down."""
        if self._store.presence:
            await self._work(standing_in=False)
        else:
            async with self._store.alone(locks.COURIER, math.inf):
                await self._work(standing_in=False)

    async def stand_in(self) -> None:
        """Be the courier until nothing is left to do, unless that is another process's work."""
        store = self._store
        if not await store.read(claims.has_work):
            return
        if store.presence is None:
            async with store.alone(locks.COURIER) as is_ours:
                if is_ours:
                    await self._work(standing_in=True)
        elif not await asyncio.to_thread(store.is_served):
            async with Member(store.presence.id, self._settings).enrolled(store):
                await self._work(standing_in=True)

    async def try_login(self, account: Account) -> None:
        await relay.try_login(account, await self._store.read(claims.policy, self._settings))

    async def _work(self, *, standing_in: bool) -> None:
        with self._store.changes.listen() as changed:
            try:
                while not (standing_in and await self._may_step_down()):
                    due = await self._round(changed)
                    if changed.is_set() and not self._sending:
                        await asyncio.sleep(_REST_IN_A_FLOOD)
                    await tasks.wait(changed, clock.seconds_until(due))
            finally:
                await self._wind_down()

    async def _may_step_down(self) -> bool:
        if self._sending or self._copying:
            return False
        if not await self._store.read(claims.has_work):
            return True
        return await asyncio.to_thread(self._store.is_served)

    async def _round(self, changed: asyncio.Event) -> datetime | None:
        """Start all that is due, and say when the next thing will be."""
        now, copying = clock.now(), set(self._copying)
        granted, owed, times = await tasks.until_stored(partial(self._next, now))
        for claim in granted:
            _start(self._sending, claim.token, claim.draft.id, self._deliver(claim), changed)
        for account in self._settings.accounts:
            if account.name in owed and account.name not in copying:
                work = copies.file_copies(account, self._settings, self._store)
                _start(self._copying, account.name, account.name, work, changed)
        return min(filter(None, times), default=None)

    async def _next(self, now: datetime) -> _Plan:
        """Reads first: most changes leave a courier nothing to do, and writes take turns."""
        in_hand = set(self._sending)
        waiting = await self._store.read(self._plan_without_writing, in_hand, now)
        return waiting or await self._store.write(self._plan, in_hand, now)

    def _plan_without_writing(
        self, tx: Tx, in_hand: Collection[str], now: datetime
    ) -> _Plan | None:
        if claims.may_grant(tx, now) or ((expiry := self._next_expiry(tx)) and expiry <= now):
            return None
        if not claims.has_work(tx):
            return [], set(), [expiry]
        if self._abandoned(tx, in_hand) or clock_changes.has_stale_waits(tx):
            return None
        return self._plan_with(tx, [], now)

    def _plan(self, tx: Tx, in_hand: Collection[str], now: datetime) -> _Plan:
        self._settle_abandoned(tx, in_hand)
        clock_changes.restart_waits(tx)
        granted = claims.grant(tx, self._settings, self._id)
        drafts.expire(tx, now - self._lifetime)
        return self._plan_with(tx, granted, now)

    def _plan_with(self, tx: Tx, granted: list[Claim], now: datetime) -> _Plan:
        times = [claims.next_due(tx, now), self._next_expiry(tx)]
        if self._id and any(flight.carrier != self._id for flight in claims.in_flight(tx)):
            times.append(clock.after(_CHECK_ON_OTHERS_SECONDS))
        return granted, claims.accounts_owed_copies(tx, now), times

    def _next_expiry(self, tx: Tx) -> datetime | None:
        oldest = drafts.oldest_held(tx)
        return oldest and oldest + self._lifetime

    async def _deliver(self, claim: Claim) -> None:
        try:
            outcome = await relay.release(claim, self._settings, self._store)
        except Exception:
            log.exception("sending failed unexpectedly", draft=claim.draft.id)
            outcome = None
        finish = partial(self._store.write, outcomes.report, self._settings, claim, outcome)
        draft = await tasks.until_stored(finish)
        is_unsent = outcome is not None and outcome.step in (Step.DEFER, Step.FAIL)
        if is_unsent and draft.attempts != claim.draft.attempts:
            # Its state is another attempt's, so "mail sent" would read as a second send.
            log.info("mail was taken over before it left this process", draft=draft.id)
            return
        report = log.info if draft.state in (State.SENT, State.FILED) else log.warning
        name = "deferred" if draft.state is State.APPROVED else draft.state
        report(
            f"mail {name}",
            draft=draft.id,
            ref=draft.parent_ref,
            approved_by=draft.decided_by,
            error=draft.error,
        )

    def _abandoned(self, tx: Tx, in_hand: Collection[str]) -> list[InFlight]:
        """What is `sending` in nobody's hands."""
        presence = self._store.presence

        def is_carried(flight: InFlight) -> bool:
            if flight.carrier == self._id:
                return flight.token in in_hand
            if presence is None:
                return False
            return not presence.is_settled or flight.carrier in processes.present(tx)

        return [flight for flight in claims.in_flight(tx) if not is_carried(flight)]

    def _settle_abandoned(self, tx: Tx, in_hand: Collection[str]) -> None:
        for flight in self._abandoned(tx, in_hand):
            may_wake = self._id is not None and flight.carrier != self._id
            outcomes.abandon(tx, self._settings, flight, may_wake=may_wake)

    async def _wind_down(self) -> None:
        try:
            if self._sending:
                await asyncio.wait(self._sending.values(), timeout=GRACE_SECONDS)
        finally:
            await tasks.cancel([*self._sending.values(), *self._copying.values()])
        await self._store.write(self._settle_abandoned, ())


def _start(
    running: dict[str, asyncio.Task[None]],
    key: str,
    name: str,
    work: Coroutine[Any, Any, None],
    changed: asyncio.Event,
) -> None:
    def done(task: asyncio.Task[None]) -> None:
        del running[key]
        if task.cancelled() or (error := task.exception()) is None:
            changed.set()
        elif isinstance(error, MailholdError):
            log.warning("the courier will try a task again", task=name, error=str(error))
        else:
            log.error("the courier failed at a task", task=name, exc_info=error)

    running[key] = asyncio.create_task(work)
    running[key].add_done_callback(done)
