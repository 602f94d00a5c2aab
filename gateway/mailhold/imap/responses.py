"""What responses mean. Anything unasked for or malformed is passed over."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from mailhold.imap import utf7
from mailhold.imap.arguments import MONTHS
from mailhold.imap.folders import Folder
from mailhold.imap.reader import Response, Value

Items = dict[bytes, Value]
Counts = tuple[int | None, int | None, int, int | None]

_INTERNAL_DATE = re.compile(r" ?(\d\d?)-(\w{3})-(\d{4}) (\d\d:\d\d:\d\d) ?([+-]\d{4})?")


@dataclass(frozen=True, slots=True)
class FolderStatus:
    uidvalidity: int
    uidnext: int
    exists: int
    # Rises with every change to the folder. None without CONDSTORE.
    modseq: int | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    uid: int
    size: int
    flags: frozenset[str]
    """In lower case, with their backslash."""
    received_at: datetime
    # The same in every folder that shows the mail. Text, since it may need all of 64 bits.
    gmail_id: str | None = None


def number(value: Value) -> int | None:
    return int(value) if isinstance(value, bytes) and value.isdigit() and len(value) < 21 else None


def capabilities(responses: Iterable[Response]) -> frozenset[str]:
    """From CAPABILITY responses, and from the code that a greeting or an OK may carry."""
    names = b""
    for response in responses:
        code, value = response.code
        if "CAPABILITY" in (response.kind, code):
            names = value or response.text
    return frozenset(names.decode("latin-1").upper().split())


def listed(responses: Iterable[Response]) -> Iterator[tuple[Folder, bytes]]:
    """Each folder, with its name as the server spells it."""
    for values in _values_of("LIST", responses):
        if len(values) >= 3 and not isinstance(values[2], list):
            spelling = b"NIL" if values[2] is None else values[2]
            name = utf7.decode(spelling.decode(errors="replace"))
            yield Folder("INBOX" if name.upper() == "INBOX" else name, _words(values[0])), spelling


def examined_counts(responses: Iterable[Response]) -> Counts:
    """UIDVALIDITY, UIDNEXT, the number of mails and HIGHESTMODSEQ, from the answer to EXAMINE."""
    items: Items = {}
    exists = None
    for response in responses:
        code, value = response.code
        if code:
            items[code.encode("latin-1")] = value.strip()
        elif response.kind == "EXISTS":
            exists = response.number
    return _counts(items, exists)


def status_counts(responses: Iterable[Response]) -> Counts:
    """The same, from the answer to STATUS."""
    items: Items = {}
    for values in _values_of("STATUS", responses):
        items = _items(values[-1])
    return _counts(items, number(items.get(b"MESSAGES")))


def searched(responses: Iterable[Response]) -> list[int]:
    words = (word for each in responses if each.kind == "SEARCH" for word in each.text.split())
    return sorted({uid for word in words if (uid := number(word))})


def stopped_at(responses: Iterable[Response]) -> int | None:
    """The lowest UID that was looked at, if the server's MESSAGELIMIT cut the command short."""
    for response in responses:
        code, value = response.code
        if code == "MESSAGELIMIT" and len(numbers := value.split()) == 2:
            return number(numbers[1])
    return None


def fetched(responses: Iterable[Response]) -> dict[int, Items]:
    """The items of each UID. A server may spread one mail's items over several responses."""
    mails: dict[int, Items] = {}
    for values in _values_of("FETCH", responses):
        items = _items(values[0])
        if uid := number(items.get(b"UID")):
            mails.setdefault(uid, {}).update(items)
    return mails


def entry(uid: int, items: Items) -> Entry | None:
    """None for a mere notice of changed flags. A bad size or date never hides a mail."""
    if b"RFC822.SIZE" not in items and b"INTERNALDATE" not in items:
        return None
    size = number(items.get(b"RFC822.SIZE")) or 0
    # In All Mail, a draft may have the label without the flag.
    flags = _words(items.get(b"FLAGS")) | (_words(items.get(b"X-GM-LABELS")) & {"\\draft"})
    gmail_id = number(items.get(b"X-GM-MSGID"))
    received_at = _moment(items.get(b"INTERNALDATE"))
    return Entry(uid, size, flags, received_at, str(gmail_id) if gmail_id else None)


def flags(items: Items) -> frozenset[str] | None:
    return _words(items[b"FLAGS"]) if b"FLAGS" in items else None


def content(items: Items) -> bytes | None:
    for name, value in items.items():
        if name.startswith(b"BODY[") and isinstance(value, bytes) and value:
            return value
    return None


def _counts(items: Items, exists: int | None) -> Counts:
    uidvalidity, uidnext, modseq = (
        number(items.get(name)) for name in (b"UIDVALIDITY", b"UIDNEXT", b"HIGHESTMODSEQ")
    )
    # Zero stands for a folder that keeps no such numbers, and the RFC allows 63 bits.
    return uidvalidity, uidnext, exists or 0, modseq if modseq and modseq < 2**63 else None


def _values_of(kind: str, responses: Iterable[Response]) -> Iterator[list[Value]]:
    return filter(None, (response.values() for response in responses if response.kind == kind))


def _items(pairs: Value) -> Items:
    if not isinstance(pairs, list):
        return {}
    named = zip(pairs[::2], pairs[1::2], strict=False)
    return {name.upper(): value for name, value in named if isinstance(name, bytes)}


def _words(value: Value) -> frozenset[str]:
    words = value if isinstance(value, list) else []
    return frozenset(w.decode(errors="replace").lower() for w in words if isinstance(w, bytes))


def _moment(value: Value) -> datetime:
    """A mail whose date cannot be read counts as received now."""
    if isinstance(value, bytes) and (found := _INTERNAL_DATE.match(value.decode("latin-1"))):
        day, month, year, clock, zone = found.groups("+0000")
        with suppress(ValueError, OverflowError):
            iso = f"{year}-{MONTHS.index(month.title()) + 1:02}-{day:0>2}T{clock}{zone}"
            return datetime.fromisoformat(iso).astimezone(UTC)
    return datetime.now(UTC)
