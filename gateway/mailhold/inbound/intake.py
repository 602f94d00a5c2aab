"""Stores one fetched batch. Its mail, its events and the folder's cursor commit together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from mailhold.config import Account, Settings
from mailhold.inbound.admission import refusal
from mailhold.inbound.keeping import to_keep
from mailhold.message.incoming import Mail
from mailhold.message.model import Kind, Message
from mailhold.outbound import sent
from mailhold.outbound.draft import Draft
from mailhold.store import Tx, drafts, events, folders, locations, messages, threads
from mailhold.store.events import EventKind
from mailhold.store.folders import Folder, Role


@dataclass(frozen=True, slots=True)
class Fetched:
    uid: int
    flags: int
    mail: Mail
    # It came after the account's baseline, so it is an arrival unless we know it already.
    is_recent: bool


@dataclass(frozen=True, slots=True)
class Batch:
    folder: Folder
    # The folder's cursor once this batch is stored, if the batch moves it.
    cursor: int | None = None
    fetched: Sequence[Fetched] = ()
    # UIDs that the server lists but did not hand over, that are drafts, and that are gone.
    withheld: Collection[int] = ()
    unwanted: Collection[int] = ()
    expunged: Collection[int] = ()


def store_batch(tx: Tx, settings: Settings, batch: Batch) -> int:
    """Returns how many of its mails were new to the store."""
    folder = batch.folder
    if folders.current(tx, folder) is None:
        return 0
    kept = [
        replace(item, mail=mail)
        for item in batch.fetched
        if (mail := to_keep(settings, item.mail, is_arrival=item.is_recent))
    ]
    mentioned = {key for item in kept for key in _ids_in(item.mail.message)}
    ours = drafts.by_message_ids(tx, folder.account, mentioned)
    if folder.role is Role.SENT:
        refs, new = _keep_sent(tx, folder, kept, ours)
    else:
        refs, new = _keep_received(tx, settings.account(folder.account), folder, kept, ours)
    placed: dict[int, tuple[str | None, int]] = dict.fromkeys(batch.unwanted, (None, 0))
    placed |= {item.uid: (refs.get(item.uid), item.flags) for item in batch.fetched}
    locations.put(tx, folder, placed)
    locations.forget(tx, folder, batch.expunged)
    locations.postpone(tx, folder, batch.withheld)
    if batch.cursor is not None:
        folders.advance(tx, folder, cursor=batch.cursor)
    return new


def _keep_received(
    tx: Tx, account: Account, folder: Folder, fetched: Sequence[Fetched], ours: Mapping[str, Draft]
) -> tuple[dict[int, str], int]:
    refs = {item.uid: messages.ref_of(account.name, item.mail.identity) for item in fetched}
    added = messages.add(tx, account.name, [i.mail for i in fetched], sent=False, on_server=True)
    # All Mail holds what we sent too, and that has not arrived.
    unknown = added.new_on_this_side if folder.role is Role.INBOX else added.new
    arrivals: dict[str, str | None] = {}
    for item in fetched:
        ref, message = refs[item.uid], item.mail.message
        if ref not in unknown or ref in arrivals or not item.is_recent:
            continue
        if _draft_behind(message, ours):
            arrivals[ref] = "It is a mail that we sent."
        elif folder.role is Role.QUARANTINE:
            arrivals[ref] = "It is in the quarantine folder."
        else:
            arrivals[ref] = refusal(account, message)
        if message.kind is Kind.BOUNCE and (draft := ours.get(message.bounced_message_id or "")):
            drafts.note(tx, drafts.get(tx, draft.id), "bounce", "mailhold", bounce_ref=ref)
    events.record(tx, EventKind.ARRIVAL, arrivals)
    return refs, len(added.new)


def _keep_sent(
    tx: Tx, folder: Folder, fetched: Sequence[Fetched], ours: Mapping[str, Draft]
) -> tuple[dict[int, str], int]:
    refs, others = {}, []
    for item in fetched:
        refs[item.uid] = messages.ref_of(folder.account, item.mail.identity)
        draft = _draft_behind(item.mail.message, ours)
        if draft is None or not sent.may_have_left(draft):
            others.append(item.mail)
            continue
        draft = drafts.get(tx, draft.id)
        if draft.sent_ref is None:
            messages.add(tx, folder.account, [item.mail], sent=True, on_server=True)
        else:
            # One message, whatever the provider did to its copy, and known by both its ids.
            refs[item.uid] = draft.sent_ref
            threads.join(tx, {draft.sent_ref: threads.keys_of(item.mail.message)})
            messages.match_copy(tx, draft.sent_ref, item.mail.message)
        sent.copy_found(tx, draft, refs[item.uid])
    return refs, len(messages.add(tx, folder.account, others, sent=True, on_server=True).new)


def _draft_behind(message: Message, ours: Mapping[str, Draft]) -> Draft | None:
    return ours.get(message.message_id or "") or ours.get(message.original_message_id or "")


def _ids_in(message: Message) -> list[str]:
    ids = (message.message_id, message.original_message_id, message.bounced_message_id)
    return [key for key in ids if key]
