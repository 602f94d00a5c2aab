"""Writes headers and MIME parts so that any text put in comes out as that same text.

The standard library's writer decodes whatever looks like an encoded word, line breaks included,
and encodes long message ids, which breaks threads.
"""

import base64
import binascii
import mimetypes
import re
import secrets
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from pathlib import PurePosixPath
from urllib.parse import quote

from mailhold.message.model import File, Identity
from mailhold.message.wire import CRLF, MAX_LINE, comma_separated, date_header, folded

OCTET_STREAM = "application/octet-stream"

_BREAK = re.compile("\r\n|[\r\n\v\f\x00\x1c-\x1e\x85\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ATOMS = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(?: [\w!#$%&'*+/=?^`{|}~-]+)*", re.ASCII)
_NOT_7BIT = re.compile(rb"[^\t\n -~]")
_MEDIA_TYPE = re.compile(r"[a-z0-9][\w!#$&^.+-]{0,126}/[a-z0-9][\w!#$&^.+-]{0,126}", re.ASCII)
_KEPT_PARAMETER = re.compile(r';\s*(charset|method)="?([\w-]{1,40})', re.ASCII | re.IGNORECASE)
_LONGEST_PLAIN_WORD = 400
_OFFICE = "application/vnd.openxmlformats-officedocument"
_TYPES_PYTHON_LACKS = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".gz": "application/gzip",
    ".ics": "text/calendar",
    ".md": "text/markdown",
    ".webp": "image/webp",
}


def one_line(text: str) -> str:
    return _BREAK.sub(" ", _SURROGATE.sub("\ufffd", text)).strip()


def plain_text(text: str) -> str:
    """With LF line ends, and nothing that cannot be encoded or stored."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\x00", "\ufffd")
    return _SURROGATE.sub("\ufffd", text)


def file_name(name: str) -> str:
    """The last step of a path, or "" if that names no file."""
    name = re.split(r"[/\\]", one_line(name))[-1].strip()
    return name if name.strip(".") else ""


def new_message_id(sender: str) -> str:
    return f"<{secrets.token_hex(16)}@{sender.rpartition('@')[2]}>"


def stamp_headers(message_id: str, now: datetime) -> bytes:
    return date_header(now) + folded("Message-ID", [message_id])


def subject_header(subject: str) -> bytes:
    if not subject:
        return b""
    # Spaces beyond the first stay with the next word, so that no folded line is blank.
    words = re.split(r"(?<! ) ", subject)
    if _is_plain(subject) and max(map(len, words)) <= _LONGEST_PLAIN_WORD:
        return folded("Subject", words)
    return folded("Subject", _encoded_words(subject, 39))


def from_header(identity: Identity) -> bytes:
    name = one_line(identity.display_name)
    if not name:
        return folded("From", [identity.address])
    if not _is_plain(name) or len(name) > _LONGEST_PLAIN_WORD:
        words = list(_encoded_words(name, 45))
    else:
        words = [name if _ATOMS.fullmatch(name) else _quoted(name)]
    return folded("From", [*words, f"<{identity.address}>"])


def address_header(name: str, addresses: Sequence[str]) -> bytes:
    return folded(name, comma_separated([a] for a in addresses)) if addresses else b""


def text_part(text: str, subtype: str = "plain") -> bytes:
    data = text.encode()
    if not _NOT_7BIT.search(data) and max(map(len, data.split(b"\n"))) <= MAX_LINE:
        encoding, encoded = "7bit", data.replace(b"\n", CRLF)
    elif len(printable := binascii.b2a_qp(data)) <= 1.4 * len(data) + 40:
        encoding, encoded = "quoted-printable", printable.replace(b"\n", CRLF)
    else:
        encoding, encoded = "base64", _base64(data.replace(b"\n", CRLF))
    headers = folded("Content-Type", [f"text/{subtype}; charset=utf-8"])
    return headers + folded("Content-Transfer-Encoding", [encoding]) + CRLF + encoded


def file_part(file: File) -> bytes:
    name = file_name(file.name) or "attachment"
    return (
        _with_parameters("Content-Type", [*_content_type(file, name), *_parameter("name", name)])
        + _with_parameters("Content-Disposition", ["attachment", *_parameter("filename", name)])
        + folded("Content-Transfer-Encoding", ["base64"])
        + CRLF
        + _base64(file.content)
    )


def multipart(subtype: str, parts: Sequence[bytes]) -> bytes:
    """The parts in one container. A single part needs none."""
    if len(parts) == 1:
        return parts[0]
    boundary = f"=_{secrets.token_hex(14)}"
    header = _with_parameters("Content-Type", [f"multipart/{subtype}", f'boundary="{boundary}"'])
    return header + CRLF + delimited(parts, boundary.encode())


def delimited(parts: Sequence[bytes], boundary: bytes) -> bytes:
    pieces = [b"--%b\r\n%b\r\n" % (boundary, part) for part in parts]
    return b"".join([*pieces, b"--%b--\r\n" % boundary])


@cache
def builtin_types() -> mimetypes.MimeTypes:
    """Python's own table and not the machine's, so that every machine writes the same mail."""
    table = mimetypes.MimeTypes()
    for extension, media_type in _TYPES_PYTHON_LACKS.items():
        table.add_type(media_type, extension)
    return table


def _content_type(file: File, name: str) -> list[str]:
    media_type = file.media_type.partition(";")[0].strip().lower()
    if not _MEDIA_TYPE.fullmatch(media_type):
        extension = PurePosixPath(name).suffix.lower()
        media_type = builtin_types().types_map[True].get(extension, OCTET_STREAM)
    # These types may not be base64, and without it servers rewrite their line ends and headers.
    if media_type.startswith(("message/", "multipart/")):
        return [OCTET_STREAM]
    parameters = {key.lower(): value for key, value in _KEPT_PARAMETER.findall(file.media_type)}
    if media_type.startswith("text/") and _is_utf8(file.content):
        parameters.setdefault("charset", "utf-8")
    return [media_type, *(f"{key}={value}" for key, value in parameters.items())]


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _with_parameters(name: str, items: Sequence[str]) -> bytes:
    return folded(name, [*(f"{item};" for item in items[:-1]), items[-1]])


def _parameter(key: str, value: str) -> list[str]:
    if _is_plain(value) and len(value) <= _LONGEST_PLAIN_WORD and '"' not in value:
        return [f'{key}="{value}"']
    # Long pieces, because some clients cannot join them.
    pieces = [quote(piece, safe="") for piece in _utf8_pieces(value, 255)]
    pieces[0] = f"utf-8''{pieces[0]}"
    if len(pieces) == 1:
        return [f"{key}*={pieces[0]}"]
    return [f"{key}*{index}*={piece}" for index, piece in enumerate(pieces)]


def _encoded_words(text: str, size: int) -> Iterator[str]:
    return (f"=?utf-8?b?{base64.b64encode(p).decode()}?=" for p in _utf8_pieces(text, size))


def _utf8_pieces(text: str, size: int) -> Iterator[bytes]:
    """At most `size` bytes each, never cut inside a character."""
    data = text.encode()
    start = 0
    while start < len(data):
        end = start + size
        while end < len(data) and data[end] & 0xC0 == 0x80:
            end -= 1
        yield data[start:end]
        start = end


def _base64(data: bytes) -> bytes:
    return base64.encodebytes(data).replace(b"\n", CRLF)
