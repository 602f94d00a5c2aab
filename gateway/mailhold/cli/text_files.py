"""Reads text as editors and shells save it, and refuses what could only be guessed."""

import codecs
import sys
from pathlib import Path

from mailhold.errors import Refused

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DOCUMENTS = (b"{\\rtf", b"PK\x03\x04", b"%PDF-", b"\xd0\xcf\x11\xe0")


def read_text(source: str, most_bytes: int) -> str:
    """The text of a file, or of standard input for "-", with LF line ends."""
    name = "Standard input" if source == "-" else source
    try:
        if source == "-":
            content = sys.stdin.buffer.read(most_bytes + 1)
        else:
            with Path(source).open("rb") as file:
                content = file.read(most_bytes + 1)
    except OSError as error:
        raise Refused(f"{name} cannot be read: {error.strerror}.") from None
    if len(content) > most_bytes:
        raise Refused(f"{name} is larger than the {most_bytes:,} bytes allowed.")
    if content.startswith(_DOCUMENTS):
        raise Refused(f"{name} is a formatted document. Save it as plain text.")

    encoding = _encoding(content)
    try:
        text = _with_lf(content.decode(encoding))
    except UnicodeDecodeError as error:
        line = _with_lf(content[: error.start].decode(encoding, "replace")).count("\n") + 1
        raise Refused(f"{name}, line {line}: not {encoding.upper()}. Save it as UTF-8.") from None
    if "\0" in text:
        raise Refused(f"{name} is not text, or mixes encodings. Save it as UTF-8.")
    # Joining files leaves a byte-order mark at the start of a later line.
    return "\n".join(line.lstrip("\ufeff") for line in text.split("\n")).removesuffix("\x1a")


def _encoding(content: bytes) -> str:
    for bom, encoding in _BOMS:
        if content.startswith(bom):
            return encoding
    if content[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if content[1:2] == b"\0" else "utf-8"


def _with_lf(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
