"""Sees to it that each sent mail is in Sent exactly once. Nothing here can send it again."""

import math

import structlog

from mailhold import clock, imap
from mailhold.config import Account, Settings
from mailhold.errors import MailholdError
from mailhold.outbound import sent
from mailhold.outbound.draft import Draft
from mailhold.outbound.filing import ensure_folder
from mailhold.store import Store, Tx, claims, drafts
from mailhold.tasks import backoff

log = structlog.get_logger()

ID_HEADERS = ("Message-ID", "X-Microsoft-Original-Message-ID")


async def file_copies(account: Account, settings: Settings, store: Store) -> None:
    """Couriers take turns, or two would each find no copy and each file one."""
    async with store.alone(f"copies-{account.name}", math.inf):
        if owed := await store.read(claims.due_copies, account.name):
            await _file_copies(account, owed, settings, store)


async def _file_copies(
    account: Account, owed: list[Draft], settings: Settings, store: Store
) -> None:
    waiting = list(owed)
    try:
        async with imap.connect(account.imap) as session:
            folder = await ensure_folder(session, "sent", account.folders.sent)
            for draft in owed:
                try:
                    await _file_copy(session, folder, draft, settings, store)
                except imap.CommandRefused as error:
                    await store.write(_postpone, [draft], str(error))
                waiting.remove(draft)
    except MailholdError as error:
        await store.write(_postpone, waiting, str(error))


async def _file_copy(
    session: imap.Session, folder: str, draft: Draft, settings: Settings, store: Store
) -> None:
    # The server may have filed one, or we may have, just before a crash.
    await session.examine(folder)
    if not await _has_copy(session, draft):
        preset = settings.account(draft.account).preset
        if preset and draft.released_at:
            until = draft.released_at + preset.own_copy_within
            if draft.released_at <= clock.now() < until:
                await store.write(claims.await_own_copy, draft, until)
                return
        # As a write, so that a courier which has lost its turn stops here.
        raw = await store.write(sent.copy_for_sent, settings, draft)
        await session.append(folder, raw, ["\\Seen"])
    await store.write(_done, draft)


async def _has_copy(session: imap.Session, draft: Draft) -> bool:
    for header in ID_HEADERS:
        entries = await session.describe(await session.find(header, draft.message_id))
        if any("\\draft" not in entry.flags for entry in entries):
            return True
    return False


def _done(tx: Tx, draft: Draft) -> None:
    assert draft.sent_ref is not None
    sent.copy_found(tx, drafts.get(tx, draft.id), draft.sent_ref)


def _postpone(tx: Tx, failed: list[Draft], error: str) -> None:
    for draft in (drafts.get(tx, stale.id) for stale in failed):
        if draft.copy_due_at is not None:
            log.warning("no copy in Sent yet, will try again", draft=draft.id, error=error)
            failures = draft.copy_failures + 1
            delay = backoff(failures, 20 if failures < 100 else 600)
            claims.postpone_copy(tx, draft, error, clock.after(delay))
