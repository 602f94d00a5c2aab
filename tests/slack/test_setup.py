"""The manifest, the two tokens, and what `doctor` finds."""

from pathlib import Path

import pytest

from mailhold.approvals import slack
from mailhold.approvals.chat.channel import ChatError, Post
from mailhold.errors import MailholdError
from mailhold.spans import line
from tests.support.slack import APP_TOKEN, BOT_TOKEN

PAGE = Path(__file__).parents[2] / "website/docs/user-guide/approvals/slack.md"


def test_the_guide_and_the_manual_show_the_manifest_that_is_shipped():
    assert slack.MANIFEST in slack.GUIDE[0]
    assert f"```json\n{slack.MANIFEST}\n```" in PAGE.read_text()


@pytest.mark.parametrize(
    ("name", "token"),
    [
        ("bot_token", APP_TOKEN),
        ("bot_token", "xoxp-a-persons-own"),
        ("app_token", BOT_TOKEN),
        ("app_token", "xapp-1-revoked"),
        ("app_token", "xapp-1 broken"),
    ],
)
async def test_a_wrong_token_is_named_and_not_repeated(connect, name, token):
    with pytest.raises(MailholdError, match=f"approvals.slack.{name}") as caught:
        async with connect(**{name: token}):
            pass
    assert token not in str(caught.value)


async def test_describing_names_each_kind_of_place_and_opens_no_socket(connect, server):
    server.channels["D0ANN"] = {"is_member": True}
    async with connect() as connection:
        names = [await connection.describe(place) for place in server.channels]
        assert names == ["#room-c0mail", "#room-g0sales", "with U0ANN"]
        assert (connection.bot_name, server.sockets, server.messages) == ("@mailhold", [], [])


@pytest.mark.parametrize("state", [{"is_member": False}, {"is_archived": True}, None])
async def test_a_channel_that_the_bot_cannot_use_says_what_to_do(connect, server, state):
    server.channels["C0MAIL"].update(state or {})
    async with connect() as connection:
        with pytest.raises(ChatError, match=r"approvals.slack.channel.*/invite"):
            await connection.describe("C0MAIL" if state else "C0NONE")


async def test_a_missing_scope_is_found_before_it_is_needed_and_named_when_it_is(connect, server):
    server.scopes.remove("chat:write")
    async with connect() as connection:
        with pytest.raises(ChatError, match="lacks chat:write"):
            await connection.describe("C0MAIL")
        with pytest.raises(ChatError, match="lacks the scope chat:write"):
            await (await connection.room("C0MAIL")).chat.post(Post(line("Hello")))
    assert server.breaches.pop() == "chat.postMessage: missing_scope"
