"""A typo, a missing file or a crash never turns holding off. The spellings are in tests/config."""

import pytest

from mailhold import holding
from tests.support.rig import OWNER, mail_seen_by


@pytest.mark.parametrize("value", ["", "ture", "y", "2"])
def test_a_bad_value_stops_the_adapter_being_built(home, monkeypatch, value):
    monkeypatch.setenv("EMAIL_SUPPRESS_OUTBOUND", value)
    with pytest.raises(ValueError, match="yes"):
        home.adapter()


def test_an_unset_switch_is_an_error_in_a_home_that_last_ran_with_it_on(home):
    home.adapter()
    home.configure(email={"suppress_outbound": None, "release": None})
    with pytest.raises(ValueError, match="last ran with it on"):
        home.adapter()


async def test_an_unset_switch_is_off_where_nothing_speaks_of_holding(home, smtp):
    home.configure(email={"suppress_outbound": None, "release": None})
    adapter = home.adapter()
    assert (await adapter.send("pat@customer.test", "Hello")).message_id
    await adapter.disconnect()


async def test_an_explicit_off_clears_the_record(home):
    home.adapter()
    home.go_live()
    home.adapter()
    home.configure(email={"suppress_outbound": None, "release": None})
    home.adapter()
    assert (await home.reviewer.status()).mode == "live"


async def test_an_explicit_off_cannot_overrule_a_running_service(home, smtp):
    with home.seemingly_served():
        holding.declare(home.settings, home.store, as_service=True)
        home.go_live()
        result = await home.adapter().send("pat@customer.test", "Hello")
        status = await home.reviewer.status()
    assert (result.state, smtp.connections) == ("held", 0)
    assert status.mode == "approval" and status.mode_note


async def test_a_live_process_holds_once_another_starts_with_the_switch_on(home, smtp):
    home.go_live()
    live = home.adapter()
    home.configure(email={"suppress_outbound": True})
    home.adapter()
    assert (await live.send("pat@customer.test", "Hello")).state == "held"
    assert smtp.connections == 0


async def test_mail_queued_in_live_mode_is_held_once_the_switch_is_on(home, smtp):
    home.go_live()
    await home.reviewer.pause(OWNER)
    adapter, live_courier = home.adapter(), home.courier()
    result = await adapter.send("pat@customer.test", "Hello")
    await adapter.disconnect()
    assert (result.success, result.state) == (False, "approved")

    home.configure(email={"suppress_outbound": True})
    home.adapter()
    await home.reviewer.resume(OWNER)
    async with live_courier:
        draft = await home.reaches(await home.reviewer.draft(result.draft_id), "held")
    assert "switch" in draft.reason
    assert smtp.connections == 0


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"email": {"release": "none"}}, "draft-only"),
        ({"email": {"release": "drafts"}}, "release is now by drafts"),
        ({"account": {"name": "renamed"}}, "no longer in the settings"),
    ],
)
async def test_an_approval_that_todays_settings_would_not_grant_lapses(home, smtp, change, reason):
    draft = await home.approve(await home.hold())
    home.configure(**change)
    async with home.courier():
        lapsed = await home.reaches(draft, "held")
    assert reason in lapsed.reason
    assert (lapsed.round, lapsed.decided_by, smtp.connections) == (2, None, 0)


async def test_an_old_approval_lapses(home, smtp, skip_ahead):
    draft = await home.approve(await home.hold())
    skip_ahead(home, hours=73)
    async with home.courier():
        assert "too old" in (await home.reaches(draft, "held")).reason
        await home.courier_passes()
    assert mail_seen_by(smtp) == []
