"""The ways in for agents outside this process. Each acts through `mailhold.agent` alone."""

import contextlib
from collections.abc import AsyncIterator

from mailhold.agent import Agents
from mailhold.cluster.duty import Duty


@contextlib.asynccontextmanager
async def open_doors(agents: Agents) -> AsyncIterator[None]:
    """Each door that is set up listens for the length of the block. No other is imported."""
    doors = agents.settings.doors
    async with contextlib.AsyncExitStack() as stack:
        if doors.http:
            from mailhold.doors.http import serve as serve_http

            await stack.enter_async_context(serve_http(agents, doors.http))
        if doors.submission:
            from mailhold.doors.submission import serve as serve_smtp

            await stack.enter_async_context(serve_smtp(agents, doors.submission))
        yield


async def door_duties(agents: Agents) -> list[Duty]:
    doors = agents.settings.doors
    if not (doors.http and doors.notifier):
        return []
    from mailhold.doors import notifier

    return await notifier.duties(agents, doors.notifier, doors.http.local_url)
