"""Wakes agents when mail waits, by the webhook or command that the owner set for each."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from mailhold import tasks
from mailhold.agent import Agents
from mailhold.config.schema import Notifier, Wake
from mailhold.doors.notifier.poller import Poller
from mailhold.doors.notifier.waking import Waker


@contextlib.asynccontextmanager
async def serve(agents: Agents, section: Notifier, door_url: str) -> AsyncIterator[None]:
    url = section.url or door_url
    pollers = {w.name: Poller(agents, w, await _waker(w, url), url) for w in section.agents}
    running = [
        asyncio.create_task(tasks.supervise(f"notifier for {name}", poller.run))
        for name, poller in pollers.items()
    ]
    try:
        yield
    finally:
        await tasks.cancel(running, patience=10)


async def _waker(wake: Wake, url: str) -> Waker:
    if wake.webhook is None:
        from mailhold.doors.notifier.command import Command

        return Command(wake, url)
    from mailhold.doors.notifier.webhook import Webhook

    webhook = Webhook(wake, wake.webhook)
    await webhook.address()
    return webhook
