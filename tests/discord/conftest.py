import asyncio
import contextlib

import pytest

from mailhold.approvals import discord as channel
from mailhold.approvals.chat.channel import Answer
from mailhold.approvals.chat.visitor import Visitor
from mailhold.approvals.discord import gateway
from mailhold.config.chats import DiscordLogin
from mailhold.config.secret import Secret
from tests.support.chats.discord import DiscordChat
from tests.support.discord import TOKEN, Discord
from tests.support.tasks import running


class Inbox:
    def __init__(self):
        self.taken = []

    def pressed(self, act, *what):
        self.taken.append((act.place, act.user, *what))
        return asyncio.sleep(0, Answer("Taken."))

    commanded = submitted = pressed


class Bot:
    """The channel alone, with no store behind it."""

    place = DiscordChat.place

    def __init__(self, server, home):
        self.server, self.host, self.inbox = server, Visitor(home), Inbox()

    def connected(self, token=TOKEN):
        login = DiscordLogin(token=Secret(token), api_url=self.server.login["api_url"])
        return channel.connect(login, self.host)

    @contextlib.asynccontextmanager
    async def chat(self):
        async with self.connected() as connection:
            yield (await connection.room(self.place)).chat

    @contextlib.asynccontextmanager
    async def listening(self):
        async with self.connected() as connection, running(connection.listen(self.inbox)) as task:
            yield task

    def press(self, data, **options):
        return self.server.interact(3, "7", self.place, {"custom_id": data}, "1", **options)

    def problem(self, part="listening"):
        return self.host.problems.get(part, "")


@pytest.fixture
async def server():
    async with Discord(DiscordChat.place, DiscordChat.other_place) as it:
        yield it
    assert it.breaches == []


@pytest.fixture
def bot(server, tmp_path, monkeypatch):
    monkeypatch.setattr(gateway, "_SECONDS_BETWEEN_SESSIONS", 0)
    monkeypatch.setattr("mailhold.tasks.backoff", lambda failures, longest: 0.02)
    return Bot(server, tmp_path)


@pytest.fixture
def chat(server, home):
    (it := DiscordChat(server)).join(home)
    return it
