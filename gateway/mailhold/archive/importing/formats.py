"""Tells from its first bytes what a file is."""

import re
from enum import Enum, auto

from mailhold.archive.importing import mbox
from mailhold.archive.importing.found import FIELD, header_of, without_lead_in

SNIFFED_BYTES = 2**16
# Apple Mail's own files: the mail's length on a line, the mail, and a property list.
EMLX_LENGTH = re.compile(rb"(\d{1,12}) *\n")

# Settings files and HTTP answers are also lines of `name: value`.
_TELLTALE = re.compile(
    rb"(?im)^(?:(?:from|to|sender|delivered-to)[ \t]*:.*(?:\n[ \t].*)*@|message-id[ \t]*:\s*<"
    rb"|return-path:\s*<|received:\s*(?:from|by)\s|mime-version:\s*1|x-gm-thrid:)"
)
_PACKED = "It is compressed. Unpack it first."
_UTF16 = "It is UTF-16 text, which mail never is. Export it again, or save it as UTF-8."
_HINTS = {
    b"PK\x03\x04": _PACKED,
    b"\x1f\x8b": _PACKED,
    b"BZh": _PACKED,
    b"\xfd7zXZ": _PACKED,
    b"\x28\xb5\x2f\xfd": _PACKED,
    b"!BDN": "It is an Outlook data file. Convert it to mbox first, as `readpst` does.",
    b"\xd0\xcf\x11\xe0": "If it is an Outlook .msg file, save the mail as .eml instead.",
    b"\xff\xfe": _UTF16,
    b"\xfe\xff": _UTF16,
}


class Format(Enum):
    MBOX = auto()
    MAIL = auto()
    EMLX = auto()
    SQLITE = auto()
    EMPTY = auto()


def format_of(start: bytes, name: str) -> Format | None:
    if not start.strip():
        return Format.EMPTY
    if start.startswith(b"SQLite format 3\0"):
        return Format.SQLITE
    if mbox.first_entry(start) is not None:
        return Format.MBOX
    if length := EMLX_LENGTH.match(start):
        return Format.EMLX if _is_mail(start[length.end() :]) else None
    if start.lstrip().startswith(b"From ") and not FIELD.match(start.lstrip()):
        return None
    # A mail that names nobody cannot be told from other lines of `name: value` but by its file.
    is_named_so = name.lower().endswith(".eml") and FIELD.match(without_lead_in(start))
    return Format.MAIL if is_named_so or _is_mail(start) else None


def hint_for(start: bytes) -> str:
    """What to do about a file that is not mail."""
    usual = "Give an mbox file, a Maildir, .eml files, or an SQLite file with --mapping."
    return next((hint for magic, hint in _HINTS.items() if start.startswith(magic)), usual)


def _is_mail(start: bytes) -> bool:
    text = without_lead_in(start)
    if b"\n" not in text.rstrip(b"\n"):
        text = text.replace(b"\r", b"\n")
    return bool(FIELD.match(text) and _TELLTALE.search(header_of(text)))
