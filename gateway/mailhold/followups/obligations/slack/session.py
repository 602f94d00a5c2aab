"""One run's calls to Slack: within its budget, and at the pace that Slack asks for."""

import asyncio
from typing import Any

from mailhold.followups.obligations.slack.api import Answer, AskedToWait
from mailhold.followups.obligations.slack.login import Login

PAGE = 200
LONGEST_WAIT_SECONDS, MOST_WAITS = 30, 3


class BudgetSpent(Exception):
    pass


class Session:
    def __init__(self, login: Login, budget: int) -> None:
        self._login, self._calls_left, self._waits_left = login, budget, MOST_WAITS

    async def call(self, method: str, **arguments: Any) -> Answer:
        while True:
            try:
                # In a thread, which stores a renewed token even if this task is cancelled.
                return await asyncio.to_thread(self._login.call, method, **arguments)
            except AskedToWait as asked:
                if asked.seconds > LONGEST_WAIT_SECONDS or not self._waits_left:
                    raise
                self._waits_left -= 1
                await asyncio.sleep(asked.seconds)

    async def page(
        self, method: str, key: str, cursor: str | None, **arguments: Any
    ) -> tuple[list[dict[str, Any]], str | None]:
        """The entries under `key`, and the next page's cursor."""
        if not self._calls_left:
            raise BudgetSpent
        self._calls_left -= 1
        data = (await self.call(method, cursor=cursor, limit=PAGE, **arguments)).data
        return data[key], (data.get("response_metadata") or {}).get("next_cursor") or None
