"""Whether the mail is recent enough for a list of loops to mean anything."""

from datetime import datetime, timedelta

from mailhold import clock
from mailhold.config import Account, Settings
from mailhold.followups.items import Freshness
from mailhold.followups.loops.upkeep import IMPORTS
from mailhold.store import Tx, facts, folders, health

STALE_AFTER = timedelta(hours=24)


def freshness(tx: Tx, settings: Settings) -> Freshness:
    """For an account that has never synced, a recent import is enough to give an answer."""
    failing = {h.name: h for h in health.everything(tx) if h.kind == health.ACCOUNT and not h.ok}
    problems, has_fresh = [], False
    for account in settings.accounts:
        name, synced_at = account.name, folders.synced_at(tx, account.name)
        at = synced_at or _imported_at(tx, account)
        is_fresh = at is not None and clock.now() - at <= STALE_AFTER
        has_fresh = has_fresh or is_fresh
        if synced_at is None and account.mailbox:
            problems.append(f"The account '{name}' has never been synced.")
        elif at and not is_fresh:
            what = "was last synced" if synced_at else "last had mail imported"
            problems.append(f"The account '{name}' {what} on {_when(at, settings)}.")
        elif any(folder.lacks_recent for folder in folders.of_account(tx, name).values()):
            problems.append(f"The account '{name}' has not fetched all of its recent mail yet.")
        if failure := failing.get(name):
            since = _when(failure.since, settings)
            problems.append(f"The account '{name}' has failed since {since}: {failure.detail}")
    if not (has_fresh or problems):
        problems.append("No account has a mailbox to sync, and no mail has been imported.")
    return Freshness(tuple(problems), is_unusable=not has_fresh)


def is_stale(tx: Tx, settings: Settings) -> bool:
    """Whether an account that has been synced has now gone without for too long."""
    times = (folders.synced_at(tx, account.name) for account in settings.accounts)
    return any(at and clock.now() - at > STALE_AFTER for at in times)


def blind_spots(tx: Tx, settings: Settings) -> list[str]:
    """Why answered mail may be shown as open, though no sync has failed."""
    found = []
    for account in settings.accounts:
        name, followed = account.name, folders.of_account(tx, account.name).values()
        if folders.synced_at(tx, name) is None:
            if at := _imported_at(tx, account):
                found.append(
                    f"The account '{name}' has only imported mail, last on {_when(at, settings)}. "
                    "Your answers count only if they were imported as sent mail."
                )
        elif not any(folder.role is folders.Role.SENT for folder in followed):
            found.append(
                f"The account '{name}' has no Sent folder, so answers from your mail program are "
                "not seen. Name the folder in folders.sent."
            )
    return found


def _imported_at(tx: Tx, account: Account) -> datetime | None:
    stored = facts.get(tx, IMPORTS, account.name)
    return datetime.fromisoformat(stored) if stored else None


def _when(at: datetime, settings: Settings) -> str:
    return f"{at.astimezone(settings.zone):%Y-%m-%d at %H:%M}"
