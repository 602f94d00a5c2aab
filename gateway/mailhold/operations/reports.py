"""How accounts, chats and jobs are doing, where a report can outlive the process that made it."""

from mailhold import clock
from mailhold.cluster.duty import Kind
from mailhold.cluster.standing import standings
from mailhold.config import Settings
from mailhold.store import Tx, health
from mailhold.store.health import Health

_NOBODY = "No running process has it."


def current(tx: Tx, settings: Settings) -> dict[tuple[str, str], Health]:
    """By kind and name."""
    reports = {(it.kind, it.name): it for it in health.everything(tx)}
    if not (everyone := standings(tx)):
        return reports
    for kind, duty, names in (
        (health.ACCOUNT, Kind.ACCOUNT, {it.name for it in settings.accounts if it.mailbox}),
        (health.CHANNEL, Kind.CHAT, set(settings.approvals.chats)),
    ):
        for name in names.difference(*(it.has(duty) for it in everyone)):
            reports[kind, name] = Health(kind, name, False, _NOBODY, clock.now())
    return reports
