"""`mailhold sync`: one pass over each account, whether or not the service is running."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import datetime

import structlog

from mailhold import imap
from mailhold.config import Account, Settings
from mailhold.errors import MailholdError
from mailhold.followups import loops
from mailhold.inbound import backfill, keeping
from mailhold.inbound.fetch import Fetcher
from mailhold.inbound.ingest import AllowanceSpent, Tally
from mailhold.inbound.parsers import Parsers
from mailhold.inbound.sync import Sync
from mailhold.store import Store, health, locations

log = structlog.get_logger()

# Each account under way holds a few batches in memory.
_ACCOUNTS_AT_ONCE = 4
_MOST_RECONNECTS = 20


@dataclass(slots=True)
class Outcome:
    account: Account
    tally: Tally = field(default_factory=Tally)
    # Older mail that is still to be archived, and mail that the server does not hand over.
    remaining: int = 0
    unfetched: int = 0
    # When the provider's download allowance has room for older mail again, if it has none now.
    waits_until: datetime | None = None
    error: str | None = None
    # Whether the pass reached its end. An error is then about some folder, not the connection.
    is_finished: bool = False


async def sync_once(
    settings: Settings,
    store: Store,
    outcomes: list[Outcome],
    *,
    whole: bool,
    older_in_inbox: int = 0,
) -> None:
    """Fills in each outcome as it goes, so that the caller can show progress."""
    turns = asyncio.Semaphore(_ACCOUNTS_AT_ONCE)

    async def one(outcome: Outcome, parsers: Parsers) -> None:
        async with turns:
            try:
                await _sync(settings, store, outcome, parsers, whole, older_in_inbox)
            except MailholdError as error:
                outcome.error = str(error)
            except Exception as error:
                log.exception("sync failed unexpectedly", account=outcome.account.name)
                outcome.error = f"An error of mailhold's own ({type(error).__name__})."
        await _report(store, outcome)
        outcome.remaining = await store.read(locations.count_backlog, outcome.account.name)
        outcome.unfetched = await store.read(locations.count_unfetched, outcome.account.name)

    with Parsers(2) as parsers:
        await asyncio.gather(*(one(outcome, parsers) for outcome in outcomes))
    await loops.catch_up(settings, store, yields=False)
    await keeping.sweep(settings, store)


async def _report(store: Store, outcome: Outcome) -> None:
    """So that a digest from cron knows of a failure. A running service reports for itself."""
    if not await asyncio.to_thread(store.is_served):
        is_well, detail = outcome.error is None, outcome.error or "Synced."
        await store.write(health.report, health.ACCOUNT, outcome.account.name, is_well, detail)


async def _sync(
    settings: Settings, store: Store, outcome: Outcome, parsers: Parsers, whole: bool, older: int
) -> None:
    account, fetcher = outcome.account, Fetcher(settings.limits.max_incoming_bytes)
    while True:
        breaks = fetcher.breaks
        try:
            async with imap.connect(account.imap) as session:
                sync = await Sync.start(session, account, settings, store, fetcher)
                sync.ingest = replace(sync.ingest, parse=parsers.parse, tally=outcome.tally)
                await sync.everything()
                try:
                    await backfill.recent(sync.ingest, account.name)
                    if whole:
                        await backfill.whole(sync.ingest, account.name, None)
                    elif older:
                        await backfill.older_in_inbox(sync.ingest, account.name, older)
                except AllowanceSpent as spent:
                    outcome.waits_until = spent.until
                outcome.is_finished = True
                outcome.error = " ".join(sync.problems.values()) or None
                return
        except imap.ImapError:
            # A message that makes the server hang up is found and passed by in a few connections.
            if fetcher.breaks == breaks or fetcher.breaks > _MOST_RECONNECTS:
                raise
            outcome.tally.listed = outcome.tally.fetched
