"""Turns the rows of an older tool's table into mail."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import format_datetime
from pathlib import Path

from mailhold.archive.importing import filing
from mailhold.archive.importing.filing import Filing
from mailhold.archive.importing.found import FIELD, Found, Skip, gather
from mailhold.archive.importing.mapping import HEADERS, ColumnMapping, Name
from mailhold.errors import Refused, SettingsError
from mailhold.message.headers import read_date
from mailhold.store.foreign import ForeignDatabase

_ADDRESS_LISTS = ("from", "to", "cc", "reply_to")
_ID_LISTS = ("message_id", "in_reply_to", "references")
_BREAKS = re.compile(rb"[\x00-\x20\x7f]+")
_YES = (b"1", b"1.0", b"true", b"t", b"yes", b"y", b"sent", b"out", b"outgoing", b"outbound")
_NO = (b"", b"0", b"0.0", b"false", b"f", b"no", b"n", b"received", b"in", b"incoming", b"inbound")
# From 1973 to 2286 in seconds, so that no number can be read in two units.
_EPOCH_DIGITS = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 15: 10**6, 16: 10**6, 18: 10**9, 19: 10**9}


@dataclass(frozen=True, slots=True)
class Row:
    found: Found | Skip
    filed: Filing
    progress: float


class _BadValue(Exception):
    """Its arguments are the mapping's key, and what the column should hold."""


def check(path: Path, mapping: ColumnMapping | None) -> None:
    with contextlib.closing(ForeignDatabase(path)) as database:
        if mapping is None:
            raise SettingsError(
                f"{path} is an SQLite file. Say which columns hold the mail with --mapping FILE. "
                f"Its tables are: {', '.join(database.tables()) or 'none'}."
            )
        _resolve(database, mapping)


def read(path: Path, mapping: ColumnMapping, most_bytes: int, found_at: datetime) -> Iterator[Row]:
    with contextlib.closing(ForeignDatabase(path)) as database:
        table, columns = _resolve(database, mapping)
        count = max(1, database.count(table))
        for number, values in enumerate(database.rows(table, list(columns.values())), 1):
            row = dict(zip(columns, values, strict=True))
            try:
                yield Row(_mail(row, most_bytes, found_at), _filing(row), number / count)
            except _BadValue as bad:
                key, expected = bad.args
                raise Refused(
                    f"{path}, row {number:,} of {table}: {columns[key]} is "
                    f"{row[key][:40].decode(errors='replace')!r}, which is not {expected}. "
                    "Correct it, or map a view that converts it, and import again."
                ) from None


def _resolve(database: ForeignDatabase, mapping: ColumnMapping) -> tuple[str, dict[str, str]]:
    table = _among(mapping.table, database.tables(), "table", str(database.path))
    columns = database.columns(table)
    return table, {
        key: _among(name, columns, "column", table) for key, name in mapping.columns.items()
    }


def _among(name: Name, existing: Sequence[str], kind: str, owner: str) -> str:
    for each in existing:
        if each == name.text or each.encode().lower() == name.text.encode().lower():
            return each
    raise SettingsError(
        f"{name.place}: {owner} has no {kind} {name.text!r}. "
        f"Its {kind}s are: {', '.join(existing) or 'none'}."
    )


def _mail(row: Mapping[str, bytes], most_bytes: int, found_at: datetime) -> Found | Skip:
    date = _date(row.get("date", b""))
    if row.get("raw", b"").strip():
        source = gather([row["raw"]], most_bytes, date or found_at)
        return Found(source) if FIELD.match(source.raw) else Skip.NOT_MAIL
    if not any(row.get(key) for key in ("from", "subject", "body", "html")):
        return Skip.NOT_MAIL
    values = {key: _header_value(key, row.get(key, b"")) for key in HEADERS}
    values["date"] = format_datetime(date).encode() if date else b""
    lines = [b"%b: %b\n" % (HEADERS[key].encode(), text) for key, text in values.items() if text]
    is_html = bool(row.get("html")) and not row.get("body", b"").strip()
    lines.append(b"Content-Type: text/%b; charset=utf-8\n\n" % (b"html" if is_html else b"plain"))
    body = row.get("html" if is_html else "body", b"")
    return Found(gather([b"".join(lines), body], most_bytes, found_at), is_rebuilt=True)


def _header_value(key: str, value: bytes) -> bytes:
    """On one line, so that a column's text can never add a header."""
    if key in _ADDRESS_LISTS or key in _ID_LISTS:
        value = _from_json(value)
    value = _BREAKS.sub(b" ", value).strip()
    if key in _ID_LISTS and b"<" not in value:
        return b" ".join(b"<%b>" % each for each in value.replace(b",", b" ").split())
    return value


def _from_json(value: bytes) -> bytes:
    """Tools often keep a list as JSON, of strings or of names with addresses."""
    if not value.lstrip().startswith((b"[", b"{")):
        return value
    try:
        parsed = json.loads(value)
    except (ValueError, RecursionError):
        return value
    items = parsed if isinstance(parsed, list) else [parsed]
    return ", ".join(map(_listed, filter(None, items))).encode(errors="replace")


def _listed(item: object) -> str:
    if not isinstance(item, dict):
        return str(item)
    name = re.sub(r'["\\]', r"\\\g<0>", str(item.get("name") or ""))
    return f'"{name}" <{item.get("address") or item.get("email") or ""}>'


def _date(value: bytes) -> datetime | None:
    text = value.decode(errors="replace").strip()
    if text in ("", "0"):
        return None
    with contextlib.suppress(ValueError, OverflowError):
        if (number := re.fullmatch(r"(\d+)(?:\.\d*)?", text)) and len(number[1]) in _EPOCH_DIGITS:
            return datetime.fromtimestamp(int(number[1]) // _EPOCH_DIGITS[len(number[1])], UTC)
        date = datetime.fromisoformat(text)
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    if re.search("[A-Za-z]{3}", text) and (written := read_date(text)):
        return written
    raise _BadValue("date", "ISO 8601, a mail's Date or a Unix time")


def _filing(row: Mapping[str, bytes]) -> Filing:
    sent = row.get("sent", b"").strip().lower()
    if sent not in _YES + _NO:
        raise _BadValue("sent", "1 or 0, true or false, or sent or received")
    levels = row.get("folder", b"").decode(errors="replace").split("/")
    return filing.strongest([*map(filing.by_folder, levels), "sent" if sent in _YES else None])
