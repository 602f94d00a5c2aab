"""The notices that stand for many things at once: floods, expiries and the agent's failures."""

import math
import time

from mailhold.approvals.chat import notices
from mailhold.approvals.chat.backlog import Backlog
from mailhold.approvals.chat.channel import Chat, Gone
from mailhold.approvals.chat.ledger import Ledger
from mailhold.approvals.web.links import base_url
from mailhold.reviewer import Reviewer

_SET_ASIDE = "set-aside"
# A steady trickle of expiries is announced after this many times `gather`, without a lull.
_LONGEST_GATHERING = 20


class Bulletins:
    def __init__(
        self, reviewer: Reviewer, chat: Chat, ledger: Ledger, backlog: Backlog, gather: float
    ) -> None:
        self._reviewer = reviewer
        self._chat = chat
        self._ledger = ledger
        self._backlog = backlog
        self._gather = gather
        self._url = base_url(reviewer.settings)
        # By thread: the notice's message, and the count and next draft that it shows.
        self._folds: dict[str, dict[str, str]] = {}
        self._look_at = 0.0
        self.failed_mail: list[str] = []

    async def open(self) -> None:
        self._folds = await self._ledger.get(self._ledger.here("folds")) or {}

    def store_changed(self) -> None:
        self._look_at = min(self._look_at, time.monotonic() + self._gather)

    def due_times(self) -> tuple[float, float]:
        return self._look_at, self.expiry_due()

    async def look_for_failures(self) -> None:
        if time.monotonic() < self._look_at:
            return
        self._look_at = math.inf
        refs = [entry.mail.ref for entry in await self._reviewer.unanswered(only_failed=True)]
        self.failed_mail = [ref for ref in refs if not await self._ledger.was_told(ref, _SET_ASIDE)]

    async def report_failures(self) -> None:
        await self._chat.post(notices.agent_failures(self.failed_mail, self._url))
        await self._ledger.set_told(dict.fromkeys(self.failed_mail, _SET_ASIDE))
        self.failed_mail = []

    def expiry_due(self) -> float:
        if not (times := [item.noted_at for item in self._backlog.expired.values()]):
            return math.inf
        return min(times[-1] + self._gather, times[0] + _LONGEST_GATHERING * self._gather)

    async def report_expiry(self) -> None:
        expired = self._backlog.expired
        labels = [f"{draft_id} {item.label}" for draft_id, item in expired.items()]
        await self._chat.post(notices.expiry(labels, self._url))
        await self._ledger.set_told({draft_id: item.news for draft_id, item in expired.items()})
        expired.clear()

    def stale_folds(self) -> list[str]:
        now = {thread: _summary(ids) for thread, ids in self._backlog.folded().items()}
        shown = {thread: fold["shows"] for thread, fold in self._folds.items()}
        return [thread for thread in now | shown if now.get(thread) != shown.get(thread)]

    async def update_fold(self, thread: str) -> None:
        waiting = self._backlog.folded().get(thread, [])
        post = notices.fold([self._backlog.cards[draft_id].label for draft_id in waiting])
        message: str | None
        if thread not in self._folds:
            message = await self._chat.post(post)
        else:
            try:
                await self._chat.edit(message := self._folds[thread]["message"], post)
            except Gone:
                message = None
        if message and waiting:
            self._folds[thread] = {"message": message, "shows": _summary(waiting)}
        else:
            del self._folds[thread]
        await self._ledger.put({self._ledger.here("folds"): dict(self._folds)})

    def unfold_next(self, message: str) -> bool:
        threads = (thread for thread, fold in self._folds.items() if fold["message"] == message)
        return any(map(self._backlog.unfold_next, threads))


def _summary(waiting: list[str]) -> str:
    return f"{len(waiting)} from {waiting[0]}"
