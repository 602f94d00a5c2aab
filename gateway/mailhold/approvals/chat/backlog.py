"""Follows the store, and keeps what the chat is still owed.

The queues live in memory. The stored cursor never passes a draft that is in one of them or is
undecided, so a restart finds each again, and the ledger says what was done already.
"""

import time
from collections import Counter
from dataclasses import dataclass, replace

from mailhold.approvals.chat import notices
from mailhold.approvals.chat.ledger import Ledger, PostedCard
from mailhold.approvals.chat.scope import Scope
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.reviewer import Reviewer

# A thread's further drafts wait behind a notice while this many of its cards are undecided.
MOST_OPEN_IN_THREAD = 3

_UNDECIDED = (State.HELD, State.UNKNOWN)
_ANY_OTHER = ""


@dataclass(frozen=True, slots=True)
class Item:
    revision: int
    thread: str
    label: str
    news: str | None
    # Its card goes ahead of the others and is never folded.
    is_urgent: bool
    noted_at: float
    # Seconds since the epoch.
    expires_at: float


class Backlog:
    """Each queue is keyed by draft id, oldest first."""

    def __init__(self, reviewer: Reviewer, scope: Scope, ledger: Ledger) -> None:
        self._scope = scope
        self._reviewer = reviewer
        self._ledger = ledger
        self.cards: dict[str, Item] = {}
        self.redraws: dict[str, Item] = {}
        # Redraws that nobody is waiting for, and that can come by the hundred.
        self.touch_ups: dict[str, Item] = {}
        self.announcements: dict[str, Item] = {}
        self.expired: dict[str, Item] = {}
        self.unreminded: dict[str, Item] = {}
        self._undecided: dict[str, Item] = {}
        self._queues = (
            self.cards,
            self.redraws,
            self.touch_ups,
            self.announcements,
            self.expired,
            self.unreminded,
            self._undecided,
        )
        self._seen = self._cursor = 0
        # By account: the revision at which this room took it on.
        self._baselines: dict[str, int] = {}

    async def open(self) -> None:
        known, now = await self._ledger.get("baselines"), (await self._reviewer.status()).revision
        accounts = (_ANY_OTHER, *self._scope.accounts)
        self._baselines = {account: (known or {}).get(account, now) for account in accounts}
        if self._baselines != known:
            await self._ledger.put({"baselines": self._baselines, "cursor": None})
        self._seen = self._cursor = await self._ledger.get("cursor") or 0

    async def catch_up(self) -> None:
        while drafts := await self._reviewer.changed_since(self._seen):
            cards = await self._ledger.cards(draft.id for draft in drafts)
            reminders = await self._ledger.reminders([draft.id for draft in drafts])
            for draft in drafts:
                baseline = self._baselines.get(draft.account, self._baselines[_ANY_OTHER])
                if draft.revision > baseline or draft.state in _UNDECIDED or draft.id in cards:
                    await self._queue(draft, cards.get(draft.id), reminders.get(draft.id))
            self._seen = drafts[-1].revision

    async def save_cursor(self) -> None:
        owed = (item.revision - 1 for queue in self._queues for item in queue.values())
        cursor = min(self._seen, min(owed, default=self._seen))
        if cursor != self._cursor:
            await self._ledger.put({"cursor": cursor})
            self._cursor = cursor

    async def note(self, draft: Draft) -> None:
        """Put the draft in the queues that its state and the ledger call for, and in no other."""
        reminders = await self._ledger.reminders([draft.id])
        await self._queue(draft, await self._ledger.card(draft.id), reminders.get(draft.id))

    async def _queue(self, draft: Draft, card: PostedCard | None, reminded: float | None) -> None:
        # The card of an account that has gone to another room is kept true, and no more.
        is_ours = self._scope.covers(draft.account)
        news = notices.news_of(draft) if is_ours else None
        is_untold = news is not None and not await self._ledger.was_told(draft.id, news)
        is_held, is_expired = draft.state is State.HELD, draft.state is State.EXPIRED
        is_urgent = not is_held or draft.supersedes is not None
        label = notices.label_of(draft)
        expiry = draft.held_at.timestamp() + self._reviewer.settings.approvals.expire_hours * 3600
        item = Item(
            draft.revision, draft.thread_ref, label, news, is_urgent, time.monotonic(), expiry
        )
        for queue in self._queues:
            queue.pop(draft.id, None)

        if is_expired and is_untold:
            self.expired[draft.id] = item
        if is_ours and is_held and reminded != expiry:
            self.unreminded[draft.id] = item
        if card is None:
            if is_ours and (draft.state in _UNDECIDED or (is_untold and not is_expired)):
                self.cards[draft.id] = item
            return
        if is_untold and not is_expired:
            self.announcements[draft.id] = item
        if draft.state in _UNDECIDED:
            self._undecided[draft.id] = item
        if card.revision != draft.revision:
            (self.touch_ups if is_expired else self.redraws)[draft.id] = item
        elif is_held:
            # The settings may have changed since it was drawn, and with them its buttons.
            self.touch_ups[draft.id] = item

    def due_cards(self) -> list[str]:
        crowded = self._crowded()
        urgent = [key for key, item in self.cards.items() if item.is_urgent]
        return urgent + [
            key
            for key, item in self.cards.items()
            if not item.is_urgent and item.thread not in crowded
        ]

    def folded(self) -> dict[str, list[str]]:
        """The drafts that wait behind a notice, by thread."""
        crowded = self._crowded()
        threads: dict[str, list[str]] = {}
        for key, item in self.cards.items():
            if not item.is_urgent and item.thread in crowded:
                threads.setdefault(item.thread, []).append(key)
        return threads

    def unfold_next(self, thread: str) -> bool:
        waiting = self.folded().get(thread)
        if waiting:
            self.cards[waiting[0]] = replace(self.cards[waiting[0]], is_urgent=True)
        return bool(waiting)

    def _crowded(self) -> set[str]:
        counts = Counter(item.thread for item in self._undecided.values())
        return {thread for thread, count in counts.items() if count >= MOST_OPEN_IN_THREAD}
