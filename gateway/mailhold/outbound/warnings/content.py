"""Sorts all that a recipient gets into what the author wrote and what mailhold passed on."""

import codecs
import html
from dataclasses import dataclass

from mailhold.message.model import File, FrozenMail, Message
from mailhold.message.outline import HtmlPart, outline
from mailhold.message.outline_html import outline_html

# Secrets are sought in everything. The slower rules read this much of each kind of text.
MOST_CHARACTERS = 200_000
_SNIFFED_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Content:
    # The plain text, without the signature and the quote that we added.
    texts: tuple[str, ...]
    pages: tuple[HtmlPart, ...]
    # The subject, display names, unusual headers and file names.
    labels: str
    # The text of each attachment that has any.
    files: tuple[str, ...]
    # The signature, our quote of the parent, and a forward's original with its attachments.
    passed_on: tuple[str, ...]
    # The start of the plain text and of the HTML's text.
    prose: str
    is_complete: bool


def content_of(mail: FrozenMail, forwarded: Message | None) -> Content:
    whole = outline(mail.raw)
    trailer = mail.text[len(mail.body) :].strip("\n")
    texts = tuple(mail.body if text == mail.text else text for text in whole.texts)
    pages = tuple(_without(trailer, page) for page in whole.html)
    originals = {(file.name, file.size) for file in forwarded.attachments} if forwarded else set()
    files: list[str] = []
    passed_on = [trailer]
    for file in whole.files:
        is_original = (file.name, len(file.content)) in originals
        (passed_on if is_original else files).append(_text_of(file))
    labels = [whole.subject, whole.sender, *whole.to, *whole.cc, *(f.name for f in whole.files)]
    labels += (f"{name}: {value}" for name, value in whole.other_headers)
    return Content(
        texts=texts,
        pages=pages,
        labels="\n".join(labels),
        files=tuple(filter(None, files)),
        passed_on=tuple(filter(None, passed_on)),
        prose=f"{start_of(*texts)}\n\n{start_of(*(page.text for page in pages))}",
        is_complete=whole.complete,
    )


def start_of(*texts: str) -> str:
    """Each gets an equal share, so that a long one cannot crowd out the others."""
    return "\n\n".join(text[: MOST_CHARACTERS // len(texts)] for text in texts)


def _without(trailer: str, page: HtmlPart) -> HtmlPart:
    added = html.escape(trailer, quote=False).replace("\n", "<br>\n")
    before, found, after = page.source.rpartition(f"<div><br>\n{added}</div>")
    return (trailer and found and outline_html(before + after)) or page


def _text_of(file: File) -> str:
    """Judged by its bytes, since its name and type are the author's to choose."""
    if file.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return file.content.decode("utf-16", "replace")
    start = file.content[:_SNIFFED_BYTES]
    if not file.media_type.startswith("text/") and (b"\0" in start or start.startswith(b"%PDF")):
        return ""
    try:
        return file.content.decode()
    except UnicodeDecodeError:
        return file.content.decode("latin-1")
