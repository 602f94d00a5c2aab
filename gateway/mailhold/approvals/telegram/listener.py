"""Polls for presses and replies, and passes on those of approvers in the configured chat."""

import asyncio
import re
from collections.abc import Collection
from functools import partial
from typing import Any, NoReturn

import structlog

from mailhold import clock, tasks
from mailhold.approvals.chat.channel import Busy, ChatError, Disconnected
from mailhold.approvals.chat.desk import Desk
from mailhold.approvals.chat.health import Health
from mailhold.approvals.chat.ledger import Ledger
from mailhold.approvals.chat.pace import Pace
from mailhold.approvals.telegram.client import Client, Moved
from mailhold.reviewer import Person

log = structlog.get_logger()

CHANNEL = "telegram"

# Telegram keeps an update for a day, and after a quiet week numbers the next one at random. An
# older offset therefore has nothing left to confirm, and could skip new updates.
_OFFSET_LIFE_SECONDS = 2 * 24 * 3600
# A press must be answered within seconds, even if the store keeps its decision waiting.
_ANSWER_WITHIN_SECONDS = 1.5
_COMMAND = re.compile(r"/(\w+)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)

Json = dict[str, Any]


class Listener:
    def __init__(
        self,
        client: Client,
        bot_id: int,
        approvers: Collection[int],
        desk: Desk,
        ledger: Ledger,
        health: Health,
        pace: Pace,
    ) -> None:
        self._client = client
        self._bot_id = bot_id
        self._approvers = approvers
        self._desk = desk
        self._ledger = ledger
        self._health = health
        self._pace = pace
        self._in_order = asyncio.Lock()

    async def run(self) -> NoReturn:
        """An update is confirmed only once it is dealt with. Dealing with it twice does no harm."""
        name = self._ledger.here("offset")
        offset, since = await self._ledger.get(name) or (None, 0)
        running: set[asyncio.Task[Any]] = set()
        try:
            while True:
                is_fresh = clock.now().timestamp() - since < _OFFSET_LIFE_SECONDS
                if not (updates := await self._poll(offset if is_fresh else None)):
                    continue
                if offset and updates[0]["update_id"] < offset - 1:
                    await self._health.mention("Telegram began numbering its updates afresh.")
                await self._take(updates, running)
                offset, since = updates[-1]["update_id"] + 1, clock.now().timestamp()
                await self._ledger.put({name: [offset, since]})
        finally:
            await tasks.cancel(running)

    async def _poll(self, offset: int | None) -> list[Json]:
        failures = 0
        while True:
            poll = asyncio.create_task(self._client.updates(offset))
            try:
                # A poll that is left waiting is a sound one, and may not end for a long time.
                await asyncio.wait([poll], timeout=self._pace.gather)
                if not poll.done() or not poll.exception():
                    await self._health.set("listening", None)
                return await poll
            except Disconnected:
                raise
            except ChatError as error:
                failures += 1
                await self._health.set("listening", str(error))
                wait = error.seconds if isinstance(error, Busy) else self._pace.backoff(failures)
                await asyncio.sleep(wait)
            finally:
                await tasks.cancel([poll])

    async def _take(self, updates: list[Json], running: set[asyncio.Task[Any]]) -> None:
        """Decisions are taken in order. Answers go out beside them and hold nothing up."""
        outcomes = [asyncio.create_task(self._outcome(update)) for update in updates]
        answers = [
            asyncio.create_task(self._answer(update["callback_query"]["id"], outcome))
            for update, outcome in zip(updates, outcomes, strict=True)
            if "callback_query" in update
        ]
        for task in (*outcomes, *answers):
            running.add(task)
            task.add_done_callback(running.discard)
        await asyncio.gather(*outcomes)

    async def _outcome(self, update: Json) -> str:
        async with self._in_order:
            try:
                if query := update.get("callback_query"):
                    return await tasks.until_stored(partial(self._pressed, query))
                await tasks.until_stored(partial(self._written, update.get("message", {})))
                return ""
            except Moved:
                raise
            except Exception:
                log.exception("a Telegram update could not be handled", update=update["update_id"])
                return "mailhold met an error of its own. The log has the details."

    async def _answer(self, query_id: str, outcome: asyncio.Task[str]) -> None:
        await asyncio.wait([outcome], timeout=_ANSWER_WITHIN_SECONDS)
        text = (
            outcome.result() if outcome.done() else "Working on it. The card will show the result."
        )
        try:
            await self._client.answer(query_id, text)
        except ChatError as error:
            log.info("a button press went unacknowledged", error=str(error))

    async def _pressed(self, query: Json) -> str:
        message = query.get("message", {})
        person = self._approver(query, message)
        if person is None:
            log.warning("a stranger pressed a button", user=query.get("from", {}).get("id"))
            return "Only listed approvers can decide, and only in mailhold's own chat."
        return await self._desk.press(person, str(message["message_id"]), query.get("data", ""))

    async def _written(self, message: Json) -> None:
        if self._is_here(message) and "migrate_to_chat_id" in message:
            raise Moved(message["migrate_to_chat_id"])
        person = self._approver(message, message)
        if person is None:
            return
        own_id, text = str(message["message_id"]), message.get("text", "")
        original = message.get("reply_to_message", {})
        if original.get("from", {}).get("id") != self._bot_id:
            # In a group, people also talk to each other.
            if message["chat"].get("type") == "private" and text:
                self._desk.hint(own_id)
            return
        replied_to, command = str(original["message_id"]), _COMMAND.fullmatch(text)
        if command and command[1].lower() == "reject":
            await self._desk.reject(person, own_id, replied_to, command[2] or "")
        elif text and not command:
            await self._desk.take_text(person, own_id, replied_to, text)
        else:
            self._desk.hint(own_id)

    def _approver(self, act: Json, message: Json) -> Person | None:
        user_id = act.get("from", {}).get("id")
        is_listed = user_id in self._approvers
        return Person(CHANNEL, str(user_id)) if is_listed and self._is_here(message) else None

    def _is_here(self, message: Json) -> bool:
        return bool(message.get("chat", {}).get("id") == self._client.chat_id)
