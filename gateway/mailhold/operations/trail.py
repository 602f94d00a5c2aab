"""Logs each arrival and decision from the store, since any process may have recorded it."""

import asyncio
from typing import NoReturn

import structlog

from mailhold import tasks
from mailhold.outbound.states import Step
from mailhold.store import Store, Tx, audit, figures
from mailhold.store.figures import Arrival, DraftStep

log = structlog.get_logger()

_BATCH = 200
_REST_SECONDS = 0.05
# The gate and the courier log these themselves.
_LOGGED_ELSEWHERE = frozenset(
    {"propose", Step.CLAIM, Step.DEFER, Step.SEND, Step.FILE, Step.FAIL, Step.DOUBT}
)


class Trail:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._event_id = store.read_now(figures.last_event_id)
        self._seq = store.read_now(audit.last_seq)

    async def run(self) -> NoReturn:
        with self._store.changes.listen() as changed:
            while True:
                arrivals, steps = await self._store.read(self._news)
                for arrival in arrivals:
                    _log_arrival(arrival)
                    self._event_id = arrival.event_id
                for step in steps:
                    if step.action not in _LOGGED_ELSEWHERE:
                        _log_step(step)
                    self._seq = step.seq
                if max(len(arrivals), len(steps)) < _BATCH:
                    await asyncio.sleep(_REST_SECONDS)
                    await tasks.wait(changed, None)

    def _news(self, tx: Tx) -> tuple[list[Arrival], list[DraftStep]]:
        arrivals = figures.arrivals(tx, self._event_id, _BATCH)
        return arrivals, figures.draft_steps(tx, self._seq, _BATCH)


def _log_arrival(arrival: Arrival) -> None:
    log.info(
        "mail arrived",
        ref=arrival.ref,
        account=arrival.account,
        admitted=arrival.is_admitted,
        at=arrival.at.isoformat(),
    )


def _log_step(step: DraftStep) -> None:
    log.info(
        "draft changed",
        draft=step.draft_id,
        ref=step.parent_ref,
        action=step.action,
        by=step.actor,
        successor=step.superseded_by if step.action == Step.SUPERSEDE else None,
        at=step.at,
    )
