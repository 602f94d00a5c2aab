"""Attachments, and a draft's bytes. What a file claims to be is never believed."""

import asyncio
import re
from urllib.parse import quote

from fastapi import APIRouter, HTTPException
from starlette.responses import Response

from mailhold.approvals.card import load_card
from mailhold.approvals.web.visit import Visitor
from mailhold.errors import MailholdError, NotFound, Refused, StoreError
from mailhold.message.visible import make_visible

router = APIRouter()

_PICTURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}
_INERT = "sandbox; default-src 'none'; frame-ancestors 'none'"


@router.get("/drafts/{draft_id}/files/{index}")
async def attachment(visit: Visitor, draft_id: str, index: int, save: bool = False) -> Response:
    files = (await load_card(visit.reviewer, draft_id)).files
    if not 0 <= index < len(files):
        raise NotFound(f"Draft {draft_id} has no such attachment.")
    return await asyncio.to_thread(_opened, files[index].name, files[index].content, save)


@router.get("/drafts/{draft_id}/raw")
async def raw_mail(visit: Visitor, draft_id: str, save: bool = False) -> Response:
    raw = (await visit.reviewer.case(draft_id)).raw
    return await asyncio.to_thread(_opened, f"{draft_id}.eml", raw, save)


@router.get("/mail/{ref}/files/{index}")
async def attachment_on_server(
    visit: Visitor, ref: str, index: int, save: bool = False
) -> Response:
    try:
        file = await visit.reviewer.attachment(ref, index)
    except (Refused, StoreError):
        raise
    except MailholdError as error:
        problem = f"Attachments stay on the mail server, which did not hand this one over. {error}"
        raise HTTPException(503, problem) from None
    name = make_visible(file.name, one_line=True)
    return await asyncio.to_thread(_opened, name, file.content, save)


def _opened(name: str, content: bytes, save: bool) -> Response:
    shown = None if save else _showable(content)
    body, media_type = shown or (content, "application/octet-stream")
    disposition = f"{'inline' if shown else 'attachment'}; filename*=UTF-8''{quote(name, safe='')}"
    headers = {"Content-Disposition": disposition, "Content-Security-Policy": _INERT}
    return Response(body, headers=headers, media_type=media_type)


def _showable(content: bytes) -> tuple[bytes, str] | None:
    """Pictures, and any text as plain text: HTML and SVG are read as their source."""
    for media_type, signature in _PICTURES.items():
        if signature.match(content):
            return content, media_type
    if content.startswith((b"%PDF", b"{\\rtf")) or b"\0" in content:
        return None
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    return make_visible(text.replace("\r\n", "\n")).encode(), "text/plain"
