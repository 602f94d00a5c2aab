"""What each destination has had, and whether it is due another."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

from mailhold import clock
from mailhold.config import Settings
from mailhold.followups.digest.content import Mark
from mailhold.store import Tx, facts

_SCOPE = "digest"
# No change of time zone explains a digest that lies this far ahead.
_WRONG_CLOCK = timedelta(days=2)


@dataclass(frozen=True, slots=True)
class Record:
    # The last digest that is known to have arrived. The next one starts from it.
    told: Mark
    # When a digest was last handed over or found needless, with the offset of that time and place.
    done_at: datetime | None = None
    # One that may yet arrive, under the name that its destination knows it by.
    pending_name: str | None = None
    pending: Mark | None = None

    def done(self, at: datetime, settings: Settings) -> "Record":
        return replace(self, done_at=at.astimezone(settings.zone))

    def arrived(self, mark: Mark, settings: Settings) -> "Record":
        is_counted = self.done_at == mark.at
        return Record(mark, self.done_at if is_counted else mark.at.astimezone(settings.zone))

    def is_due(self, settings: Settings, *, keeps_time: bool) -> bool:
        """Once on a local day. With `keeps_time` not before digest.time, unless one was missed."""
        now, zone = clock.now(), settings.zone
        today, last = now.astimezone(zone).date(), self._last_day(settings)
        if last is not None and last >= today:
            return False
        has_missed_one = last is not None and last < today - timedelta(days=1)
        hour = datetime.combine(today, settings.digest.time, zone).astimezone(UTC)
        return not keeps_time or has_missed_one or now >= hour

    def _last_day(self, settings: Settings) -> date | None:
        if self.done_at is None or self.done_at > clock.now() + _WRONG_CLOCK:
            return None
        return max(self.done_at.date(), self.done_at.astimezone(settings.zone).date())


def load(tx: Tx, destination: str) -> Record | None:
    if (stored := facts.get(tx, _SCOPE, destination)) is None:
        return None
    return Record(
        _mark(stored["told"]),
        stored["done_at"] and datetime.fromisoformat(stored["done_at"]),
        stored["pending_name"],
        stored["pending"] and _mark(stored["pending"]),
    )


def save(tx: Tx, destination: str, record: Record) -> None:
    stored = {
        "told": _as_json(record.told),
        "done_at": record.done_at and record.done_at.isoformat(),
        "pending_name": record.pending_name,
        "pending": record.pending and _as_json(record.pending),
    }
    facts.put(tx, _SCOPE, {destination: stored})


def _as_json(mark: Mark) -> dict[str, Any]:
    return {
        "at": mark.at.isoformat(),
        "last_number": mark.last_number,
        "not_before": mark.not_before.isoformat(),
        "open_ids": sorted(mark.open_ids),
    }


def _mark(stored: dict[str, Any]) -> Mark:
    at, not_before = (datetime.fromisoformat(stored[name]) for name in ("at", "not_before"))
    return Mark(at, stored["last_number"], not_before, frozenset(stored["open_ids"]))
