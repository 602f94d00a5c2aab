"""Checks that each chat service takes the bot's login, and lets it into its rooms."""

import asyncio

from mailhold.approvals.channels import load_channel
from mailhold.approvals.chat.visitor import Visitor
from mailhold.config import Settings
from mailhold.doctor.finding import Finding, Result, in_time
from mailhold.errors import MailholdError
from mailhold.message.visible import make_visible


async def check_chats(settings: Settings) -> list[Finding]:
    """Posts nothing."""
    return await asyncio.gather(*(_check(settings, name) for name in settings.approvals.chats))


async def _check(settings: Settings, name: str) -> Finding:
    try:
        channel, login = load_channel(name), settings.approvals.chats[name]
        async with (
            in_time(name.title(), f"Check the network, and the address in approvals.{name}."),
            channel.connect(login, Visitor(settings.home)) as connection,
        ):
            rooms = [await connection.describe(place) for place in settings.team.all_places(name)]
    except MailholdError as error:
        return Finding(name, Result.FAILED, str(error))
    names = make_visible(" and ".join(rooms), one_line=True)
    return Finding(name, Result.OK, f"{connection.bot_name} reaches the chat {names}.")
