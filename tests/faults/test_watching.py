"""What the campaign found on the way in."""

import asyncio
import errno
import io
import sys

import pytest

from mailhold.imap import session
from mailhold.inbound import watch
from tests.support.mails import mail
from tests.support.proxy import Proxy
from tests.support.waiting import eventually


@pytest.fixture
def network(office, dovecot, monkeypatch):
    monkeypatch.setattr("mailhold.tasks.backoff", lambda *_: 0.01)
    with Proxy(dovecot.imap_port) as proxy:
        office.configure(account={"imap": {"port": proxy.port, "security": "none"}})
        yield proxy


async def is_handed(mailbox, handed):
    await asyncio.to_thread(mailbox.deliver, mail())
    return await eventually(lambda: handed, timeout=15)


async def test_a_log_on_a_full_disk_stops_nothing(office, monkeypatch):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", Full())
        assert (await office.hold()).state == "held"


async def test_a_watcher_that_fails_at_reporting_a_failure_starts_again(
    office, mailbox, network, monkeypatch
):
    async def fail(*_):
        failures.append(1)
        raise OSError(errno.ENOSPC, "No space left on device")

    failures, handed = [], []
    monkeypatch.setattr(watch.Watcher, "_report_down", fail)
    async with office.connected(handed.append):
        network.refusing = True
        network.cut()
        await eventually(lambda: failures)
        network.refusing = False
        assert await is_handed(mailbox, handed)


async def test_a_dead_idle_is_given_up_sooner_than_a_slow_command(office, network, monkeypatch):
    monkeypatch.setattr(session, "IDLE_ANSWER_SECONDS", 0.1)
    async with watch.imap.connect(office.settings.account().imap, timeout=600) as connection:
        await connection.examine("INBOX")
        network.stall()
        with pytest.raises(watch.imap.Silence):
            await asyncio.wait_for(connection.wait_for_mail(600), 10)


async def test_a_server_that_was_only_slow_is_given_longer(office, mailbox, network, monkeypatch):
    monkeypatch.setattr(watch, "PATIENCE", 0.02)
    monkeypatch.setattr(watch.Watcher, "_report_down", lambda *_: asyncio.sleep(0))
    network.delay, handed = 0.06, []
    async with office.connected(handed.append):
        assert await is_handed(mailbox, handed)
    assert network.connections > 1
