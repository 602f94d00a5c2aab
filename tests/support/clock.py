"""Move mailhold's wall clock."""

from datetime import timedelta

import pytest

from mailhold import clock
from mailhold.store import facts


@pytest.fixture
def skip_ahead(monkeypatch):
    """`skip_ahead(home, hours=1)` moves the clock and wakes whatever waits on that home."""

    def skip(home, **span):
        before = clock.now
        monkeypatch.setattr(clock, "now", lambda: before() + timedelta(**span))
        # A write, since what waits may have a connection of its own.
        home.store.write_now(facts.put, "tests", {"clock": clock.now().isoformat()})

    return skip
