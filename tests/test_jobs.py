from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import pytest

from mailhold import jobs
from mailhold.errors import Refused
from tests.support.tasks import running
from tests.support.waiting import eventually

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    "start", [datetime(2026, 3, 27, 12, tzinfo=UTC), datetime(2026, 10, 23, 12, tzinfo=UTC)]
)
def test_a_daily_time_comes_once_a_day_through_a_clock_change(start):
    runs = [start]
    for _ in range(4):
        runs.append(jobs.daily(time(2, 30), BERLIN)(runs[-1]))
    assert [run.astimezone(BERLIN).day - start.day for run in runs] == [0, 1, 2, 3, 4]


async def test_a_job_keeps_its_schedule_across_restarts_and_a_failure_shows(home, skip_ahead):
    runs = []

    async def work():
        runs.append(len(runs))
        if len(runs) == 2:
            raise Refused("No luck.")

    async def reported(ok):
        return [job for job in (await home.reviewer.status()).jobs if job.ok == ok]

    def service():
        job = jobs.Job("tidy", jobs.every(hours=1), work)
        return running(jobs.keep_to_schedule(home.store, job, lambda: True))

    async with service():
        await eventually(lambda: reported(True))
    async with service():
        await home.hold()
        assert runs == [0]
        skip_ahead(home, days=3)
        [failed] = await eventually(lambda: reported(False))
        skip_ahead(home, seconds=61)
        await eventually(lambda: reported(True))
        await home.hold("Another")
    assert (runs, failed.detail) == ([0, 1, 2], "No luck.")


async def test_two_runs_do_not_overlap(home):
    async with jobs.alone(home.store, "tidy"):
        with pytest.raises(Refused, match="under way"):
            async with jobs.alone(home.store, "tidy", patience=0):
                pass
