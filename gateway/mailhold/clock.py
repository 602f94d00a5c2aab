"""The one source of wall-clock time, so that tests can move it."""

import time
from datetime import UTC, datetime, timedelta


def now() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def seconds_until(moment: datetime | None) -> float | None:
    return None if moment is None else max(0.0, (moment - now()).total_seconds())
