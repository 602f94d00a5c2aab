"""How much was downloaded from an account in the last day, where its provider rations that."""

from datetime import UTC, datetime

from mailhold import clock
from mailhold.store import facts
from mailhold.store.backend import Tx

_SCOPE = "downloads"
_HOUR = 3600
# One more than a day has, so that bytes from the end of an hour count for a whole day too.
_HOURS_KEPT = 25


def spend(tx: Tx, account: str, size: int, ceiling: int | None) -> datetime | None:
    """Count these bytes, unless they would pass the ceiling: then say when to ask again."""
    now = int(clock.now().timestamp()) // _HOUR
    stored = facts.get(tx, _SCOPE, account) or {}
    # A clock that was ahead must not stretch the wait.
    by_hour: dict[int, int] = {}
    for hour, spent in stored.items():
        if (at := min(int(hour), now)) > now - _HOURS_KEPT:
            by_hour[at] = by_hour.get(at, 0) + spent
    total = sum(by_hour.values())
    is_over = ceiling is not None and total > 0 and total + size > ceiling
    if not is_over:
        by_hour[now] = by_hour.get(now, 0) + size
    facts.put(tx, _SCOPE, {account: {str(hour): spent for hour, spent in by_hour.items()}})
    return datetime.fromtimestamp((min(by_hour) + _HOURS_KEPT) * _HOUR, UTC) if is_over else None
