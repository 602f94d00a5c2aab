"""Which drafts a page shows, each with its thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mailhold.approvals.card import Card, MailView, load_card, view_of
from mailhold.approvals.web.diff import Change, by_word
from mailhold.approvals.web.threads import with_mail
from mailhold.message.visible import make_visible
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.reviewer import Reviewer, Status, StoredMail

PAGE_SIZE = 20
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
        card = self.card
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
    reviewer: Reviewer, status: Status, drafts: Sequence[Draft], versions_shown: Mapping[str, str]
) -> list[Item]:
    """Leaves out those that the page already shows as they are."""
    items = []
    for draft in {draft.id: draft for draft in drafts}.values():
        newest = await reviewer.thread(draft.thread_ref, _THREAD_LENGTH)
        thread = await with_mail(reviewer, newest, draft.parent_ref)
        if versions_shown.get(draft.id) != _version(draft, status, thread):
            card = await load_card(reviewer, draft.id)
            version = _version(card.draft, status, thread)
            beside = tuple(view_of(mail) for mail in thread if mail.ref != card.draft.sent_ref)
            items.append(Item(card, beside, by_word(card.changes), version))
    return items


def _version(draft: Draft, status: Status, thread: Sequence[StoredMail]) -> str:
    newest = thread[-1].ref[:6] if thread else ""
    released = sum(mail.released_by is not None for mail in thread)
    paused = int(bool(status.paused_by))
    return f"{draft.revision}-{status.mode}-{paused}-{released}-{len(thread)}{newest}"
