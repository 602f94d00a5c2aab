"""Triage's place in `run`: one job for each account, so that their failures stay apart."""

from functools import partial

from mailhold import jobs
from mailhold.config import Account, Settings
from mailhold.errors import Refused
from mailhold.store import Store
from mailhold.triage.run import Triage


def triage_jobs(settings: Settings, store: Store, minutes: float) -> list[jobs.Job]:
    triage = Triage(settings, store)

    async def work(account: Account) -> None:
        if stop := (await triage.run(account)).stop:
            raise Refused(str(stop))

    return [
        jobs.Job(f"triage of {account.name}", jobs.every(minutes=minutes), partial(work, account))
        for account in settings.triaged_accounts
    ]
