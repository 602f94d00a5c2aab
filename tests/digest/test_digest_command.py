"""`mailhold digest`, as cron and a newcomer run it."""

import pytest

from tests.support.digests import ME, comes, synced


@pytest.mark.slow
def test_it_prints_until_it_has_a_destination_and_then_delivers_once(home, smtp):
    synced(home)
    comes(home, "Minutes")
    assert "Minutes" in home.cli("digest").stdout
    home.configure(digest={"to": ME, "inbox": True})
    assert home.json("digest", "--dry-run")["digest"]["sections"][0]["total"] == 1
    assert smtp.received == []
    for said in ("mail: delivered.\n", "mail: done for today.\n"):
        done = home.cli("digest", expect=1)
        assert done.stdout == said and "inbox: " in done.stderr
    assert [each.recipients for each in smtp.received] == [[ME]]
