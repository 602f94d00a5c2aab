"""Each call is one try, and each failure says what to fix."""

import asyncio

import pytest
from aiohttp import web

from mailhold.approvals.chat.channel import Busy, ChatError, Disconnected, Post, Unfit
from mailhold.approvals.discord import api
from mailhold.errors import SettingsError
from mailhold.message.model import File
from mailhold.spans import line
from tests.support.chats.discord import DiscordChat
from tests.support.discord import ADMINISTRATOR, ATTACH, BOT, GUILD, ROLE, SEND, TOKEN, VIEW

HELLO, KEY = Post(line("Hello")), "a" * 24


async def test_a_post_whose_answer_was_lost_is_not_doubled_yet_reaches_each_channel(bot, server):
    async with bot.connected() as connection:
        here, there = [(await connection.room(place)).chat for place in server.channels]
        server.after = lambda request: web.Response(status=502)
        with pytest.raises(ChatError, match="error 502"):
            await here.post(HELLO, KEY)
        assert [method for method, _ in server.requests].count("POST") == 1
        server.after = lambda request: None
        ids = [await chat.post(HELLO, KEY) for chat in (here, there)]
    assert [(it.id, it.channel) for it in server.messages] == [
        *zip(ids, server.channels, strict=True)
    ]


async def test_a_spent_limit_is_reported_without_a_request_and_leaves_edits_alone(bot, server):
    server.rate = 2, 60
    async with bot.chat() as chat:
        first, _ = await chat.post(HELLO), await chat.post(HELLO)
        with pytest.raises(Busy) as busy:
            await chat.post(HELLO)
        await chat.edit(first, HELLO)
    assert 50 < busy.value.seconds <= 60
    assert [method for method, _ in server.requests] == ["GET", "POST", "POST", "PATCH"]


async def test_a_ban_of_the_address_stops_every_request_for_its_time(bot, server):
    async with bot.chat() as chat:
        server.before = lambda _: web.Response(
            status=429, text="1015", headers={"Retry-After": "900"}
        )
        for call in (chat.post(HELLO), chat.edit("1", HELLO)):
            with pytest.raises(Busy) as busy:
                await call
            assert 890 < busy.value.seconds <= 900
    assert len(server.requests) == 2


async def test_a_call_that_gets_no_answer_ends(bot, server, monkeypatch):
    async with bot.chat() as chat:
        monkeypatch.setattr(api, "_TIMEOUT_SECONDS", 0.05)
        monkeypatch.setattr(web.Request, "json", lambda _: asyncio.Event().wait())
        with pytest.raises(ChatError, match="no answer in time"):
            await chat.post(HELLO)


async def test_a_file_keeps_a_harmless_name_and_one_too_large_is_unfit(bot, server):
    async with bot.chat() as chat:
        await chat.upload(File('SPOILER_"a"\r\n/é.pdf', b"x", "application/pdf"), line("File"))
        with pytest.raises(Unfit):
            large = File("a", bytes(chat.limits.file_bytes + 1), "text/plain")
            await chat.upload(large, line("File"))
    assert [it.file for it in server.messages] == [("SPOILER--a----é.pdf", b"x")]


async def test_posting_without_permission_or_with_a_reset_token_says_so(bot, server):
    async with bot.chat() as chat:
        server.role_permissions = VIEW
        with pytest.raises(ChatError, match=r"approvals\.discord\.channel_id") as refusal:
            await chat.post(HELLO)
        assert refusal.type is ChatError
        server.gateway.token = "another"
        with pytest.raises(Disconnected, match=r"approvals\.discord\.token"):
            await chat.post(HELLO)


@pytest.mark.parametrize("status", [200, 400, 404])
async def test_another_servers_page_points_at_the_address_and_is_not_repeated(bot, server, status):
    server.before = lambda request: web.Response(status=status, text=str(request.headers))
    with pytest.raises(ChatError, match=r"approvals\.discord\.api_url") as error:
        async with bot.connected():
            pass
    assert TOKEN not in str(error.value)


async def test_a_token_pasted_with_its_prefix_is_refused_before_any_request(bot, server):
    with pytest.raises(SettingsError, match="not a bot token"):
        async with bot.connected(token=f"Bot {TOKEN}"):
            pass
    assert server.requests == []


def overwrite(whose, allow=0, deny=0):
    return {"id": whose, "allow": str(allow), "deny": str(deny)}


async def described(bot, place=DiscordChat.place):
    async with bot.connected() as connection:
        try:
            return await connection.describe(place)
        except ChatError as error:
            return str(error)


@pytest.mark.parametrize(
    ("overwrites", "saying"),
    [
        ([], "#mail-"),
        ([overwrite(GUILD, deny=VIEW | ATTACH)], "The bot lacks View Channel and Attach Files in"),
        ([overwrite(ROLE, allow=VIEW), overwrite(GUILD, deny=VIEW)], "#mail-"),
        ([overwrite(BOT, deny=SEND), overwrite(ROLE, allow=SEND)], "The bot lacks Send Messages"),
        ([overwrite("another role", deny=SEND)], "#mail-"),
    ],
)
async def test_describe_works_out_the_bots_permissions(bot, server, overwrites, saying):
    server.overwrites = overwrites
    assert (await described(bot)).startswith(saying)
    server.role_permissions = ADMINISTRATOR
    assert (await described(bot)).startswith("#mail-")
    assert {method for method, _ in server.requests} == {"GET"} and not server.gateway.identified


async def test_describe_knows_each_kind_of_place(bot, server):
    in_server = {"guild_id": GUILD, "name": "it"}
    server.channels |= {
        "1": {"id": "1", "type": 1, "recipients": [{"username": "ann"}]},
        "2": {"id": "2", "type": 15, **in_server},
        "3": {"id": "3", "type": 11, "parent_id": bot.place, **in_server},
    }
    assert await described(bot, "1") == "with ann"
    assert "takes no messages" in await described(bot, "2")
    assert "lacks Send Messages in Threads" in await described(bot, "3")
    assert "Unknown Channel. Check approvals.discord.channel_id" in await described(bot, "4")


async def test_describe_notices_an_address_that_would_swallow_the_presses(bot, server):
    server.application["interactions_endpoint_url"] = "https://other.example/hook"
    assert "Interactions Endpoint URL" in await described(bot)
