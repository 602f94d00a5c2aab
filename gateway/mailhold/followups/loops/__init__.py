"""Open loops: mail that needs a reply, mail that waits for one, and promises."""

from collections.abc import Collection

from mailhold.config import Settings
from mailhold.followups.items import Freshness, Loop
from mailhold.store import Store, Tx


async def catch_up(settings: Settings, store: Store) -> None:
    """Take in the mail that was stored since the last time. Call this before reading."""


def open_loops(
    tx: Tx,
    settings: Settings,
    *,
    thread_refs: Collection[str] | None = None,
    party: str | None = None,
) -> list[Loop]:
    """Those that are due and not snoozed, oldest first. `party` is an address or `@domain`."""
    return []


def suggestions(tx: Tx, settings: Settings) -> list[Loop]:
    """Commitments that wait for the owner to confirm them."""
    return []


def freshness(tx: Tx, settings: Settings) -> Freshness:
    return Freshness((), is_unusable=False)
