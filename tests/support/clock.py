"""Move mailhold's wall clock."""

from datetime import timedelta

import pytest

from mailhold import clock


@pytest.fixture
def skip_ahead(monkeypatch):
    """`skip_ahead(home, hours=1)` moves the clock and wakes whatever waits on that home."""

    def skip(home, **span):
        before = clock.now
        monkeypatch.setattr(clock, "now", lambda: before() + timedelta(**span))
        home.store.changes.announce()

    return skip
