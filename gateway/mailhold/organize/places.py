"""Where the store believes a mail to be on the server."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mailhold.store import Tx, folders, locations, moves
from mailhold.store.messages import StoredMail

INBOX = "INBOX"


@dataclass(frozen=True, slots=True)
class Place:
    folder: str
    uidvalidity: int
    uid: int


def places_of(tx: Tx, account: str, mails: Sequence[StoredMail]) -> dict[str, list[Place]]:
    """By ref. The inbox first, then a folder that we moved it to and the sync does not follow."""
    followed = folders.of_account(tx, account)
    seen = locations.whereabouts(tx, [mail.position for mail in mails])
    moved = moves.latest(tx, [mail.ref for mail in mails])
    found = {}
    for mail in mails:
        if mail.account != account:
            raise ValueError(f"{mail.ref} is no mail of the account {account}.")
        places = [
            Place(at.folder, followed[at.folder].uidvalidity, at.uid)
            for at in seen[mail.position].locations
        ]
        if move := moved.get(mail.ref):
            put = Place(move.target, move.uidvalidity, move.uid)
            if move.target not in followed:
                places.insert(0, put)
            elif not places and _awaits_a_sync(put, followed[move.target]):
                places.append(put)
        found[mail.ref] = sorted(places, key=lambda place: place.folder != INBOX)
    return found


def _awaits_a_sync(place: Place, folder: folders.Folder) -> bool:
    """A folder's first sync passes over old mail, even if we have only just put it there."""
    is_left = folder.has_backlog and place.uid <= folder.left_to
    return is_left and place.uidvalidity == folder.uidvalidity


def by_folder(pairs: Iterable[tuple[Place, StoredMail]]) -> dict[str, dict[Place, StoredMail]]:
    grouped: dict[str, dict[Place, StoredMail]] = defaultdict(dict)
    for place, mail in pairs:
        grouped[place.folder][place] = mail
    return grouped
