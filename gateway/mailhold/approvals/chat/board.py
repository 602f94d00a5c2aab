"""The one task that writes to a chat: a request at a time, the most pressing first."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import structlog

from mailhold import tasks
from mailhold.approvals.chat.backlog import Backlog
from mailhold.approvals.chat.bulletins import Bulletins
from mailhold.approvals.chat.cards import Cards
from mailhold.approvals.chat.channel import Busy, Chat, Disconnected, Host, Post
from mailhold.approvals.chat.ledger import Ledger, Topic
from mailhold.approvals.chat.outbox import Outbox
from mailhold.approvals.chat.pace import Pace, Pacer
from mailhold.approvals.chat.scope import Scope
from mailhold.errors import MailholdError, Moved
from mailhold.message.model import File
from mailhold.reviewer import Reviewer
from mailhold.spans import Text

log = structlog.get_logger()

# A job that has failed this often steps aside for the others, and is tried ever more rarely.
_PATIENCE = 3
# How long a stop waits for a request under way, which would otherwise be made again.
_GRACE_SECONDS = 2
_MOST_REPLIES = 20

_Work = Callable[[], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class _Trouble:
    problem: str
    failures: int
    resume_at: float


class Board:
    def __init__(
        self, reviewer: Reviewer, scope: Scope, chat: Chat, ledger: Ledger, host: Host, pace: Pace
    ) -> None:
        self._reviewer = reviewer
        self._ledger = ledger
        self._host = host
        self._part = f"posting in {scope.place}"
        self._pace = pace
        self._pacer = Pacer(pace)
        self._chat = _Metered(chat, self._pacer, reviewer)
        self._backlog = Backlog(reviewer, scope, ledger)
        self._cards = Cards(reviewer, self._chat, ledger, self._backlog, host)
        self._outbox = Outbox(reviewer, scope, self._chat, ledger, host)
        self._bulletins = Bulletins(reviewer, scope, self._chat, ledger, self._backlog, pace.gather)
        self._replies: dict[int, tuple[Post, Topic | None]] = {}
        self._reply_numbers = itertools.count(1)
        self._troubles: dict[str, _Trouble] = {}
        self._failures_in_a_row = 0
        self._wake = asyncio.Event()
        self._is_open = asyncio.Event()
        self.limits = chat.limits

    def reply(self, post: Post, topic: Topic | None = None) -> None:
        """Answer a person, ahead of all else. A restart forgets this, and they ask again."""
        is_queued = (post, topic) in self._replies.values()
        if not is_queued and len(self._replies) < _MOST_REPLIES:
            self._replies[next(self._reply_numbers)] = post, topic
            self._wake.set()

    async def unfold_next(self, message: str) -> bool:
        await self._is_open.wait()
        self._wake.set()
        return self._bulletins.unfold_next(message)

    async def settled(self) -> None:
        """Wait until the ledger has whatever buttons are on show."""
        async with self._cards.drawing:
            pass

    async def run(self) -> NoReturn:
        with self._reviewer.changes() as self._wake:
            await self._backlog.open()
            await self._bulletins.open()
            await self._outbox.open()
            while True:
                # First the wait and then the choice, so that what is sent is the latest.
                await self._pacer.ready()
                await self._backlog.catch_up()
                self._is_open.set()
                await self._bulletins.look_for_failures()
                await self._outbox.catch_up()
                now = time.monotonic()
                job = self._next_job(now)
                await self._show_troubles()
                if job:
                    await _unhurried(self._attempt(*job))
                    self._bulletins.store_changed()
                else:
                    await self._backlog.save_cursor()
                    await self._rest(now)

    def _jobs(self, now: float) -> Iterator[tuple[str, _Work]]:
        backlog, cards, bulletins = self._backlog, self._cards, self._bulletins
        for number in self._replies:
            yield f"reply {number}", partial(self._post_reply, number)
        for draft_id in reversed(backlog.redraws):
            yield f"the update of draft {draft_id}", partial(cards.redraw, draft_id)
        for draft_id in backlog.announcements:
            yield f"the news of draft {draft_id}", partial(cards.announce, draft_id)
        if bulletins.expiry_due() <= now:
            yield "the notice of expiry", bulletins.report_expiry
        if bulletins.failed_mail:
            yield "the notice of the agent's failures", bulletins.report_failures
        if self._outbox.next and not cards.unfinished:
            yield f"the notice {self._outbox.next.key}", self._post_notice
        for draft_id in ([cards.unfinished] if cards.unfinished else []) + backlog.due_cards():
            yield f"the card of draft {draft_id}", partial(cards.post_next_piece, draft_id)
        if bulletins.reminder_due() <= now:
            yield "the reminder", bulletins.remind
        for thread in bulletins.stale_folds():
            yield f"the notice of thread {thread}", partial(bulletins.update_fold, thread)
        for draft_id in backlog.touch_ups:
            yield f"the update of draft {draft_id}", partial(cards.redraw, draft_id)

    def _next_job(self, now: float) -> tuple[str, _Work] | None:
        if self._troubles:
            owed = {name for name, _ in self._jobs(now)}
            self._troubles = {name: it for name, it in self._troubles.items() if name in owed}
        aside = {name for name, trouble in self._troubles.items() if trouble.resume_at > now}
        return next((job for job in self._jobs(now) if job[0] not in aside), None)

    async def _attempt(self, name: str, work: _Work) -> None:
        try:
            await work()
        except (Disconnected, Moved):
            raise
        except Busy as error:
            self._pacer.hold(error.seconds)
            before = self._troubles.pop(name, None)
            self._troubles[name] = _Trouble(str(error), before.failures if before else 0, 0)
        except MailholdError as error:
            self._failed(name, str(error))
        except Exception:
            log.exception("posting to the chat failed unexpectedly", job=name)
            self._failed(name, "mailhold met an error of its own. The log has the details.")
        else:
            self._troubles.pop(name, None)
            self._failures_in_a_row = 0
        await self._show_troubles()

    def _failed(self, name: str, problem: str) -> None:
        before = self._troubles.pop(name, None)
        failures = before.failures + 1 if before else 1
        aside = self._pace.backoff(failures, 60) if failures >= _PATIENCE else 0
        problem = f"Could not post {name} yet. {problem}"
        self._troubles[name] = _Trouble(problem, failures, time.monotonic() + aside)
        self._failures_in_a_row += 1
        self._pacer.hold(self._pace.backoff(self._failures_in_a_row, 8))

    async def _show_troubles(self) -> None:
        latest = next(reversed(self._troubles.values()), None)
        await self._host.trouble(self._part, latest.problem if latest else None)

    async def _rest(self, since: float) -> None:
        resumptions = (trouble.resume_at for trouble in self._troubles.values())
        due = [at for at in (*self._bulletins.due_times(), *resumptions) if at > since]
        seconds = min([*due, since + tasks.LONGEST_WAIT]) - time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                await self._wake.wait()
        except TimeoutError:
            return
        self._wake.clear()
        self._bulletins.store_changed()

    async def _post_notice(self) -> None:
        async with self._cards.drawing:
            await self._outbox.post_next_page()

    async def _post_reply(self, number: int) -> None:
        post, topic = self._replies[number]
        async with self._cards.drawing:
            message = await self._chat.post(post)
            if topic:
                await self._ledger.set_topic(message, topic)
        del self._replies[number]


class _Metered:
    """Counts each request against the pace, and makes none once the chat is another process's."""

    def __init__(self, chat: Chat, pacer: Pacer, reviewer: Reviewer) -> None:
        self._reviewer = reviewer
        self._chat = chat
        self._pacer = pacer
        self.limits = chat.limits

    async def post(self, post: Post, key: str | None = None) -> str:
        await self._spend()
        return await self._chat.post(post, key)

    async def edit(self, message: str, post: Post) -> None:
        await self._spend()
        await self._chat.edit(message, post)

    async def upload(self, file: File, caption: Text, key: str | None = None) -> None:
        await self._spend()
        await self._chat.upload(file, caption, key)

    async def _spend(self) -> None:
        await self._reviewer.require_duty()
        self._pacer.spend()


async def _unhurried(work: Awaitable[None]) -> None:
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        try:
            await asyncio.wait([task], timeout=_GRACE_SECONDS)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        raise
