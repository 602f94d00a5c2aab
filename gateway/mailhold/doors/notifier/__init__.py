"""Wakes agents when mail waits, by the webhook or command that the owner set for each."""

from mailhold.agent import Agents
from mailhold.cluster.duty import Duty, Kind
from mailhold.config.schema import Notifier, Wake
from mailhold.doors.notifier.poller import Poller
from mailhold.doors.notifier.waking import Waker


async def duties(agents: Agents, section: Notifier, door_url: str) -> list[Duty]:
    url = section.url or door_url
    pollers = {w.name: Poller(agents, w, await _waker(w, url), url) for w in section.agents}
    return [Duty(Kind.NOTIFIER, name, poller.run) for name, poller in pollers.items()]


async def _waker(wake: Wake, url: str) -> Waker:
    if wake.webhook is None:
        from mailhold.doors.notifier.command import Command

        return Command(wake, url)
    from mailhold.doors.notifier.webhook import Webhook

    webhook = Webhook(wake, wake.webhook)
    await webhook.address()
    return webhook
