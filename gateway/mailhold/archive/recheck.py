"""Judges a search on the safe read, so that an agent cannot search for what it may not read.

The index holds the whole text. It names candidates, and each is then judged here.
"""

from dataclasses import replace
from functools import cached_property

from mailhold.archive.record import permissions
from mailhold.config import Settings
from mailhold.message.criteria import (
    EVERYTHING,
    AllOf,
    AnyOf,
    Criterion,
    Mark,
    Not,
    Phrase,
    Since,
    Tagged,
    all_of,
    any_of,
    negated,
)
from mailhold.message.model import Mailbox
from mailhold.message.safe import PAGE_CHARACTERS, safe_preview, whole_text
from mailhold.message.terms import Field, line_of, tags_of, texts_of
from mailhold.store import Tx, hits
from mailhold.store.messages import StoredMail
from mailhold.store.positions import first_at

MOST_PAGES = 10


def widened(wanted: Criterion, *, is_negated: bool = False) -> Criterion:
    """Without its negated words, which the index would also find in hidden text."""
    match wanted:
        case Not(part):
            return widened(part, is_negated=not is_negated)
        case AllOf(parts) | AnyOf(parts):
            wider = [widened(part, is_negated=is_negated) for part in parts]
            if isinstance(wanted, AllOf) != is_negated:
                return all_of(*wider)
            return EVERYTHING if EVERYTHING in wider else any_of(*wider)
        case Phrase() if is_negated:
            return EVERYTHING
    return negated(wanted) if is_negated else wanted


class Candidate:
    def __init__(self, tx: Tx, settings: Settings, mail: StoredMail, *, sees_text: bool) -> None:
        self._tx, self._settings, self._mail = tx, settings, mail
        self._sees_text = sees_text

    def meets(self, wanted: Criterion, *, is_negated: bool = False) -> bool:
        match wanted:
            case Not(part):
                return not self.meets(part, is_negated=not is_negated)
            case AllOf(parts):
                return all(self.meets(part, is_negated=is_negated) for part in parts)
            case AnyOf(parts):
                return any(self.meets(part, is_negated=is_negated) for part in parts)
            case Tagged(tag):
                return tag in self._tags
            case Since(moment):
                return self._mail.position >= first_at(moment)
            case Mark():
                return hits.is_marked(self._tx, wanted, self._mail.position)
            case Phrase():
                # The safe read adds words that the index lacks. If they counted, `link OR 123456`
                # would find a mail with a link just when that is its code.
                return _has(self._safe, wanted) and (is_negated or _has(self._stored, wanted))

    @cached_property
    def _tags(self) -> set[str]:
        return set(tags_of(self._mail.account, self._mail.message))

    @cached_property
    def _stored(self) -> dict[Field, str]:
        return {field: line_of(text) for field, text in texts_of(self._mail.message).items()}

    @cached_property
    def _safe(self) -> dict[Field, str]:
        message, allowed = self._mail.message, permissions(self._mail, self._settings)
        safe = safe_preview(message, **allowed)
        is_shown = self._sees_text and not safe.withheld
        text = whole_text(message, whole_links=allowed["whole_links"]) if is_shown else ""
        seen = replace(
            message,
            subject=safe.subject,
            text=text[: MOST_PAGES * PAGE_CHARACTERS],
            attachments=safe.attachments,
            sender=message.sender and Mailbox(message.sender.address, safe.sender_name),
            authors=_bare(message.authors),
            to=_bare(message.to) if safe.withheld else message.to,
            cc=_bare(message.cc) if safe.withheld else message.cc,
        )
        return {field: line_of(text) for field, text in texts_of(seen).items()}


def _has(lines: dict[Field, str], phrase: Phrase) -> bool:
    sought = f" {' '.join(phrase.terms)}{'' if phrase.is_prefix else ' '}"
    return any(sought in lines[field] for field in phrase.fields or Field)


def _bare(boxes: tuple[Mailbox, ...]) -> tuple[Mailbox, ...]:
    return tuple(Mailbox(box.address) for box in boxes)
