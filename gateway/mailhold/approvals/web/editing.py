"""The editor: its form, the diff while typing, and the edit that the form amounts to."""

import asyncio
from dataclasses import dataclass, replace

from fastapi import APIRouter
from starlette.datastructures import UploadFile
from starlette.responses import Response

from mailhold.approvals.web import diff
from mailhold.approvals.web.pages import draft_page
from mailhold.approvals.web.site import is_from_script
from mailhold.approvals.web.visit import Visit, Visitor
from mailhold.errors import Refused
from mailhold.message.model import File
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.reviewer import Edit

router = APIRouter()

_TEXT_FIELDS = ("to", "cc", "bcc", "subject", "body")


@dataclass(frozen=True, slots=True)
class Editor:
    """What the form holds."""

    texts: dict[str, str]
    drop_files: tuple[int, ...] = ()
    drop_trailer: bool = False
    error: str | None = None


@router.get("/drafts/{draft_id}/edit")
async def open_editor(visit: Visitor, draft_id: str) -> Response:
    draft = await visit.reviewer.draft(draft_id)
    if draft.state is not State.HELD:
        return visit.site.redirect(f"/drafts/{draft.id}")
    return await draft_page(visit, draft_id, editor=_as_drafted(draft))


@router.post("/drafts/{draft_id}/edit")
async def save(visit: Visitor, draft_id: str) -> Response:
    draft = await visit.reviewer.draft(draft_id)
    typed = _as_typed(visit, draft)
    files = [File(upload.filename or "", await upload.read()) for upload in _uploads(visit)]
    try:
        edit = _edit(_as_drafted(draft), typed, files)
        new = await visit.reviewer.edit(draft_id, edit, visit.person, round=visit.round)
    except Refused as refusal:
        if is_from_script(visit.request):
            raise
        error = f"{refusal} Choose the new attachments again." if files else str(refusal)
        return await draft_page(visit, draft_id, 409, editor=replace(typed, error=error))
    return visit.done(f"/drafts/{new.id}", successor=new.id)


@router.post("/drafts/{draft_id}/diff")
async def preview(visit: Visitor, draft_id: str) -> Response:
    draft = await visit.reviewer.draft(draft_id)
    old = _lines(draft, _as_drafted(draft), [])
    new = _lines(draft, _as_typed(visit, draft), [file.filename or "" for file in _uploads(visit)])
    changes = await asyncio.to_thread(lambda: diff.by_word(diff.lines_between(old, new)))
    return await visit.site.html("preview.html", changes=changes)


def _as_drafted(draft: Draft) -> Editor:
    recipients = map(", ".join, (draft.to, draft.cc, draft.bcc))
    return Editor(dict(zip(_TEXT_FIELDS, [*recipients, draft.subject, draft.body], strict=True)))


def _as_typed(visit: Visit, draft: Draft) -> Editor:
    drafted, form = _as_drafted(draft).texts, visit.form
    dropped = form.getlist("drop_files")
    return Editor(
        {name: visit.field(name) if name in form else drafted[name] for name in _TEXT_FIELDS},
        drop_files=tuple(n for n in range(len(draft.attachments)) if str(n) in dropped),
        drop_trailer="drop_trailer" in form,
    )


def _uploads(visit: Visit) -> list[UploadFile]:
    """A file field with nothing chosen still sends a part, with no name."""
    parts = visit.form.getlist("files")
    return [part for part in parts if isinstance(part, UploadFile) and part.filename]


def _edit(drafted: Editor, typed: Editor, files: list[File]) -> Edit:
    """Names only what changed: naming the body at all drops the mail's HTML version."""
    if typed == drafted and not files:
        raise Refused("Nothing has been changed yet.")
    changed = {name: text for name, text in typed.texts.items() if text != drafted.texts[name]}
    return Edit(
        **changed, add_files=files, drop_files=typed.drop_files, keep_trailer=not typed.drop_trailer
    )


def _lines(draft: Draft, editor: Editor, added: list[str]) -> list[str]:
    *headers, (_, body) = editor.texts.items()
    kept = [file.name for n, file in enumerate(draft.attachments) if n not in editor.drop_files]
    trailer = "" if editor.drop_trailer else draft.text[len(draft.body) :].strip("\n")
    return [
        *(f"{name.capitalize()}: {text}" for name, text in headers if text),
        *(f"Attachment: {name}" for name in kept + added),
        *body.rstrip("\n").split("\n"),
        *(["", *trailer.split("\n")] if trailer else []),
    ]
