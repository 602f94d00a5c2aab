"""Starts and stops the way in: a watcher for each account, and the agent's feed."""

import asyncio
from functools import partial
from typing import Protocol

import structlog

from mailhold import tasks
from mailhold.config import Access, Settings
from mailhold.inbound import keeping
from mailhold.inbound.feed import Feed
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
        self._watchers: list[Watcher] = []
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def is_ready(self) -> bool:
        return bool(self._tasks) and all(watcher.is_watching for watcher in self._watchers)

    def has_caught_up(self) -> bool:
        """Whether the mail that came while we were away is stored."""
        return self.is_ready and all(watcher.has_synced for watcher in self._watchers)

    def set_consumer(self, name: str, consume: Consumer) -> None:
        is_first = self._consumer is None
        # Before anything is fetched, or the first mails would be owed to nobody.
        self._store.write_now(_register, name, consume.feedback_for(name))
        self._consumer = (name, consume)
        if is_first and self._tasks:
            self._start_feed()

    async def start(self) -> None:
        if not self._tasks:
            settings = self._settings
            for account in settings.accounts:
                if account.mailbox:
                    self._watchers.append(Watcher(account, settings, self._store))
                else:
                    log.warning("no imap.host, so no mail is read", account=account.name)
            watching = (tasks.supervise("watcher", watcher.run) for watcher in self._watchers)
            self._tasks = [*map(asyncio.create_task, watching)]
            for account in settings.accounts:
                if account.access is Access.ORGANIZE:
                    tidying = partial(upkeep.run, account, self._store)
                    self._tasks.append(asyncio.create_task(tasks.supervise("organize", tidying)))
            sweeping = partial(keeping.sweep_forever, settings, self._store)
            self._tasks.append(asyncio.create_task(tasks.supervise("retention", sweeping)))
            self._start_feed()

    async def first_contact(self) -> bool:
        for watcher in self._watchers:
            await watcher.has_tried.wait()
        return self.is_ready

    async def stop(self) -> None:
        running, self._tasks, self._watchers = self._tasks, [], []
        await tasks.cancel(running, patience=10)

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
