"""Run one of the service's parts beside a test."""

import asyncio
import contextlib


@contextlib.asynccontextmanager
async def running(coroutine):
    """Cancels it when the block ends, and raises whatever it died of."""
    task = asyncio.create_task(coroutine)
    try:
        yield task
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task
