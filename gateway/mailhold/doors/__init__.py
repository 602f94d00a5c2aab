"""The ways in for agents outside this process. Each acts through `mailhold.agent` alone."""

import contextlib
from collections.abc import AsyncIterator

from mailhold.agent import Agents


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
        if doors.http and doors.notifier:
            from mailhold.doors.notifier import serve as notify

            await stack.enter_async_context(notify(agents, doors.notifier, doors.http.local_url))
        yield
