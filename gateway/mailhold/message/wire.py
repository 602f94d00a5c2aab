"""Small changes to the header block of a frozen mail, leaving every other byte alone."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from email.utils import format_datetime

CRLF = b"\r\n"
MAX_LINE = 998

_FIELD = re.compile(rb"([!-9;-~]+):[^\n]*\n(?:[ \t][^\n]*\n)*")


@dataclass(frozen=True, slots=True)
class Field:
    """One header with its continuation lines and its last line end."""

    name: str
    raw: bytes

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def value(self) -> str:
        """Unfolded, with encoded words left as they are."""
        value = self.raw[len(self.name) + 1 :].replace(CRLF, b"").strip(b" \t")
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.decode("latin-1")


def split_headers(raw: bytes) -> tuple[list[Field], bytes]:
    """The headers, and the rest, which in a well-formed mail starts with the empty line."""
    fields = []
    position = 0
    while match := _FIELD.match(raw, position):
        fields.append(Field(match[1].decode(), match[0]))
        position = match.end()
    return fields, raw[position:]


def join_headers(fields: Iterable[Field], without: Collection[str] = ()) -> bytes:
    return b"".join(field.raw for field in fields if field.key not in without)


def with_crlf(raw: bytes) -> bytes:
    if raw.count(b"\r") == raw.count(b"\n") == raw.count(CRLF):
        return raw
    return raw.replace(CRLF, b"\n").replace(b"\r", b"\n").replace(b"\n", CRLF)


def folded(name: str, words: Iterable[str]) -> bytes:
    """A header of words joined by one space, broken between them to stay near 76 columns."""
    lines = [f"{name}:"]
    for index, word in enumerate(words):
        if index and len(lines[-1]) + len(word) >= 76:
            lines.append("")
        lines[-1] += f" {word}"
    return "\r\n".join(lines).encode() + CRLF


def comma_separated(items: Iterable[Sequence[str]]) -> list[str]:
    """The words of all items, with a comma after each item but the last."""
    words: list[str] = []
    for item in items:
        if words:
            words[-1] += ","
        words += item
    return words


def date_header(when: datetime) -> bytes:
    return folded("Date", [format_datetime(when)])


def with_date(raw: bytes, when: datetime) -> bytes:
    """Change the value of Date and nothing else."""
    fields, rest = split_headers(raw)
    lines = [folded(f.name, [format_datetime(when)]) if f.key == "date" else f.raw for f in fields]
    return b"".join(lines) + rest


def with_bcc(raw: bytes, bcc: Sequence[str]) -> bytes:
    """For a copy in Drafts or Sent, which has no envelope to remember these recipients."""
    if not bcc:
        return raw
    fields, rest = split_headers(raw)
    header = folded("Bcc", comma_separated([address] for address in bcc))
    return join_headers(fields, without={"bcc"}) + header + rest


def marked_automatic(raw: bytes, *, reply: bool) -> bytes:
    """Set Auto-Submitted, replacing any that is there, so that other robots do not answer."""
    fields, rest = split_headers(raw)
    header = folded("Auto-Submitted", ["auto-replied" if reply else "auto-generated"])
    return join_headers(fields, without={"auto-submitted"}) + header + rest


def needs_smtputf8(raw: bytes, addresses: Iterable[str]) -> bool:
    fields, _ = split_headers(raw)
    return not (join_headers(fields).isascii() and "".join(addresses).isascii())
