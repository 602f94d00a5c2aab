"""Stores one fetched batch. Its mail, its events and the folder's cursor commit together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mailhold.config import Account
from mailhold.inbound.admission import refusal
from mailhold.message.model import Kind, Message
from mailhold.outbound import sent
from mailhold.outbound.draft import Draft
from mailhold.store import Tx, drafts, events, folders, messages, threads
from mailhold.store.events import EventKind
from mailhold.store.folders import Position
from mailhold.store.messages import Mail


@dataclass(frozen=True, slots=True)
class Fetched:
    uid: int
    mail: Mail
    # It came after the account's baseline, so it is an arrival unless we know it already.
    is_recent: bool


@dataclass(frozen=True, slots=True)
class Batch:
    # Where the folder stands once this batch is stored.
    folder: Position
    is_sent_folder: bool
    fetched: Sequence[Fetched] = ()
    withheld: Collection[int] = ()
    # Expunged meanwhile, or flagged as a draft.
    passed_over: Collection[int] = ()


def store_batch(tx: Tx, account: Account, batch: Batch) -> None:
    if not folders.is_valid(tx, batch.folder):
        return
    mentioned = {key for item in batch.fetched for key in _ids_in(item.mail.message)}
    ours = drafts.by_message_ids(tx, account.name, mentioned)
    keep = _keep_sent if batch.is_sent_folder else _keep_received
    folders.locate(tx, batch.folder, keep(tx, account, batch.fetched, ours))
    folders.forget(tx, batch.folder, batch.passed_over)
    folders.postpone(tx, batch.folder, batch.withheld)
    folders.advance(tx, batch.folder)


def _keep_received(
    tx: Tx, account: Account, fetched: Sequence[Fetched], ours: Mapping[str, Draft]
) -> dict[int, str]:
    refs = {item.uid: messages.ref_of(account.name, item.mail.identity) for item in fetched}
    new = messages.add(tx, account.name, [item.mail for item in fetched], sent=False)
    arrivals: dict[str, str | None] = {}
    for item in fetched:
        ref, message = refs[item.uid], item.mail.message
        if ref not in new or ref in arrivals or not item.is_recent:
            continue
        if _draft_behind(message, ours):
            arrivals[ref] = "It is a mail that we sent."
        else:
            arrivals[ref] = refusal(account, message)
        if message.kind is Kind.BOUNCE and (draft := ours.get(message.bounced_message_id or "")):
            drafts.note(tx, drafts.get(tx, draft.id), "bounce", "mailhold", bounce_ref=ref)
    events.record(tx, EventKind.ARRIVAL, arrivals)
    return refs


def _keep_sent(
    tx: Tx, account: Account, fetched: Sequence[Fetched], ours: Mapping[str, Draft]
) -> dict[int, str]:
    refs, others = {}, []
    for item in fetched:
        refs[item.uid] = messages.ref_of(account.name, item.mail.identity)
        draft = _draft_behind(item.mail.message, ours)
        if draft is None or not sent.may_have_left(draft):
            others.append(item.mail)
            continue
        draft = drafts.get(tx, draft.id)
        if draft.sent_ref is None:
            messages.add(tx, account.name, [item.mail], sent=True)
        else:
            # One message, whatever the provider did to its copy, and known by both its ids.
            refs[item.uid] = draft.sent_ref
            threads.join(tx, {draft.sent_ref: threads.keys_of(item.mail.message)})
            messages.rename(tx, draft.sent_ref, item.mail.message)
        sent.copy_found(tx, draft, refs[item.uid])
    messages.add(tx, account.name, others, sent=True)
    return refs


def _draft_behind(message: Message, ours: Mapping[str, Draft]) -> Draft | None:
    return ours.get(message.message_id or "") or ours.get(message.original_message_id or "")


def _ids_in(message: Message) -> list[str]:
    ids = (message.message_id, message.original_message_id, message.bounced_message_id)
    return [key for key in ids if key]
