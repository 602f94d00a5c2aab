"""Values as command arguments. A `str` is sent as it is, and `bytes` as a literal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

Argument = str | bytes

MAX_UID = 2**32 - 1
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Servers are asked to accept command lines of 8,192 bytes (RFC 7162, section 4).
_MAX_SET_LENGTH = 7000


def string(value: bytes) -> Argument:
    """Quoted where the grammar allows that, and otherwise a literal, so it stays one value."""
    if re.fullmatch(rb"[ -~]{0,1000}", value):
        return '"{}"'.format(value.decode().replace("\\", "\\\\").replace('"', '\\"'))
    return value


def day(value: date) -> str:
    return f"{value.day}-{MONTHS[value.month - 1]}-{value.year:04}"


def flag_list(flags: Sequence[str]) -> str:
    for flag in flags:
        if not re.fullmatch(r"\\?[\w$.+:/@#-]+", flag, re.ASCII):
            raise ValueError(f"{flag!r} is not an IMAP flag.")
    return f"({' '.join(flags)})"


def uid_sets(uids: Iterable[int], most: int) -> Iterator[str]:
    """Sets such as `1:5,9` that name exactly these UIDs, at most `most` in each."""
    spans: list[tuple[int, int]] = []
    count = length = 0
    for uid in sorted(set(uids)):
        if count == most or length > _MAX_SET_LENGTH:
            yield _uid_set(spans)
            spans, count, length = [], 0, 0
        count += 1
        if spans and spans[-1][1] == uid - 1:
            first, last = spans.pop()
            spans.append((first, uid))
            length += len(str(uid)) + 1 if first == last else 0
        else:
            spans.append((uid, uid))
            length += len(str(uid)) + 1
    if spans:
        yield _uid_set(spans)


def _uid_set(spans: list[tuple[int, int]]) -> str:
    return ",".join(str(first) if first == last else f"{first}:{last}" for first, last in spans)
