"""The digest's place in `run`."""

from datetime import datetime, timedelta

from mailhold import jobs
from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.store import Store

# Between digests it looks this often, to confirm the last one and to follow changed settings.
_LOOKS_EVERY = timedelta(minutes=15)


def digest_job(settings: Settings, store: Store) -> jobs.Job:
    daily = jobs.daily(settings.digest.time, settings.zone)

    def schedule(last: datetime) -> datetime:
        return min(daily(last), last + _LOOKS_EVERY)

    async def work() -> None:
        from mailhold.followups.digest.delivery import deliver

        outcomes = await deliver(settings, store, keeps_time=True)
        if failed := [f"By {each.destination}: {each.error}" for each in outcomes if each.error]:
            raise Refused(" ".join(failed))

    return jobs.Job("digest", schedule, work)
