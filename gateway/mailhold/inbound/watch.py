"""Keeps one account connected and level, whatever happens to the others."""

import asyncio
import contextlib
import random
from typing import NoReturn

import structlog

from mailhold import imap, tasks
from mailhold.config import Account, Settings
from mailhold.errors import MailholdError, StoreError
from mailhold.inbound.fetch import Fetcher
from mailhold.inbound.sync import Sync
from mailhold.store import Store, health

log = structlog.get_logger()

# Routers and servers drop a connection that has been quiet for much longer.
LONGEST_IDLE = 300
LONGEST_RECONNECT = 20
# Providers lock an account that keeps presenting a wrong password.
LONGEST_LOGIN_RETRY = 600


class Watcher:
    def __init__(self, account: Account, settings: Settings, store: Store) -> None:
        self._account = account
        self._email = settings.email
        self._store = store
        self._fetcher = Fetcher(settings.limits.max_incoming_bytes)
        self._failures = 0
        self._last_error: str | None = None
        self.is_watching = False
        # Set once the first connection has either worked or failed.
        self.has_tried = asyncio.Event()

    async def run(self) -> NoReturn:
        if not self._account.allowed_senders:
            log.warning(
                "nobody is admitted: mail is stored but not handed to the agent. Set "
                'allowed_senders (EMAIL_ALLOWED_USERS) to addresses, or to "*" for anyone',
                account=self._account.name,
            )
        while True:
            longest = LONGEST_RECONNECT
            try:
                await self._watch()
            except MailholdError as error:
                if isinstance(error, imap.LoginRefused):
                    longest = LONGEST_LOGIN_RETRY
                await self._report_down(str(error))
            except Exception as error:
                log.exception("watching failed unexpectedly", account=self._account.name)
                await self._report_down(f"An error of mailhold's own ({type(error).__name__}).")
            self._failures += 1
            await asyncio.sleep(tasks.backoff(self._failures, longest) * random.uniform(0.5, 1))

    async def _watch(self) -> NoReturn:
        loop = asyncio.get_running_loop()
        async with imap.connect(self._account.imap) as session:
            sync = Sync(session, self._account, self._store, self._fetcher)
            await sync.start()
            await self._report_up(session)
            check_at, has_history = loop.time(), True
            while True:
                if loop.time() >= check_at:
                    await sync.inbox(reopen=True)
                    await sync.sent()
                    await self._report_up(session)
                    check_at, has_history = loop.time() + self._interval(session), True
                await sync.inbox()
                has_history = has_history and await sync.history()
                if not has_history:
                    await self._wait(session, max(0, check_at - loop.time()))
                    self._failures = 0

    def _idles(self, session: imap.Session) -> bool:
        return self._email.idle and session.can_idle

    def _interval(self, session: imap.Session) -> float:
        interval = self._email.poll_interval
        return min(interval, LONGEST_IDLE) if self._idles(session) else interval

    async def _wait(self, session: imap.Session, seconds: float) -> None:
        if self._idles(session):
            await session.wait_for_mail(seconds)
        else:
            await asyncio.sleep(seconds)

    async def _report_up(self, session: imap.Session) -> None:
        how = "IDLE" if self._idles(session) else f"polling every {self._email.poll_interval:g} s"
        await self._store.write(health.report, health.ACCOUNT, self._account.name, True, how)
        if not self.is_watching:
            log.info("watching", account=self._account.name, by=how)
        self.is_watching, self._last_error = True, None
        self.has_tried.set()

    async def _report_down(self, error: str) -> None:
        self.is_watching = False
        if error != self._last_error:
            log.warning("account is down, will reconnect", account=self._account.name, error=error)
        self._last_error = error
        with contextlib.suppress(StoreError):
            await self._store.write(health.report, health.ACCOUNT, self._account.name, False, error)
        self.has_tried.set()
