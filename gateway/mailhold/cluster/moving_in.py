"""Gives the database what a home kept in files while its store was SQLite."""

import structlog

from mailhold.cluster import pages
from mailhold.config import Settings
from mailhold.errors import MailholdError, StoreError
from mailhold.followups.obligations.slack import kept
from mailhold.oauth.access import take_over
from mailhold.store import Store

log = structlog.get_logger()


def move_in(settings: Settings, store: Store) -> None:
    """Before any duty is taken, since it may go to a process that lacks the files. Blocks."""
    try:
        kept.take_over(settings.home, store)
        for grant in filter(None, (account.oauth for account in settings.accounts)):
            take_over(grant)
        pages.level_now(settings, store, ("accounts/", *pages.MEMORY))
    except StoreError:
        raise
    except MailholdError as error:
        log.error("a file here is not shared", error=str(error))
