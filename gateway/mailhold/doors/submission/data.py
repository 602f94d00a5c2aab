"""Reads the mail that follows DATA.

aiosmtpd's own reader keeps an endless line in memory, and takes a mail with bare line feeds, as
Python's smtplib sends bytes, for one long line.
"""

import asyncio
import re

_END = b"\r\n.\r\n"
# After a bare line feed only some clients double a dot, so there a single one is the mail's own.
_STUFFING = re.compile(rb"\n\.(?:(?<=\r\n\.)|(?=\.))")


async def read_data(reader: asyncio.StreamReader, most_bytes: int) -> tuple[bytes, int]:
    """The mail and its size. One far past the limit is read to its end, and not kept.

    Only CRLF.CRLF ends it, so that no text inside can pass for a second mail.
    """
    kept, tail, size = bytearray(b"\r\n"), b"\r\n", 0
    while tail != _END:
        try:
            piece = await reader.readuntil(b".\r\n")
        except asyncio.LimitOverrunError as overrun:
            piece = await reader.readexactly(overrun.consumed)
        tail = (tail + piece[-len(_END) :])[-len(_END) :]
        size += len(piece)
        # Doubled dots do not count against the limit.
        if size <= 2 * most_bytes:
            kept += piece
        else:
            kept.clear()
    if not kept:
        return b"", size
    mime = _STUFFING.sub(b"\n", memoryview(kept)[:-3])[2:]
    return mime, len(mime)
