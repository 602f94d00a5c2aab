"""The state of a home at one moment, as `status` and the review page show it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mailhold.config import Mode, Settings
from mailhold.outbound.states import State
from mailhold.store import (
    Store,
    Tx,
    audit,
    claims,
    drafts,
    facts,
    folders,
    health,
    locations,
    locks,
)
from mailhold.store import unanswered as unanswered_mail


@dataclass(frozen=True, slots=True)
class Connection:
    name: str
    ok: bool
    detail: str
    since: datetime | None

    def as_json(self) -> dict[str, Any]:
        since = self.since and self.since.isoformat()
        return {"name": self.name, "ok": self.ok, "detail": self.detail, "since": since}


@dataclass(frozen=True, slots=True)
class Archived:
    account: str
    # Of the last whole look at the account's folders, to within five minutes.
    synced_at: datetime | None
    # Older mail that the backfill has yet to fetch.
    remaining: int

    def as_json(self) -> dict[str, Any]:
        synced_at = self.synced_at and self.synced_at.isoformat()
        return {"account": self.account, "synced_at": synced_at, "remaining": self.remaining}


@dataclass(frozen=True, slots=True)
class Status:
    mode: Mode
    # Set where the mode is not the one that the settings alone would give.
    mode_note: str | None
    running: bool
    paused_by: str | None
    accounts: tuple[Connection, ...]
    channels: tuple[Connection, ...]
    drafts: dict[State, int]
    unanswered: int
    set_aside: int
    archive: tuple[Archived, ...]
    # Rises with every change to a draft, the pause or the switch.
    revision: int

    def as_json(self) -> dict[str, Any]:
        return {
            "mode": self.mode.value,
            "mode_note": self.mode_note,
            "running": self.running,
            "paused": self.paused_by is not None,
            "paused_by": self.paused_by,
            "accounts": [account.as_json() for account in self.accounts],
            "channels": [channel.as_json() for channel in self.channels],
            "drafts": {state.value: count for state, count in self.drafts.items()},
            "unanswered": self.unanswered,
            "set_aside": self.set_aside,
            "archive": [account.as_json() for account in self.archive],
        }


def read_status(settings: Settings, store: Store) -> Status:
    return store.read_now(_status, settings, store.lock(locks.SERVICE).is_taken())


def read_mode_note(settings: Settings, store: Store) -> str | None:
    return store.read_now(_mode, settings, store.lock(locks.SERVICE).is_taken())[1]


def _status(tx: Tx, settings: Settings, running: bool) -> Status:
    reports = {(report.kind, report.name): report for report in health.everything(tx)}

    def connection(kind: str, name: str) -> Connection:
        if not running:
            return Connection(name, False, "`mailhold run` is not running.", None)
        if (report := reports.get((kind, name))) is None:
            return Connection(name, False, "Connecting.", None)
        withheld = locations.count_unfetched(tx, name) if kind == health.ACCOUNT else 0
        if report.ok and withheld:
            detail = f"{report.detail}, but the server does not hand over {withheld} of its mails."
            return Connection(name, False, detail, report.since)
        return Connection(name, report.ok, report.detail, report.since)

    mode, mode_note = _mode(tx, settings, running)
    channels = ["telegram"] if settings.approvals.telegram else []
    return Status(
        mode=mode,
        mode_note=mode_note,
        running=running,
        paused_by=facts.paused_by(tx),
        accounts=tuple(connection(health.ACCOUNT, account.name) for account in settings.accounts),
        channels=tuple(connection(health.CHANNEL, name) for name in channels),
        drafts=drafts.count_by_state(tx),
        unanswered=unanswered_mail.count(tx),
        set_aside=unanswered_mail.count_set_aside(tx),
        archive=tuple(
            Archived(a.name, folders.synced_at(tx, a.name), locations.count_backlog(tx, a.name))
            for a in settings.accounts
        ),
        revision=audit.last_seq(tx),
    )


def _mode(tx: Tx, settings: Settings, running: bool) -> tuple[Mode, str | None]:
    """A running service read its settings at its start, and they may not be the ones here."""
    policy = claims.policy(tx, settings)
    if running and (when_holding := facts.get(tx, facts.GATE, facts.SERVICE_MODE)):
        actual = Mode(when_holding) if policy.holding_recorded else Mode.LIVE
        if actual is not policy.mode:
            return actual, (
                f"The running service is in {actual} mode, though the settings here give "
                f"{settings.mode} mode. It reads its settings only when it starts."
            )
    return policy.mode, _OVERRULED if policy.holding and not settings.switch else None


_OVERRULED = (
    "The switch is off here, but this home was last started with it on. "
    "Start `mailhold run` with it off to go live."
)
