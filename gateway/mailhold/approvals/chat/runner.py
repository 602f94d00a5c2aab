"""Keeps one chat service connected, with a board and a desk for each of its rooms."""

import asyncio
from typing import NoReturn

from mailhold import tasks
from mailhold.approvals.channels import load_channel
from mailhold.approvals.chat.board import Board
from mailhold.approvals.chat.channel import Busy, Channel
from mailhold.approvals.chat.desk import Desk
from mailhold.approvals.chat.host import StoredHost
from mailhold.approvals.chat.ledger import Ledger
from mailhold.approvals.chat.pace import Pace
from mailhold.approvals.chat.reception import Reception
from mailhold.approvals.chat.scope import Scope
from mailhold.approvals.chat.siren import Siren
from mailhold.errors import MailholdError
from mailhold.reviewer import Reviewer

_GRACE_SECONDS = 3


async def run(
    reviewer: Reviewer, name: str, pace: Pace | None = None, siren: Siren | None = None
) -> NoReturn:
    """Post cards and take decisions until cancelled, by default at the pace the service allows."""
    channel, host = load_channel(name), StoredHost(reviewer, name)
    loop, failures = asyncio.get_running_loop(), 0
    while True:
        started = loop.time()
        try:
            await _serve(reviewer, name, channel, host, pace, siren)
        except MailholdError as error:
            await host.trouble("connection", str(error))
            failures = 1 if loop.time() - started > 60 else failures + 1
            backoff = (pace or Pace(interval=0)).backoff(failures)
            await asyncio.sleep(error.seconds if isinstance(error, Busy) else backoff)
        except Exception:
            await host.trouble("connection", "mailhold met an error of its own. See the log.")
            raise


async def _serve(
    reviewer: Reviewer,
    name: str,
    channel: Channel,
    host: StoredHost,
    pace: Pace | None,
    siren: Siren | None,
) -> None:
    await reviewer.require_duty()
    team = reviewer.settings.team
    async with channel.connect(team.approvals.chats[name], host) as connection:
        await host.connected(connection.bot_name)
        boards, desks, own_rooms = [], {}, {}
        for place in team.all_places(name):
            room, scope = await connection.room(place), Scope(team, name, place)
            ledger = Ledger(host, place, room.address)
            boards.append(Board(reviewer, scope, room.chat, ledger, host, pace or room.pace))
            desks[place] = Desk(reviewer, scope, ledger, boards[-1])
            if scope.covers(None):
                own_rooms[f"{name}/{place}"] = room.chat
        reception = Reception(desks)
        relays = [siren.relay(*room) for room in own_rooms.items()] if siren else []
        work = (*(board.run() for board in boards), *relays, connection.listen(reception))
        parts = [asyncio.create_task(part) for part in work]
        try:
            await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED)
        finally:
            try:
                # An undo or a pause must not vanish because the chat moves to another process.
                if reception.under_way:
                    await asyncio.wait(reception.under_way, timeout=_GRACE_SECONDS)
            finally:
                await tasks.cancel([*parts, *reception.under_way])
            errors = [part.exception() for part in parts if part.done() and not part.cancelled()]
        raise next(filter(None, errors))
