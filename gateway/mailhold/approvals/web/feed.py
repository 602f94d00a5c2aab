"""Which drafts a page shows, each with its thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from mailhold.approvals.approving import confirmation_word, expiry, load_card_for
from mailhold.approvals.card import Action, Card, MailView, view_of
from mailhold.approvals.web.diff import Change, by_word
from mailhold.approvals.web.threads import with_mail
from mailhold.message.visible import make_visible
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.reviewer import Person, Reviewer, Status, StoredMail

PAGE_SIZE = 20
MOST_TOGETHER = 20
# The feed's order. A draft in any other state is "done".
STAGES = {
    "attention": (State.UNKNOWN, State.FAILED),
    "held": (State.HELD,),
    "leaving": (State.APPROVED, State.SENDING),
}
_THREAD_LENGTH = 12
# A longer card is read, and approved, on its own page, so that it cannot slow the feed.
_LONGEST_IN_FEED = 50_000


@dataclass(frozen=True, slots=True)
class Paging:
    number: int
    total: int

    @classmethod
    def nearest(cls, number: int, total: int) -> "Paging":
        return cls(max(1, min(number, cls(1, total).last)), total)

    @property
    def last(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE


@dataclass(frozen=True, slots=True)
class Item:
    card: Card
    thread: tuple[MailView, ...]
    changes: list[Change]
    expires_at: datetime
    # Differs whenever the item would be drawn differently.
    version: str

    @property
    def stage(self) -> str:
        state = self.card.draft.state
        return next((stage for stage, states in STAGES.items() if state in states), "done")

    @property
    def texts(self) -> list[tuple[str, str]]:
        """Each of the card's texts, cut where the signature and the quote begin."""
        body = make_visible(self.card.draft.body)
        return [
            (body.rstrip("\n"), text[len(body) :].strip("\n"))
            if text.startswith(body) and text[len(body) :].strip()
            else (text.rstrip("\n"), "")
            for text in self.card.texts
        ]

    @property
    def is_long(self) -> bool:
        return _is_long(self.card)

    @property
    def confirmation_word(self) -> str | None:
        return confirmation_word(self.card.draft)

    @property
    def can_go_together(self) -> bool:
        return why_not_together(self.card) is None


def why_not_together(card: Card) -> str | None:
    """Why this draft can be approved only by itself, if at all."""
    if Action.APPROVE not in card.actions:
        return card.blocked or f"It is no longer held. {card.status}"
    if card.warnings:
        said = " ".join(f"{warning.detail} ({warning.code})" for warning in card.warnings)
        return f"Not approved: a draft with a warning is decided by itself. {said}"
    if card.html or card.files or _is_long(card):
        return "Not approved: the feed does not show all of this mail, so it is decided by itself."
    if card.draft.comment:
        return "Not approved: the agent has been asked to change it."
    return None


def _is_long(card: Card) -> bool:
    shown = [*card.texts, *(part.source for part in card.html), *(v for _, v in card.fields)]
    return sum(map(len, shown)) > _LONGEST_IN_FEED


def count(status: Status, *stages: str) -> int:
    return sum(status.drafts[state] for stage in stages for state in STAGES[stage])


async def page_of_drafts(reviewer: Reviewer, status: Status, paging: Paging) -> list[Draft]:
    found: list[Draft] = []
    offset = paging.offset
    for stage, states in STAGES.items():
        if offset < count(status, stage) and len(found) < PAGE_SIZE:
            found += await reviewer.drafts(states, limit=PAGE_SIZE - len(found), offset=offset)
        offset = max(0, offset - count(status, stage))
    return found


async def items_for(
    reviewer: Reviewer,
    person: Person,
    status: Status,
    drafts: Sequence[Draft],
    versions_shown: Mapping[str, str],
) -> list[Item]:
    """Leaves out those that the page already shows as they are."""
    items = []
    for draft in {draft.id: draft for draft in drafts}.values():
        newest = await reviewer.thread(draft.thread_ref, _THREAD_LENGTH)
        thread = await with_mail(reviewer, newest, draft.parent_ref)
        if versions_shown.get(draft.id) != _version(draft, status, thread):
            card = await load_card_for(person, reviewer, draft.id)
            version = _version(card.draft, status, thread)
            beside = tuple(view_of(mail) for mail in thread if mail.ref != card.draft.sent_ref)
            expires_at = expiry(reviewer.settings, card.draft)
            items.append(Item(card, beside, by_word(card.changes), expires_at, version))
    return items


def _version(draft: Draft, status: Status, thread: Sequence[StoredMail]) -> str:
    newest = thread[-1].ref[:6] if thread else ""
    released = sum(mail.released_by is not None for mail in thread)
    paused = int(bool(status.paused_by))
    awaited = "w" * any(draft.id in it.process.carries for it in status.processes)
    return f"{draft.revision}{awaited}-{status.mode}-{paused}-{released}-{len(thread)}{newest}"
