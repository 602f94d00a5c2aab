"""A running channel's memory, and what `status` says of its parts, which fail separately."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import structlog

from mailhold import clock, tasks
from mailhold.reviewer import Reviewer

log = structlog.get_logger()


class StoredHost:
    def __init__(self, reviewer: Reviewer, channel: str) -> None:
        self._reviewer = reviewer
        self._channel = channel
        self._problems: dict[str, str] = {}
        self._bot_name = self._incident = ""

    @property
    def home(self) -> Path:
        return self._reviewer.settings.home

    @property
    def is_shared(self) -> bool:
        return not isinstance(self._reviewer.settings.store, Path)

    async def recall(self, name: str) -> Any:
        return await self._reviewer.recall(self._channel, name)

    async def recall_many(self, names: Collection[str]) -> Mapping[str, Any]:
        return await self._reviewer.recall_many(self._channel, names)

    async def remember(self, values: Mapping[str, Any]) -> None:
        await tasks.until_stored(lambda: self._reviewer.remember(self._channel, values))

    async def connected(self, bot_name: str) -> None:
        self._bot_name, self._problems = bot_name, {}
        await self._report()

    async def trouble(self, part: str, problem: str | None) -> None:
        if self._problems.get(part) == problem:
            return
        if problem is None:
            del self._problems[part]
        else:
            self._problems[part] = problem
            log.warning("chat channel in trouble", channel=self._channel, problem=problem)
        await self._report()

    async def mention(self, incident: str) -> None:
        """Something that was dealt with. The latest stays on show."""
        log.info("chat channel carried on", channel=self._channel, after=incident)
        when = clock.now().astimezone(self._reviewer.settings.zone)
        self._incident = f"; at {when.isoformat(timespec='minutes')}: {incident}"
        await self._report()

    async def _report(self) -> None:
        async def write() -> None:
            problems = " ".join(dict.fromkeys(self._problems.values()))
            detail = problems or self._bot_name + self._incident
            await self._reviewer.report_channel(self._channel, not self._problems, detail)

        await tasks.until_stored(write)
