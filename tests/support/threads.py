"""Writes whole threads into a home, and reads back what is open."""

import itertools
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import format_datetime

from mailhold import clock
from mailhold.followups import loops
from tests.support.mails import mail

ME, ALIAS, OTHER_ACCOUNT = "support@example.test", "help@example.test", "ann@home.test"
PAT, COLLEAGUE, KIM = "pat@customer.test", "lee@customer.test", "kim@elsewhere.test"
BY = "terminal:owner"
_numbers = itertools.count()


@dataclass(frozen=True)
class Written:
    id: str
    raw: bytes
    at: datetime
    in_sent: bool
    account: str | None

    def store(self, home):
        return home.receive(
            self.raw, in_sent=self.in_sent, account=self.account, received_at=self.at
        )


class Thread:
    """Each mail answers the one before, and is `hours` old. With no home, nothing is stored."""

    def __init__(self, home=None, subject="Offer"):
        self.home, self.subject, self.mails, self.refs = home, subject, [], []

    def theirs(self, body="Can you confirm?", hours=100, *, sender=PAT, to=ME, **more):
        return self._add(body, hours, sender, to, **{"in_sent": False, **more})

    def ours(self, body="Yes, confirmed.", hours=90, *, sender=ME, to=PAT, **more):
        return self._add(body, hours, sender, to, **{"in_sent": True, **more})

    def _add(self, body, hours, sender, to, *, in_sent, account=None, subject=None, headers=None):
        at = clock.now().replace(microsecond=0) - timedelta(hours=hours)
        key, usual = f"<{next(_numbers)}@threads.test>", {"Date": format_datetime(at)}
        if self.mails:
            usual["In-Reply-To"] = self.mails[-1].id
        subject = subject or (f"Re: {self.subject}" if self.mails else self.subject)
        fields = {"sender": sender, "to": to, "subject": subject, "message_id": key}
        raw = mail(body, **fields, headers=usual | (headers or {}))
        self.mails.append(Written(key, raw, at, in_sent, account))
        if self.home:
            self.refs.append(self.mails[-1].store(self.home))
        return self


def with_alias_and_second_account(home):
    accounts = home.config["platforms"]["email"]["accounts"]
    accounts.append({**accounts[0], "name": "home", "address": OTHER_ACCOUNT})
    home.configure(account={"aliases": [ALIAS]})
    return home


async def open_loops(home, **only):
    return await home.reviewer.loops.read(loops.open_loops, **only)


async def kinds(home):
    return [loop.kind.value for loop in await open_loops(home)]


async def suggested(home):
    return await home.reviewer.loops.read(loops.suggestions)


async def states(home):
    return [loop.state for loop in await home.reviewer.loops.read(loops.history)]
