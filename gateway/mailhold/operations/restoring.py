"""Brings a backup back as a store that cannot repeat what was done after it."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mailhold import clock
from mailhold.config import Settings, make_home
from mailhold.errors import Refused
from mailhold.followups.digest import record as digests
from mailhold.followups.digest.gathering import first_mark
from mailhold.outbound import restored
from mailhold.spans import counted, line, strong
from mailhold.store import (
    Store,
    Tx,
    agents,
    audit,
    copying,
    drafts,
    facts,
    health,
    locks,
    logins,
    notices,
    replacing,
    restores,
    snapshots,
)
from mailhold.store.postgres import backups
from mailhold.store.replacing import Replaced
from mailhold.store.restores import Restore

PAUSED_BY = "restore"


@dataclass(frozen=True, slots=True)
class Outcome:
    unknown: list[str]
    # By agent: whether its token still worked in the replaced store, or None if nobody knows.
    tokens: dict[str, bool | None]
    audit_problem: str | None
    replaced: Path | None = None


def restore(settings: Settings, file: Path, by: str) -> Outcome:
    """All is done to a copy, which takes the store's place as the last step."""
    make_home(settings.home)
    if file.exists() and not file.is_file():
        raise Refused(f"{file} is not a file. Name one that `mailhold backup` wrote.")
    if isinstance(settings.store, Path):
        return _restore_file(settings, file, by)
    with tempfile.TemporaryDirectory(dir=settings.home, prefix=".mailhold-restore-") as folder:
        snapshots.unpack(file, prepared := Path(folder, settings.store_path.name))
        with (
            contextlib.closing(Store(prepared, keeps_old_format=False)) as backup,
            contextlib.closing(Store(settings.store)) as store,
        ):
            return store.write_now(_restore_database, settings, backup, by)


def _restore_database(tx: Tx, settings: Settings, backup: Store, by: str) -> Outcome:
    backups.require_unused(tx)
    verdict, kept, old = backup.read_now(audit.verify), None, None
    if not copying.is_blank(tx):
        backups.take(tx, kept := replacing.free_name(settings.store_path))
        old = replacing.read_replaced(kept, (verdict.entries, verdict.head))
    if old:
        # The database may itself have been set back, by pg_restore or by a replica's promotion.
        is_holding = old.is_holding or settings.switch is None
        old = replace(old, continues_backup=False, is_holding=is_holding)
    unknown, tokens = backup.write_now(_make_safe, settings, old, by)
    backup.write_now(backups.keep_home_files, tx)
    backup.read_now(copying.copy, tx)
    return Outcome(unknown, tokens, verdict.problem, kept)


def _restore_file(settings: Settings, file: Path, by: str) -> Outcome:
    settings.store_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = Path(os.path.realpath(settings.store_path))
    if file.exists() and path.exists() and file.samefile(path):
        raise Refused(f"{file} is the store itself. Name a file that `mailhold backup` wrote.")
    with (
        _alone(settings),
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".mailhold-restore-") as folder,
    ):
        snapshots.unpack(file, prepared := Path(folder, path.name))
        replacing.require_unused(path)
        with contextlib.closing(Store(prepared, keeps_old_format=False)) as store:
            verdict = store.read_now(audit.verify)
            old = replacing.read_replaced(path, (verdict.entries, verdict.head))
            unknown, tokens = store.write_now(_make_safe, settings, old, by)
        replacing.require_unused(path)
        return Outcome(unknown, tokens, verdict.problem, replacing.swap(path, prepared))


@contextlib.contextmanager
def _alone(settings: Settings) -> Iterator[None]:
    lock = locks.beside(settings.store_path, locks.SERVICE)
    if not lock.acquire(1):
        raise Refused(
            f"mailhold is running for {settings.home}. Stop it first. Nothing was changed."
        )
    try:
        yield
    finally:
        lock.release()


def _make_safe(
    tx: Tx, settings: Settings, old: Replaced | None, by: str
) -> tuple[list[str], dict[str, bool | None]]:
    _record_gap(tx, old, by)
    facts.put(tx, facts.GATE, {facts.PAUSED_BY: PAUSED_BY})
    audit.append(tx, "pause", by)
    # Where nothing says how this home last ran, only an explicit off may let mail go.
    was_holding = old.is_holding if old else settings.switch is None
    if (was_holding or settings.switch) and not facts.is_holding(tx):
        facts.put(tx, facts.GATE, {facts.HOLDING: True})
        audit.append(tx, "switch-on", by)
    unknown = drafts.ids(tx, restored.UNFINISHED)
    for draft_id in unknown:
        has_left = old is not None and draft_id in old.gone_out
        restored.doubt(tx, settings, drafts.get(tx, draft_id), by, has_left=has_left)
    tokens = agents.suspend_all(tx, old.token_hashes if old and old.continues_backup else None)
    logins.end_all(tx)
    health.forget(tx)
    # A Matrix homeserver would replay the gap's commands, a `resume` among them.
    facts.remove_starting(tx, "channel:matrix", "cursor/")
    _skip_todays_digest(tx, settings)
    _tell_the_chats(tx, len(unknown))
    return unknown, tokens


def _record_gap(tx: Tx, old: Replaced | None, by: str) -> None:
    now = clock.now()
    until = now if old and old.continues_backup else now + restores.RETRIES_LAST
    earlier = filter(None, (restores.latest(tx), old.restore if old else None))
    until = max([until, *(each.keys_doubted_until for each in earlier)])
    seq = audit.append(tx, "restore-store", by)
    restores.record(tx, Restore(now, seq, until), old.keys if old else ())
    restores.skip_event_ids(tx, old.last_event_id if old else 0)


def _skip_todays_digest(tx: Tx, settings: Settings) -> None:
    digest = settings.digest
    for name, is_on in {"mail": digest.to, "inbox": digest.inbox, "chat": digest.chat}.items():
        if record := digests.load(tx, name) or (digests.Record(first_mark()) if is_on else None):
            digests.save(tx, name, record.done(clock.now(), settings))


def _tell_the_chats(tx: Tx, unknown: int) -> None:
    text = (
        *line("⏪ ", strong("The store was restored from a backup."), " Sending is paused."),
        *line(f"To be checked against Sent: {counted(unknown, 'draft')}."),
    )
    notices.add(tx, f"restore:{clock.now().isoformat()}", text)
