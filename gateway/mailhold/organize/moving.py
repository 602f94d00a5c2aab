"""Moves mail in two halves: ask the server, then look at what is where.

The second half needs only the record of moves, so it also finishes what a crash cut short.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mailhold import imap
from mailhold.errors import Refused
from mailhold.organize.destinations import folder_for
from mailhold.organize.limit import RemovalLimit
from mailhold.organize.link import NOT_THERE, SPARED, Failures, Link
from mailhold.organize.places import INBOX, Place, by_folder, places_of
from mailhold.store import Tx, folders, locations, messages, moves
from mailhold.store.locations import Flags
from mailhold.store.messages import StoredMail
from mailhold.store.moves import Move


@dataclass(frozen=True, slots=True)
class _Copies:
    """What the target holds, by ref."""

    uidvalidity: int
    entries: Mapping[str, Sequence[imap.Entry]]


async def move(
    link: Link,
    mails: Sequence[StoredMail],
    box: str,
    by: str,
    limit: RemovalLimit,
    only_from: str | None,
    sparing: Collection[str],
) -> Failures:
    account, listed = link.account.name, await link.session.folders()
    target = folder_for(link.account, listed, box)
    if not (link.editor.can_move or link.editor.can_expunge_by_uid):
        raise Refused(
            "The IMAP server has neither MOVE nor UIDPLUS, so a move could remove other mail. "
            "Nothing was moved. With `access: read-only`, moves change only the agent's view."
        )
    earlier = await _finish(link, listed)
    # Asking again while an outcome is not known could make a second copy.
    stuck = {each.ref for each in await link.store.read(moves.unfinished, account)}
    failures = {mail.ref: earlier[mail.ref] for mail in mails if mail.ref in stuck}
    mails = [mail for mail in mails if mail.ref not in stuck]
    places = await link.store.read(places_of, account, mails)
    places = {ref: [at for at in places[ref] if only_from in (None, at.folder)] for ref in places}
    failures |= {ref: NOT_THERE for ref in places if not places[ref]}
    plan = by_folder(
        (place, mail)
        for mail in mails
        for place in places[mail.ref]
        if place.folder == places[mail.ref][0].folder != target
    )
    if not plan:
        return failures
    if target != INBOX:
        counts = {source: len({m.ref for m in plan[source].values()}) for source in plan}
        if INBOX in counts:
            limit.check_share(counts[INBOX], (await link.session.status(INBOX)).exists)
        await link.store.read(limit.check_pace, account, sum(counts.values()))
        if imap.named_folder(listed, target) != target:
            await link.session.create(target)
    for source, expected in plan.items():
        refs = {mail.ref for mail in expected.values()}
        failures |= dict.fromkeys(refs, NOT_THERE)
        try:
            only_copy = _keeps_all(listed, source)
            spared = await _ask(link, expected, source, target, by, only_copy, sparing)
            failures |= dict.fromkeys(spared, SPARED)
        except imap.CommandRefused as error:
            failures |= dict.fromkeys(refs, str(error))
    # Only the look counts: a refused MOVE may have moved some, and an accepted one none.
    asked = {each.ref for each in await link.store.read(moves.unfinished, account)}
    unverified = await _finish(link, listed)
    for ref in asked & places.keys():
        if ref not in unverified:
            del failures[ref]
        elif failures[ref] == NOT_THERE:
            failures[ref] = unverified[ref]
    return failures


async def finish(link: Link) -> Failures:
    return await _finish(link, await link.session.folders())


async def _ask(
    link: Link,
    expected: Mapping[Place, StoredMail],
    source: str,
    target: str,
    by: str,
    only_copy: bool,
    sparing: Collection[str],
) -> set[str]:
    """Returns the refs that were spared."""
    status = await link.session.status(target)
    present = await link.open(source, expected)
    entries = await link.session.describe(list(present)) if sparing else []
    spared = {present[e.uid].ref for e in entries if any(f.lower() in e.flags for f in sparing)}
    if present := {uid: mail for uid, mail in present.items() if mail.ref not in spared}:
        await link.store.write(
            moves.begin,
            {mail.ref for mail in present.values()},
            account=link.account.name,
            source=source,
            target=target,
            actor=by,
            uidvalidity=status.uidvalidity,
            uid=status.uidnext,
        )
        ask = link.editor.move if link.editor.can_move and not only_copy else link.editor.copy
        await ask(present, target)
    return spared


async def _finish(link: Link, listed: Sequence[imap.Folder]) -> Failures:
    routes: dict[tuple[str, str], list[Move]] = defaultdict(list)
    for each in await link.store.read(moves.unfinished, link.account.name):
        routes[each.source, each.target].append(each)
    failures: Failures = {}
    for (source, target), begun in routes.items():
        try:
            failures |= await _settle(link, begun, listed)
        except imap.CommandRefused as error:
            failures |= {each.ref: str(error) for each in begun}
            if {source, target} - {folder.name for folder in await link.session.folders()}:
                await link.store.write(_record, begun, _Copies(0, {}), {})
    return failures


async def _settle(link: Link, begun: Sequence[Move], listed: Sequence[imap.Folder]) -> Failures:
    """All have one source and one target. A mail leaves its source only once its copy is seen."""
    source = begun[0].source
    mails = await link.store.read(lambda tx: [messages.get(tx, each.ref) for each in begun])
    places = await link.store.read(places_of, link.account.name, mails)
    expected = {at: mail for mail in mails for at in places[mail.ref] if at.folder == source}
    if _keeps_all(listed, source):
        expected = {}
    left = await link.open(source, expected)
    copies = await _copies(link, begun, mails, places, listed, by_content=bool(left))
    spare = {at: m for at, m in expected.items() if at.uid in left and m.ref in copies.entries}
    if spare and link.editor.can_expunge_by_uid:
        await link.editor.expunge(await link.open(source, spare))
        left = await link.open(source, expected)
    staying = {mail.ref for mail in left.values()}
    failures = {m.ref: "The server shows no copy of it in the new folder." for m in mails}
    for ref in copies.entries:
        del failures[ref]
        if ref in staying:
            failures[ref] = "It was copied, but the server keeps the original too."
    moved = {ref: entries for ref, entries in copies.entries.items() if ref not in staying}
    gone = {at.uid: mail for at, mail in expected.items() if mail.ref in moved}
    await link.store.write(_record, begun, _Copies(copies.uidvalidity, moved), gone)
    return failures


async def _copies(
    link: Link,
    begun: Sequence[Move],
    mails: Sequence[StoredMail],
    places: Mapping[str, Sequence[Place]],
    listed: Sequence[imap.Folder],
    *,
    by_content: bool,
) -> _Copies:
    target = begun[0].target
    status = await link.session.examine(target)
    first = min(each.uid if each.uidvalidity == status.uidvalidity else 1 for each in begun)
    uids = set(await link.session.uids(first))
    if _keeps_all(listed, target):
        # The mail was there all along, and gets no new UID.
        for mail in mails:
            known = [at.uid for at in places[mail.ref] if at.folder == target]
            uids.update(known or await link.session.find("Message-ID", _id_of(mail) or ""))
    entries = [e for e in await link.session.describe(list(uids)) if "\\deleted" not in e.flags]
    ids = await link.message_ids([entry.uid for entry in entries])
    refs = {_id_of(mail): mail.ref for mail in mails}
    entries = [entry for entry in entries if ids.get(entry.uid, "") in refs]
    if by_content or None in refs or len(refs) < len(mails):
        ids, refs = await link.identities(entries), {mail.identity: mail.ref for mail in mails}
    found: dict[str, list[imap.Entry]] = defaultdict(list)
    for entry in entries:
        if ref := refs.get(ids.get(entry.uid, "")):
            found[ref].append(entry)
    return _Copies(status.uidvalidity, dict(found))


def _record(tx: Tx, begun: Sequence[Move], copies: _Copies, gone: Collection[int]) -> None:
    followed = folders.of_account(tx, begun[0].account)
    for each in begun:
        if entries := copies.entries.get(each.ref):
            moves.verify(tx, each, copies.uidvalidity, entries[-1].uid)
        else:
            moves.drop(tx, each)
    if source := followed.get(begun[0].source):
        locations.forget(tx, source, gone)
    target = followed.get(begun[0].target)
    if target and target.uidvalidity == copies.uidvalidity:
        placed: dict[int, tuple[str | None, int]] = {
            entry.uid: (ref, Flags.of(entry.flags))
            for ref, entries in copies.entries.items()
            for entry in entries
        }
        locations.put(tx, target, placed)


def _id_of(mail: StoredMail) -> str | None:
    return mail.message.message_id


def _keeps_all(listed: Sequence[imap.Folder], name: str) -> bool:
    """Gmail's All Mail. What is removed from it is removed from everywhere."""
    return any(folder.name == name and "\\all" in folder.attributes for folder in listed)
