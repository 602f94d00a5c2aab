"""The ranked list of what mail and Slack ask of the owner."""

from mailhold.followups.items import Obligation
from mailhold.store import Tx


def open_obligations(tx: Tx) -> list[Obligation]:
    """By rank, without those that are snoozed."""
    return []
