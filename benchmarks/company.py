"""Many mailboxes on one Dovecot and one PostgreSQL, and the machines that serve them."""

import contextlib
import os
import tempfile
import time
import uuid
from dataclasses import astuple, dataclass
from pathlib import Path
from unittest import mock

from benchmarks.contenders import RECORDER, Contender
from benchmarks.figures import cpu_seconds
from mailhold.store import folders
from tests.support.dovecot import Dovecot
from tests.support.mails import mail
from tests.support.postgres import Postgres
from tests.support.rig import Home, account_entry
from tests.support.smtp import SmtpSink
from tests.support.waiting import until

BODY = "lorem ipsum dolor\n" * 110


@dataclass(frozen=True)
class Usage:
    statements: int
    reads: int
    writes: int
    cpu_seconds: float

    def __sub__(self, before):
        return Usage(*(a - b for a, b in zip(astuple(self), astuple(before), strict=True)))


class Meter:
    """What PostgreSQL itself has counted. BEGIN, SET and COMMIT are statements too."""

    def __init__(self, postgres):
        self._postgres = postgres
        postgres.administer("CREATE EXTENSION pg_stat_statements")

    def read(self):
        [counts] = self._postgres.administer(
            """SELECT sum(calls),
                sum(calls) FILTER (WHERE query LIKE 'BEGIN%READ ONLY'),
                sum(calls) FILTER (WHERE query LIKE 'SELECT pg_advisory_xact_lock%')
            FROM pg_stat_statements WHERE userid = 'mailhold'::regrole"""
        )
        pid, cpu = self._postgres.process.pid, 0
        for each in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
            with contextlib.suppress(OSError):
                cpu += cpu_seconds(each)
        return Usage(*(int(count or 0) for count in counts), cpu)

    def wait_for_no_writes(self):
        def is_quiet():
            before = self.read()
            time.sleep(2)
            return not (self.read() - before).writes

        until(is_quiet, timeout=300)

    def connections(self, database):
        query = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND usename = 'mailhold'"
        return self._postgres.administer(query, [database])[0][0]


@dataclass(frozen=True)
class Servers:
    dovecot: Dovecot
    smtp: SmtpSink
    postgres: Postgres
    meter: Meter


@contextlib.contextmanager
def servers(mailboxes):
    most = 2 * mailboxes + 100
    limits = f"default_client_limit = {4 * most}\nservice imap {{\n  process_limit = {most}\n}}"
    with (
        Dovecot(extra_config=limits) as dovecot,
        SmtpSink() as smtp,
        Postgres(durable=True, shared_preload_libraries="pg_stat_statements") as postgres,
    ):
        yield Servers(dovecot, smtp, postgres, Meter(postgres))


class Company:
    """Each mailbox has an inbox, Sent and Archive, with one older mail in each."""

    def __init__(self, servers, mailboxes):
        self.servers = servers
        self.database = servers.postgres.new_database()
        port = servers.dovecot.imaps_port
        self.accounts = [
            account_entry(f"box{n}@{self.database}.test", port, servers.smtp, f"box{n}")
            for n in range(mailboxes)
        ]
        for account in self.accounts:
            for folder in ("INBOX", "Sent", "Archive"):
                servers.dovecot.seed(account["address"], [mail(BODY, subject=folder)], folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.servers.postgres.administer(f"DROP DATABASE {self.database} WITH (FORCE)")

    @contextlib.contextmanager
    def machine(self):
        """A home with default settings, apart from having no undo window."""
        url = self.servers.postgres.url(self.database)
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.closing(Home(Path(folder), self.accounts[0], url)) as home,
        ):
            home.configure(email={"accounts": self.accounts})
            yield home

    def start(self, home, with_handler=True):
        source = RECORDER.read_text() + "\nreply = note\n" if with_handler else None
        with mock.patch.dict(os.environ, BENCHMARK_LOG=str(home.path / "handled")):
            process = home.start(source, ready=False)

        def is_ready():
            time.sleep(0.1)
            assert process.poll() is None, home.log()
            return home.readiness() == 200

        until(is_ready, timeout=300)
        return process

    def wait_for_history(self, home):
        def is_stored():
            time.sleep(1)
            names = [account["name"] for account in self.accounts]
            known = home.store.read_now(folders.of_accounts, names).values()
            return all(its and not any(f.has_backlog for f in its.values()) for its in known)

        until(is_stored, timeout=600)

    def deliver(self, number, among=None):
        """To another mailbox for each number. Returns the Message-ID."""
        account = self.accounts[number * 37 % (among or len(self.accounts))]
        key = f"<{uuid.uuid4().hex}@customer.test>"
        self.servers.dovecot.deliver(account["address"], mail(BODY, message_id=key))
        return key

    def handled(self, home):
        return Contender(None, 0, home.path / "handled").handled()
