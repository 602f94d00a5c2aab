"""Why the ranked list may lack something, though the mail is up to date."""

from datetime import timedelta

from mailhold import clock
from mailhold.config import Settings
from mailhold.followups.obligations.slices import slack_outcome
from mailhold.store import Tx
from mailhold.store.obligations import items
from mailhold.store.obligations.items import ItemState

_OVERDUE = timedelta(days=1)


def gaps(tx: Tx, settings: Settings) -> list[str]:
    chosen, found = settings.obligations, []
    if chosen.slack and slack_outcome(tx)["exit"]:
        found.append("Slack could not be read. `mailhold obligations slack` says why.")
    oldest = items.in_state(tx, ItemState.PENDING, 1) if chosen.judge else []
    if oldest and clock.now() - oldest[0].event_at > _OVERDUE:
        found.append("Messages that are over a day old have not been judged yet.")
    return found
