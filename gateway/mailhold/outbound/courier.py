"""Takes approved drafts out, and records what became of them. One process at a time does this."""

import asyncio
from collections.abc import Collection, Coroutine
from datetime import datetime
from functools import partial
from typing import Any

import structlog

from mailhold import clock, tasks
from mailhold.config import Account, Settings
from mailhold.outbound import copies, relay, sent
from mailhold.outbound.draft import Draft
from mailhold.outbound.policy import Policy
from mailhold.outbound.relay import Outcome
from mailhold.outbound.states import State, Step
from mailhold.store import Store, Tx, claims, clock_changes, drafts, locks, pacing
from mailhold.store.claims import COURIER, Claim

log = structlog.get_logger()

# How long a stop waits for mail in flight, which would otherwise end as `unknown`.
GRACE_SECONDS = 8

# While others write without a pause, a round after each write would only hold them up.
_REST_IN_A_FLOOD = 0.05


class Courier:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._copying: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Be the courier until cancelled, once any stand-in has stepped down."""
        lock = self._store.lock(locks.COURIER)
        while not lock.acquire():
            await asyncio.sleep(0.1)
        try:
            await self._work(standing_in=False)
        finally:
            lock.release()

    async def stand_in(self) -> None:
        """Be the courier until nothing is left to do, unless another process is."""
        lock = self._store.lock(locks.COURIER)
        if await self._store.read(claims.has_work) and lock.acquire():
            try:
                await self._work(standing_in=True)
            finally:
                lock.release()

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
        return await asyncio.to_thread(self._store.lock(locks.SERVICE).is_taken)

    async def _round(self, changed: asyncio.Event) -> datetime | None:
        """Start all that is due, and say when the next thing will be."""
        now, copying = clock.now(), set(self._copying)
        plan = partial(self._store.write, self._plan, set(self._sending), now)
        granted, owed, times = await tasks.until_stored(plan)
        for claim in granted:
            _start(self._sending, claim.draft.id, self._deliver(claim), changed)
        for account in self._settings.accounts:
            due = [d for d in owed if d.account == account.name]
            if due and account.name not in copying:
                work = copies.file_copies(account, due, self._settings, self._store)
                _start(self._copying, account.name, work, changed)
        return min(filter(None, times), default=None)

    def _plan(
        self, tx: Tx, in_hand: Collection[str], now: datetime
    ) -> tuple[list[Claim], list[Draft], list[datetime | None]]:
        self._settle_abandoned(tx, in_hand)
        clock_changes.restart_waits(tx)
        granted = claims.grant(tx, self._settings)
        lifetime = Policy(self._settings, holding_recorded=False).lifetime
        oldest_held = drafts.expire(tx, now - lifetime)
        times = [claims.next_due(tx, now), oldest_held and oldest_held + lifetime]
        return granted, claims.due_copies(tx, now), times

    async def _deliver(self, claim: Claim) -> None:
        try:
            outcome = await relay.release(claim, self._settings, self._store)
        except Exception:
            log.exception("sending failed unexpectedly", draft=claim.draft.id)
            outcome = None
        draft = await tasks.until_stored(lambda: self._store.write(self._finish, claim, outcome))
        report = log.info if draft.state in (State.SENT, State.FILED) else log.warning
        name = "deferred" if draft.state is State.APPROVED else draft.state
        report(
            f"mail {name}",
            draft=draft.id,
            ref=draft.parent_ref,
            approved_by=draft.decided_by,
            error=draft.error,
        )

    def _finish(self, tx: Tx, claim: Claim, outcome: Outcome | None) -> Draft:
        if outcome is None:
            step = Step.DOUBT if claims.is_used(tx, claim.draft.id) else Step.FAIL
            outcome = Outcome(step, "mailhold met an error of its own. The log has the details.")
        return self._record(tx, drafts.get(tx, claim.draft.id), outcome)

    def _settle_abandoned(self, tx: Tx, in_hand: Collection[str]) -> None:
        """We hold the lock, so whatever is `sending` and not in our hands is in nobody's."""
        for draft in drafts.listing(tx, [State.SENDING]):
            if draft.id in in_hand:
                continue
            if claims.is_used(tx, draft.id):
                outcome = Outcome(Step.DOUBT, "mailhold stopped before the server answered.")
                log.warning(
                    "mail unknown", draft=draft.id, ref=draft.parent_ref, error=outcome.detail
                )
            else:
                outcome = Outcome(Step.DEFER, "mailhold stopped before any of it had left.")
            self._record(tx, draft, outcome)

    def _record(self, tx: Tx, draft: Draft, outcome: Outcome) -> Draft:
        step, detail = outcome.step, outcome.detail
        if step is Step.SEND:
            return sent.record(tx, self._settings, draft, step, COURIER, answer=detail)
        if step is Step.FILE:
            return drafts.move(tx, draft, step, COURIER, answer=detail, error=None)
        changes: dict[str, Any] = {"error": detail}
        if step is Step.DEFER:
            # Soon through a short outage, then at a pace that a long one can bear.
            delay = tasks.backoff(draft.attempts, 20 if draft.attempts < 50 else 300)
            changes["release_at"] = clock.after(outcome.account_waits or delay)
            if outcome.account_waits:
                pacing.suspend(tx, draft.account, pacing.Wait(changes["release_at"], detail))
        draft = drafts.move(tx, draft, step, COURIER, **changes)
        # Its copy turned up in Sent while we were waiting for the answer.
        return sent.copy_found(tx, draft, draft.sent_ref) if draft.sent_ref else draft

    async def _wind_down(self) -> None:
        try:
            if self._sending:
                await asyncio.wait(self._sending.values(), timeout=GRACE_SECONDS)
        finally:
            await tasks.cancel([*self._sending.values(), *self._copying.values()])
        await self._store.write(self._settle_abandoned, ())


def _start(
    running: dict[str, asyncio.Task[None]],
    name: str,
    work: Coroutine[Any, Any, None],
    changed: asyncio.Event,
) -> None:
    def done(task: asyncio.Task[None]) -> None:
        del running[name]
        if not task.cancelled() and task.exception():
            log.error("the courier failed at a task", task=name, exc_info=task.exception())
        else:
            changed.set()

    running[name] = asyncio.create_task(work)
    running[name].add_done_callback(done)
