"""Splits an mbox file. Python's `mailbox` knows neither Content-Length nor `>From `."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import BinaryIO

from mailhold.archive.importing.found import FIELD, header_of, pieces
from mailhold.message.headers import MAX_HEADER_BYTES

_WINDOW = 2**15
_LONGEST_LINE = 1000
_MARK = b"\nFrom "
_BOM = b"\xef\xbb\xbf"
_DATE = rb"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [ \w]{5,12} \d\d?:\d\d[ \w:+()-]*"
_DATED = re.compile(rb'From +(?:(?:"[^"\n]*")?\S* +)?(%b)\r*\n' % _DATE)
# Thunderbird has written `From `, `From - ` and dates in several forms.
_LOOSE = re.compile(rb"From +(?:-|\S+@\S+|MAILER-DAEMON|\S+(?= .*\d:\d\d))?(?: .*\d.*)? *\r*\n")
_PADDING = re.compile(rb"\A(?:\xef\xbb\xbf)?(?:[ \t]+\r*\n)?")
_ESCAPED = re.compile(rb"\n>(>*From )")
_LENGTH = re.compile(rb"(?im)^content-length:[ \t]*(\d{1,15})[ \t\r]*$")
_LINE_ENDS = re.compile(rb"(?:\r*\n){0,3}")


@dataclass(frozen=True, slots=True)
class Entry:
    parts: Iterator[bytes]
    written_at: datetime | None
    end: int


def first_entry(start_of_file: bytes) -> int | None:
    """Where the first separator is, if this is an mbox."""
    text = start_of_file.removeprefix(_BOM).lstrip()
    is_mbox = _is_separator(text, after_blank=True) or (
        text.startswith(b"From ") and not FIELD.match(text) and _header_follows(text)
    )
    return len(start_of_file) - len(text) if is_mbox else None


def entries(file: BinaryIO, start: int, size: int) -> Iterator[Entry]:
    while start < size:
        window = _read(file, start, _WINDOW)
        separator = window[: window.find(b"\n") + 1 or None]
        if not separator:
            return
        begin = start + len(separator)
        header = header_of(window[len(separator) :])
        if len(separator) + len(header) == _WINDOW:
            header = header_of(_read(file, begin, MAX_HEADER_BYTES))
        if stated := _stated_end(file, begin, header, size):
            end, start = stated
            parts = pieces(file, begin, end)
        else:
            start = _next_separator(file, begin - 1, size)
            parts = map(_unescaped, pieces(file, begin, _before_blank_line(file, start)))
        yield Entry(parts, _date_in(separator), start)


def _stated_end(file: BinaryIO, begin: int, header: bytes, size: int) -> tuple[int, int] | None:
    """The mail's end and the next one's start, if its Content-Length leads to one."""
    lengths = _LENGTH.findall(header)
    if not lengths or (end := begin + len(header) + int(lengths[-1])) > size:
        return None
    after = _read(file, end - 1, 2 * _LONGEST_LINE)
    gap = _LINE_ENDS.match(after, 1)
    skipped = gap.end() if gap else 1
    following = end - 1 + skipped
    starts_line = after[skipped - 1 : skipped] == b"\n"
    if following >= size or (starts_line and _is_separator(after[skipped:], after_blank=True)):
        return end, following
    return None


def _next_separator(file: BinaryIO, position: int, size: int) -> int:
    while position < size and (window := _read(file, position, _WINDOW + len(_MARK) - 1)):
        at = -1
        while (at := window.find(_MARK, at + 1)) >= 0:
            line = position + at + 1
            after_blank = _before_blank_line(file, line) < line
            if _is_separator(_read(file, line, 2 * _LONGEST_LINE), after_blank=after_blank):
                return min(line, size)
        position += _WINDOW
    return size


def _is_separator(text: bytes, *, after_blank: bool) -> bool:
    """Some programs escape nothing, so a sentence that starts with "From " must not count."""
    if _DATED.match(text):
        return after_blank or _header_follows(text)
    return bool(_LOOSE.match(text)) and _header_follows(text)


def _header_follows(text: bytes) -> bool:
    rest = _PADDING.sub(b"", text.partition(b"\n")[2])
    return bool(FIELD.match(rest)) or rest.startswith(b">From ")


def _before_blank_line(file: BinaryIO, end: int) -> int:
    tail = _read(file, max(0, end - 3), min(3, end))
    return end - (2 if tail == b"\n\r\n" else 1 if tail.endswith(b"\n\n") else 0)


def _unescaped(piece: bytes) -> bytes:
    return _ESCAPED.sub(rb"\n\1", b"\n" + piece)[1:] if b">From " in piece else piece


def _date_in(separator: bytes) -> datetime | None:
    if dated := _DATED.match(separator):
        with contextlib.suppress(ValueError, OverflowError):
            # Takeout puts the zone before the year.
            text = re.sub(r" ([+-]\d{4}) (\d{4})$", r" \2 \1", dated[1].decode())
            date = parsedate_to_datetime(text)
            return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def _read(file: BinaryIO, start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count)
