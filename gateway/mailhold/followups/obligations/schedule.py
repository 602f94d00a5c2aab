"""The jobs that `run` does for obligations. Each imports its work only when it first runs."""

import asyncio
import contextlib
from datetime import time
from functools import cache, partial
from typing import TYPE_CHECKING

from mailhold import jobs
from mailhold.config import Settings
from mailhold.errors import MailholdError
from mailhold.followups.obligations.collecting import has_begun
from mailhold.followups.obligations.envelope import Pass
from mailhold.store import Store, Tx, folders

if TYPE_CHECKING:
    from mailhold.followups.obligations.judging import Judging

LEARNS_AT = time(4, 30)
_BACKFILL_PATIENCE_SECONDS = 300


def obligation_jobs(settings: Settings, store: Store) -> list[jobs.Job]:
    chosen = settings.obligations

    @cache
    def judging() -> "Judging":
        from mailhold.followups.obligations.judging import Judging

        return Judging(settings, store)

    async def judge(pass_: Pass) -> None:
        # On a first start, the last days' mail and the owner's answers are still on their way.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_BACKFILL_PATIENCE_SECONDS):
                while await store.read(_lacks_recent_mail, settings):
                    await asyncio.sleep(0.25)
        await judging().run(pass_)

    async def intake() -> None:
        from mailhold.followups.obligations.slack import collect_slack

        failure = None
        if chosen.slack:
            try:
                await collect_slack(settings, store)
            except MailholdError as error:
                failure = error
        if chosen.judge:
            await judge(Pass.INTAKE)
        if failure:
            raise failure

    async def learn() -> None:
        from mailhold.followups.obligations import learning

        if await store.read(has_begun):
            await learning.learn(settings, store)

    often, seldom = jobs.every(minutes=chosen.intake_minutes), jobs.every(hours=chosen.review_hours)
    scheduled = []
    if chosen.slack or chosen.judge:
        scheduled.append(jobs.Job("obligations-intake", often, intake))
    if chosen.judge:
        scheduled.append(jobs.Job("obligations-review", seldom, partial(judge, Pass.REVIEW)))
    # Through the HTTP door, an agent may begin to judge at any time.
    if scheduled or settings.doors.http or store.read_now(has_begun):
        scheduled.append(jobs.Job("preferences", jobs.daily(LEARNS_AT, settings.zone), learn))
    return scheduled


def _lacks_recent_mail(tx: Tx, settings: Settings) -> bool:
    known = (folders.of_account(tx, account.name).values() for account in settings.accounts)
    return any(folder.lacks_recent for each in known for folder in each)
