"""The notices that stand for many things at once: floods, reminders, expiries and failures."""

import math
import time

from mailhold import clock
from mailhold.approvals.chat import notices
from mailhold.approvals.chat.backlog import Backlog
from mailhold.approvals.chat.channel import Chat, Gone
from mailhold.approvals.chat.ledger import Ledger, fingerprint
from mailhold.approvals.chat.scope import Scope
from mailhold.approvals.web.links import base_url
from mailhold.reviewer import Reviewer

_SET_ASIDE = "set-aside"
# A steady trickle of expiries is announced after this many times `gather`, without a lull.
_LONGEST_GATHERING = 20
# The share of a draft's time that is left at its reminder.
_REMIND_WITH_LEFT = 1 / 3


class Bulletins:
    def __init__(
        self,
        reviewer: Reviewer,
        scope: Scope,
        chat: Chat,
        ledger: Ledger,
        backlog: Backlog,
        gather: float,
    ) -> None:
        self._reviewer = reviewer
        self._scope = scope
        self._chat = chat
        self._ledger = ledger
        self._backlog = backlog
        self._gather = gather
        self._url = base_url(reviewer.settings)
        # By thread: the notice's message, and the count and next draft that it shows.
        self._folds: dict[str, dict[str, str]] = {}
        self._notice_seconds = reviewer.settings.approvals.expire_hours * 3600 * _REMIND_WITH_LEFT
        self._look_at = 0.0
        self.failed_mail: list[str] = []

    async def open(self) -> None:
        self._folds = await self._ledger.get(self._ledger.here("folds")) or {}

    def store_changed(self) -> None:
        self._look_at = min(self._look_at, time.monotonic() + self._gather)

    def due_times(self) -> tuple[float, ...]:
        return self._look_at, self.expiry_due(), self.reminder_due()

    async def look_for_failures(self) -> None:
        if time.monotonic() < self._look_at:
            return
        self._look_at = math.inf
        failed = await self._reviewer.unanswered(only_failed=True)
        refs = [entry.mail.ref for entry in failed if self._scope.covers(entry.mail.account)]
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

    def reminder_due(self) -> float:
        first = min((item.expires_at for item in self._backlog.unreminded.values()), default=None)
        if first is None:
            return math.inf
        wait = first - self._notice_seconds - clock.now().timestamp()
        return time.monotonic() + wait if wait > 0 else 0

    async def remind(self) -> None:
        """Takes in those that will soon be due too, so that a trickle makes few reminders."""
        now, unreminded = clock.now().timestamp(), self._backlog.unreminded
        horizon = now + self._notice_seconds * 1.25
        due = {key: item for key, item in unreminded.items() if item.expires_at <= horizon}
        if alive := {key: item for key, item in due.items() if item.expires_at > now}:
            hours = (min(item.expires_at for item in alive.values()) - now) / 3600
            labels = [f"{draft_id} {item.label}" for draft_id, item in alive.items()]
            expiries = {draft_id: item.expires_at for draft_id, item in alive.items()}
            await self._chat.post(notices.reminder(labels, hours, self._url), fingerprint(expiries))
            await self._ledger.set_reminded(expiries)
        for draft_id in due:
            del unreminded[draft_id]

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
