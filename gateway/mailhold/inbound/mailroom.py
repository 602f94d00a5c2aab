"""Starts and stops the way in: a watcher for each account, and the agent's feed."""

import asyncio
from functools import partial
from typing import Protocol

import structlog

from mailhold import tasks
from mailhold.cluster.duty import Duty, Kind
from mailhold.config import Access, Account, Settings
from mailhold.inbound import keeping, open_files
from mailhold.inbound.feed import Feed
from mailhold.inbound.rounds import Rounds
from mailhold.inbound.turns import Turns
from mailhold.inbound.watch import Watcher
from mailhold.organize import upkeep
from mailhold.store import Store, Tx, events, feedback
from mailhold.store.events import Delivery

log = structlog.get_logger()


class Consumer(Protocol):
    async def __call__(self, delivery: Delivery) -> None: ...

    def feedback_for(self, name: str) -> list[str]:
        """The agents about whose drafts it is to be told, when it has that name on the feed."""


class Mailroom:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._consumer: tuple[str, Consumer] | None = None
        self._watchers: set[Watcher] = set()
        self._rounds, self._turns = Rounds(store), Turns()
        self._tasks: list[asyncio.Task[None]] = []
        self._is_started = False

    @property
    def is_ready(self) -> bool:
        return self._is_started and all(watcher.is_watching for watcher in self._watchers)

    def has_caught_up(self) -> bool:
        """Whether the mail that came while we were away is stored."""
        return self.is_ready and all(watcher.has_synced for watcher in self._watchers)

    def set_consumer(self, name: str, consume: Consumer) -> None:
        is_first = self._consumer is None
        # Before anything is fetched, or the first mails would be owed to nobody.
        self._store.write_now(_register, name, consume.feedback_for(name))
        self._consumer = (name, consume)
        if is_first and self._is_started:
            self._start_feed()

    def duties(self) -> list[Duty]:
        open_files.make_room(len(self._settings.accounts))
        sweeping = partial(keeping.sweep_forever, self._settings, self._store)
        duties = [Duty(Kind.CHORE, "retention", sweeping)]
        for account in self._settings.accounts:
            if account.mailbox:
                duties.append(Duty(Kind.ACCOUNT, account.name, partial(self._tend, account)))
            else:
                log.warning("no imap.host, so no mail is read", account=account.name)
        return duties

    async def start(self, *, with_duties: bool = True) -> None:
        """Without them it only feeds the agent, and the caller sees to the duties."""
        if not self._is_started:
            self._is_started = True
            for duty in self.duties() if with_duties else ():
                self._tasks.append(asyncio.create_task(tasks.supervise(duty.key, duty.work)))
            self._start_feed()
            await asyncio.sleep(0)

    async def first_contact(self) -> bool:
        for watcher in list(self._watchers):
            await watcher.has_tried.wait()
        return self.is_ready

    async def stop(self) -> None:
        running, self._tasks, self._is_started = self._tasks, [], False
        await tasks.cancel(running, patience=10)

    async def _tend(self, account: Account) -> None:
        watcher = Watcher(account, self._settings, self._store, self._rounds, self._turns)
        self._watchers.add(watcher)
        try:
            async with asyncio.TaskGroup() as group:
                if account.access is Access.ORGANIZE:
                    tidying = partial(upkeep.run, account, self._store)
                    group.create_task(tasks.supervise("organize", tidying))
                group.create_task(tasks.supervise("watcher", watcher.run))
        finally:
            self._watchers.discard(watcher)

    def _start_feed(self) -> None:
        if self._consumer is not None:
            name, concurrency = self._consumer[0], self._settings.handler.concurrency
            feed = Feed(self._store, name, self._consume, concurrency)
            self._tasks.append(asyncio.create_task(tasks.supervise("feed", feed.run)))

    async def _consume(self, delivery: Delivery) -> None:
        assert self._consumer is not None
        await self._consumer[1](delivery)


def _register(tx: Tx, name: str, feedback_for: list[str]) -> None:
    events.register(tx, name)
    feedback.listen(tx, name, feedback_for)
