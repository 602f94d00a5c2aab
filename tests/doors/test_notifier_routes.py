"""The notifier's settings over HTTP."""

import pytest

from mailhold.store import agents
from tests.support.http_door import client_for, http_agent, http_door

ROUTE = "/v1/mail-notifier"
AT_FIRST = {
    "schema_version": 1,
    "enabled": False,
    "interval_seconds": None,
    "mode": "any_inbox",
    "appendix_text": "",
    "context_error_policy": "continue_current",
    "pre_notification_context_action": "none",
    "notify_block_render": "enabled",
    "notify_block_auth_mode": "permissive-log",
    "notify_block_auth_verifier": "none",
    "notify_block_shared_tokens": [],
    "notify_block_per_message_chars": 512,
    "notify_block_total_chars": 2048,
    "supported": True,
    "support_error": None,
    "last_poll_at_utc": None,
    "last_notification_at_utc": None,
    "last_error": None,
}


async def test_a_put_resets_some_settings_and_keeps_others(home):
    reset = {"mode": "unread_only", "context_error_policy": "clear_context"}
    kept = {"appendix_text": "Be brief.", "notify_block_total_chars": 9}
    async with http_agent(home) as client:
        assert (await client.get(ROUTE)).json() == AT_FIRST
        first = {"interval_seconds": 60, **reset, **kept}
        assert first.items() <= (await client.put(ROUTE, json=first)).json().items()
        again = {"interval_seconds": 30, "notify_block_total_chars": None}
        second = (await client.put(ROUTE, json=again)).json()
        assert "doors.notifier.agents" in second["last_error"]
        on = {"enabled": True, "interval_seconds": 30, "last_error": second["last_error"]}
        assert second == AT_FIRST | kept | on
        assert (await client.delete(ROUTE)).json() == AT_FIRST | kept


async def test_bad_settings_are_refused_and_no_request_names_a_url_or_command(home):
    async with http_agent(home) as client:
        assert (await client.put(ROUTE, json={})).status_code == 422
        for wrong in (
            {"webhook": str(client.base_url)},
            {"command": "true"},
            {"interval_seconds": 0},
            {"interval_seconds": "5"},
            {"interval_seconds": 10**30},
            {"enabled": False},
            {"enabled": 1},
            {"schema_version": True},
            {"mode": "all"},
            {"appendix_text": "a\0"},
            {"appendix_text": "a" * 4001},
            {"notify_block_shared_tokens": [" "]},
            {"pre_notification_context_action": "compact"},
        ):
            answer = await client.put(ROUTE, json={"interval_seconds": 5, **wrong})
            assert answer.status_code == 422, wrong
        assert (await client.get(ROUTE)).json() == AT_FIRST


async def test_settings_are_one_agents_survive_a_restart_and_end_with_the_token(home):
    token = home.token()
    async with http_door(home) as url, client_for(url, token) as client:
        await client.put(ROUTE, json={"interval_seconds": 60})
    async with http_door(home) as url:

        async def settings_of(token):
            async with client_for(url, token) as client:
                return (await client.get(ROUTE)).json()

        assert (await settings_of(token))["interval_seconds"] == 60
        assert await settings_of(home.token("other")) == AT_FIRST
        home.store.write_now(agents.revoke, "bot", "test")
        assert await settings_of(home.token()) == AT_FIRST


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ([{"name": "bot"}], "either a webhook or a command"),
        ([{"name": "bot", "command": "run 'it"}], "unclosed quote"),
        ([{"name": "bot", "command": "a"}, {"name": "bot", "command": "b"}], "twice"),
    ],
)
def test_wrong_owners_settings_are_explained(home, entries, said):
    home.configure(doors={"http": {}, "notifier": {"agents": entries}})
    with pytest.raises(ValueError, match=said):
        _ = home.settings
