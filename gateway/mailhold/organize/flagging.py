"""Sets or clears one flag, wherever the mail lies, and reads it back."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from mailhold import imap
from mailhold.organize.link import NOT_THERE, Failures, Link
from mailhold.organize.places import by_folder, places_of
from mailhold.store import Tx, folders, locations, owed_flags
from mailhold.store.locations import Flags
from mailhold.store.messages import StoredMail


class Flag(StrEnum):
    SEEN = "\\Seen"
    ANSWERED = "\\Answered"
    FLAGGED = "\\Flagged"


async def flag(link: Link, mails: Sequence[StoredMail], flag: Flag, value: bool) -> Failures:
    """Mail that has no place on the server needs no change there."""
    places = await link.store.read(places_of, link.account.name, mails)
    failures: Failures = {}
    reached: set[str] = set()
    for folder, expected in by_folder((at, m) for m in mails for at in places[m.ref]).items():
        try:
            present = await link.open(folder, expected)
            await link.editor.set_flag(present, flag, value)
            entries = await link.session.describe(list(present))
        except imap.CommandRefused as error:
            failures |= {mail.ref: str(error) for mail in expected.values()}
            continue
        flags = {entry.uid: Flags.of(entry.flags) for entry in entries}
        await link.store.write(_note, link.account.name, folder, flags)
        for entry in entries:
            reached.add(ref := present[entry.uid].ref)
            if (flag.lower() in entry.flags) != value:
                failures[ref] = f"The server did not keep the change to {flag}."
    failures = {ref: NOT_THERE for ref in places.keys() - reached if places[ref]} | failures
    if flag is Flag.ANSWERED:
        done = [mail.position for mail in mails if mail.ref not in failures]
        await link.store.write(owed_flags.drop, done)
    return failures


def _note(tx: Tx, account: str, name: str, flags: Mapping[int, int]) -> None:
    if folder := folders.of_account(tx, account).get(name):
        locations.set_flags(tx, folder, flags)
