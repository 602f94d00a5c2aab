"""Keeps the logs and notes in an account's folder level with the store."""

import asyncio

from mailhold import clock
from mailhold.config import Settings
from mailhold.store import Store, Tx, messages
from mailhold.store.triage import ledger, proposals, standing
from mailhold.store.triage.ledger import Entry, State
from mailhold.store.triage.proposals import Status
from mailhold.triage import files, learning
from mailhold.triage.showing import outcome_of
from mailhold.triage.values import Action


async def write_log(settings: Settings, store: Store, account: str) -> None:
    folder = files.folder_of(settings, account)
    if rows := await store.read(_log_rows, settings, account):
        await asyncio.to_thread(files.append_log, folder, rows)
        await store.write(ledger.mark_logged, [row.ref for row in rows])


async def write_notes(settings: Settings, store: Store, account: str) -> None:
    folder = files.folder_of(settings, account)
    senders, failures, proposed = await store.read(_notes, settings, account)
    await asyncio.to_thread(files.write_learned_senders, folder, senders)
    await asyncio.to_thread(files.write_agent_notes, folder, failures, proposed)


def _log_rows(tx: Tx, settings: Settings, account: str) -> list[files.LogEntry]:
    entries = ledger.unlogged(tx, account)[::-1]
    mails = messages.by_refs(tx, [entry.ref for entry in entries])
    return [
        files.LogEntry(
            at=clock.now().astimezone(settings.zone),
            ref=entry.ref,
            message=mails[entry.ref].message,
            decision=entry.decision,
            executed=f"{outcome_of(entry)} (run {entry.run_id})",
            verification=entry.note or _verification(entry),
        )
        for entry in entries
    ]


def _verification(entry: Entry) -> str:
    if not entry.changes_mailbox or entry.state in (State.ADVISED, State.WAITING, State.REOPENED):
        return "nothing changed"
    return "not yet" if entry.state in (State.PLANNED, State.UNDOING) else "verified"


def _notes(
    tx: Tx, settings: Settings, account: str
) -> tuple[list[files.LearnedSender], list[files.FailureNote], list[files.ProposalNote]]:
    zone, proposed = settings.zone, proposals.of_account(tx, account)
    approved = {(each.sender, each.action) for each in proposed if each.status is Status.APPROVED}
    senders = [
        files.LearnedSender(
            sender=seen.sender,
            pattern=seen.pattern,
            recommended=seen.action,
            evidence=f"{seen.times:,} of their mails",
            is_confirmed=(seen.sender, seen.action) in approved,
        )
        for seen in learning.observations(tx, account)
    ]
    failures = [
        files.FailureNote(
            day=stop.at.astimezone(zone).date(), failure=stop.breaker, outcome=stop.why
        )
        for stop in standing.get(tx, account).stops
    ]
    failures += [
        files.FailureNote(
            day=entry.decided_at.astimezone(zone).date(),
            failure=f"{entry.ref} from {entry.sender} was moved",
            outcome=entry.decision.reason,
            correction="You brought it back.",
            is_rule_updated=(entry.sender, Action.KEEP) in approved,
        )
        for entry in ledger.in_state(tx, account, State.CORRECTED)
    ]
    notes = [
        files.ProposalNote(
            day=each.created_at.astimezone(zone).date(),
            proposal=str(each),
            evidence=each.evidence,
            status=each.status,
        )
        for each in proposed
    ]
    return senders, failures, notes
