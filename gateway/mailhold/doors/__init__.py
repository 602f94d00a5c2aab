"""The ways in for agents outside this process. Each acts through `mailhold.agent` alone."""

import contextlib
from collections.abc import AsyncIterator

from mailhold.agent import Agents


@contextlib.asynccontextmanager
async def open_doors(agents: Agents) -> AsyncIterator[None]:
    """Each door that is set up listens for the length of the block. No other is imported."""
    async with contextlib.AsyncExitStack():
        yield
