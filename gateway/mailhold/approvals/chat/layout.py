"""Lays a card out as files and pages of text. No I/O.

Only the end of the last page, the status and the buttons, changes as the draft does.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mailhold.approvals.card import NOTE_LABEL, Action, Card, MailView
from mailhold.approvals.chat.buttons import buttons_for
from mailhold.approvals.chat.channel import Limits, Post
from mailhold.message.model import File
from mailhold.message.outline import HtmlPart
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.spans import (
    Span,
    Style,
    Text,
    block,
    clip,
    counted,
    length,
    line,
    paginate,
    strong,
    units,
    value,
)

MOST_PAGES = 12
MOST_FILES = 20

TOO_LONG = "This mail is too long to show here."
TOO_MANY_FILES = "This mail has too many files to show here."
NO_UPLOAD = "One of this mail's files could not be uploaded."
NOT_TAKEN = "The chat would not take this mail's text."

_PARENT_EXCERPT = 2000
_DIFF_EXCERPT = 3000
_STATUS_EXCERPT = 400
# Kept free on each page for its title, and on the last for all that follows the mail.
_TITLE_ROOM, _FOOT_ROOM, _RESERVED_STYLES = 80, 850, 10
_USUAL_FIELDS = ("From", "To", "Cc", "Bcc", "Subject")
_GAP = line()
_MATRIX_LOGIN = re.compile(r"(matrix:@\S*[^\s.;])")

# The headline is for a status that quotes someone else, and so cannot stand as our own words.
_LOOKS = {
    State.HELD: ("🟡", "Held for review"),
    State.APPROVED: ("🕓", "Approved, not sent yet"),
    State.SENDING: ("📤", "On its way"),
    State.SENT: ("✅", "Sent"),
    State.FILED: ("📁", "In the Drafts folder"),
    State.FAILED: ("❌", "Could not be sent"),
    State.UNKNOWN: ("❓", "Outcome unknown"),
    State.REJECTED: ("🚫", "Rejected"),
    State.EXPIRED: ("⌛", "Expired"),
    State.WITHDRAWN: ("🗑", "Withdrawn"),
    State.SUPERSEDED: ("✏️", "Replaced by an edit"),
}


@dataclass(frozen=True, slots=True)
class Upload:
    file: File
    caption: Text


@dataclass(frozen=True, slots=True)
class Layout:
    uploads: tuple[Upload, ...]
    pages: tuple[Text, ...]
    # Why only the start of the mail is shown, if so. Such a card offers no Approve.
    cut_short: str | None
    # The draft on the review page.
    url: str

    def actions(self, card: Card) -> list[Action]:
        return [a for a in card.actions if not (self.cut_short and a is Action.APPROVE)]

    def last_post(self, card: Card) -> Post:
        text = [*self.pages[-1], *_GAP, *status(card)]
        if card.draft.state is State.HELD and (card.blocked or self.cut_short):
            if self.cut_short:
                text += line(f"{self.cut_short} It cannot be approved from this card.")
            if card.blocked:
                text += line(clip(card.blocked, 250))
            text += line(f"Review page: {self.url}")
        return Post(tuple(text), buttons_for(card.draft, self.actions(card)))


def lay_out(card: Card, limits: Limits, url: str, cut_short: str | None = None) -> Layout:
    if cut_short:
        return Layout((), (_summary(card),), cut_short, url)
    body, uploads = [*_body(card)], _uploads(card)
    if len(uploads) > MOST_FILES:
        return lay_out(card, limits, url, TOO_MANY_FILES)
    if any(len(upload.file.content) > limits.file_bytes for upload in uploads):
        return lay_out(card, limits, url, NO_UPLOAD)
    # A first look that spares paginating megabytes.
    if sum(len(span.text) for span in body) <= MOST_PAGES * limits.text_units:
        pages = _pages(card, body, limits, url)
        if len(pages) <= MOST_PAGES:
            return Layout(uploads, pages, None, url)
    return lay_out(card, limits, url, TOO_LONG)


def status(card: Card) -> Text:
    draft = card.draft
    icon, headline = ("📭", "Bounced") if draft.bounce_ref else _LOOKS[draft.state]
    said = clip(card.status, _STATUS_EXCERPT)
    if draft.reason or draft.error or draft.copy_error or draft.bounce_ref or _has_comment(draft):
        return (*line(f"{icon} ", strong(headline)), *line(block(said)))
    first, stop, rest = said.partition(". ")
    headed = _naming(first + stop.strip(), Style.STRONG)
    return line(f"{icon} ", *headed, *_naming(f" {rest}".rstrip(), Style.PLAIN))


def _naming(sentences: str, style: Style) -> Iterator[Span]:
    """A Matrix id among our own words would be a mention."""
    for number, piece in enumerate(_MATRIX_LOGIN.split(sentences)):
        if piece:
            yield value(piece) if number % 2 else Span(piece, style)


def _has_comment(draft: Draft) -> bool:
    return draft.state is State.HELD and draft.comment is not None


def _pages(card: Card, body: list[Span], limits: Limits, url: str) -> tuple[Text, ...]:
    spelt = {ord(character): f"⟦U+{ord(character):04X}⟧" for character in limits.dropped}
    body = [replace(span, text=span.text.translate(spelt)) for span in body]
    room = limits.text_units - _TITLE_ROOM
    pages = paginate(body, room, limits.styled_spans - _RESERVED_STYLES)
    if length(pages[-1]) > room - _FOOT_ROOM - units(url):
        pages.append(())
    if len(pages) == 1:
        return ((*_title(card), *pages[0]),)
    parts = (f" · part {number} of {len(pages)}" for number in range(1, len(pages) + 1))
    return tuple((*_title(card, part), *page) for part, page in zip(parts, pages, strict=True))


def _title(card: Card, part: str = "") -> Text:
    noun = "forward" if card.draft.is_forward else "draft"
    kind = f"Edited {noun}" if card.draft.supersedes else noun.title()
    return line("✉️ ", strong(kind), " ", value(card.draft.id), part)


def _body(card: Card) -> Iterator[Span]:
    for warning in card.warnings:
        yield from _warning(warning.is_grave, warning.detail)
    if card.asked:
        yield from line(strong("Changes asked for by"), " ", value(card.asked[0]))
        yield from line(block(card.asked[1]))
    if card.parent:
        yield from _parent(card.parent_label, card.parent)
    yield from _section(NOTE_LABEL, card.note or "")
    yield from _GAP
    yield from _fields(card)
    texts = [text for text in card.texts if text.strip()]
    for number, text in enumerate(texts):
        if number:
            yield from line(strong("More text"))
        yield from line(block(text.rstrip("\n")))
    if not (texts or card.html):
        yield from line("It has no text.")
    for part in card.html:
        yield from _html(part)
    files = (f"{file.name} ({file.media_type}, {_size(file)})" for file in card.files)
    yield from _section(f"📎 {counted(len(card.files), 'attachment')}", "\n".join(files))
    changes = "\n".join(f"{sign} {text}" for sign, text in card.changes)
    yield from _section("What the edit changed", clip(changes, _DIFF_EXCERPT))


def _summary(card: Card) -> Text:
    """Always fits one message."""
    text = [*_title(card)]
    if card.warnings:
        text += _warning(card.draft.is_grave, clip(" ".join(w.detail for w in card.warnings), 400))
    if card.note:
        text += line(strong(NOTE_LABEL), " ", value(clip(" ".join(card.note.split()), 200)))
    usual, _ = _sorted_fields(card)
    for name, shown in usual.items():
        text += line(strong(name), " ", value(clip(shown, 250)))
    return (*text, *_section("It begins", clip(card.texts[0], 600) if card.texts else ""))


def _warning(is_grave: bool, detail: str) -> Text:
    icon, name = ("🛑", "Grave warning") if is_grave else ("⚠️", "Warning")
    return line(f"{icon} ", strong(name), " ", value(detail))


def _parent(label: str, parent: MailView) -> Iterator[Span]:
    yield from _GAP
    yield from line(strong(label), " ", value(clip(parent.sender, 300)))
    yield from line(value(clip(parent.subject, 300)))
    if text := parent.text.strip():
        yield from line(block(excerpt := clip(text, _PARENT_EXCERPT)))
        if excerpt != text:
            yield from line("The rest of that mail is on the review page.")
    if parent.attachments:
        yield from line("📎 ", value(clip(", ".join(parent.attachments), 300)))
    for note in parent.notes:
        yield from line("⚠️ ", value(clip(note, 300)))


def _fields(card: Card) -> Iterator[Span]:
    usual, others = _sorted_fields(card)
    for name, text in usual.items():
        yield from line(strong(name), " ", value(text))
    for other in others:
        yield from line(strong("Header"), " ", value(other))


def _sorted_fields(card: Card) -> tuple[dict[str, str], list[str]]:
    """The name of an unusual header is the mail's own text, so it never becomes a label."""
    usual: dict[str, str] = {}
    others = []
    for name, text in card.fields:
        if name in _USUAL_FIELDS and "Subject" not in usual:
            usual[name] = text
        else:
            others.append(f"{name}: {text}")
    return usual, others


def _html(part: HtmlPart) -> Iterator[Span]:
    yield from _section("HTML version", part.text.strip() or "(no text)")
    links = (f"{label or '(no label)'} → {target}" for label, target in part.links)
    yield from _section("Its links lead to", "\n".join(links))
    yield from _section("Opening it loads", "\n".join(part.remote))


def _section(title: str, text: str) -> Text:
    return (*_GAP, *line(strong(title)), *line(block(text))) if text.strip() else ()


def _uploads(card: Card) -> tuple[Upload, ...]:
    """An empty file has nothing to open, and the card's list says so."""
    # As .txt, since opening it as a page would fetch its remote images.
    sources = [
        File(f"html-part-{number}.txt", part.source.encode(), "text/plain")
        for number, part in enumerate(card.html, 1)
    ]
    return tuple(
        Upload(file, line(f"{what} of draft ", value(card.draft.id), ", which follows."))
        for what, files in (("📎 Attachment", card.files), ("HTML source", sources))
        for file in files
        if file.content
    )


def _size(file: File) -> str:
    size = len(file.content)
    if size < 1000:
        return counted(size, "byte") if size else "empty"
    return f"{size / 1e3:.0f} kB" if size < 1e6 else f"{size / 1e6:.1f} MB"
