"""Approval in Telegram, through a bot of mailhold's own and long polling."""

import asyncio

from mailhold import config, tasks
from mailhold.approvals.chat.board import Board
from mailhold.approvals.chat.channel import Busy
from mailhold.approvals.chat.desk import Desk
from mailhold.approvals.chat.health import Health
from mailhold.approvals.chat.ledger import Ledger
from mailhold.approvals.chat.pace import Pace
from mailhold.approvals.telegram.client import Moved, connect
from mailhold.approvals.telegram.listener import CHANNEL, Listener
from mailhold.errors import MailholdError, SettingsError
from mailhold.message.visible import make_visible
from mailhold.reviewer import Reviewer

__all__ = ["check", "run"]

_PRIVATE_PACE = Pace(interval=1.0)
# With the burst, 20 in any minute.
_GROUP_PACE = Pace(interval=3.4)


async def run(reviewer: Reviewer, pace: Pace | None = None) -> None:
    """Post cards and take decisions until cancelled, by default at the pace Telegram allows."""
    settings = reviewer.settings.approvals.telegram
    if settings is None:
        raise SettingsError("approvals.telegram is not set.")
    pace = pace or (_GROUP_PACE if settings.chat_id < 0 else _PRIVATE_PACE)
    health, moved = Health(reviewer, CHANNEL), f"moved/{settings.chat_id}"
    loop, failures = asyncio.get_running_loop(), 0
    while True:
        started = loop.time()
        chat_id = await reviewer.recall(CHANNEL, moved) or settings.chat_id
        try:
            await _serve(reviewer, settings, chat_id, health, pace)
        except MailholdError as error:
            if isinstance(error, Moved):
                await reviewer.remember(CHANNEL, {moved: error.chat_id})
            await health.set("connection", str(error))
            failures = 1 if loop.time() - started > 60 else failures + 1
            wait = error.seconds if isinstance(error, Busy) else pace.backoff(failures)
            await asyncio.sleep(wait)
        except Exception:
            await health.set("connection", "mailhold met an error of its own. See the log.")
            raise


async def check(telegram: config.Telegram) -> str:
    """Say which bot and chat the settings name, or raise with cause and fix. Posts nothing."""
    async with connect(telegram, telegram.chat_id) as client:
        _, name = await client.identity()
        chat = make_visible(await client.chat_name(), one_line=True)
    return f"{name} reaches the chat {chat}."


async def _serve(
    reviewer: Reviewer, settings: config.Telegram, chat_id: int, health: Health, pace: Pace
) -> None:
    async with connect(settings, chat_id) as client:
        bot_id, name = await client.identity()
        await health.connected(name)
        if chat_id != settings.chat_id:
            await health.set("chat", f"{Moved(chat_id)} Cards go there meanwhile.")
        ledger = Ledger(reviewer, CHANNEL, f"{bot_id}/{chat_id}")
        board = Board(reviewer, client, ledger, health, pace)
        desk = Desk(reviewer, ledger, board)
        listener = Listener(client, bot_id, settings.approvers, desk, ledger, health, pace)
        parts = [asyncio.create_task(board.run()), asyncio.create_task(listener.run())]
        try:
            await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await tasks.cancel(parts)
            errors = [part.exception() for part in parts if part.done() and not part.cancelled()]
        raise next(filter(None, errors))
