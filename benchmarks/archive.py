"""The archive's speed beside mbsync and notmuch, in one run. Linux only."""

import argparse
import asyncio
import contextlib
import statistics
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import contenders, mailgen
from benchmarks.figures import megabytes_in, peak_megabytes, show, timed
from benchmarks.notmuch import Peer
from mailhold import Archive, imap
from mailhold.inbound.fetch import Fetcher
from mailhold.inbound.sync import Sync
from tests.support.dovecot import Dovecot, Mailbox
from tests.support.mails import mail
from tests.support.postgres import Postgres
from tests.support.rig import COMMAND, Home, account_entry
from tests.support.smtp import SmtpSink
from tests.support.waiting import eventually, until

WORDS = mailgen.vocabulary()
# Both programs read these alike.
QUERIES = {
    "commonest word": WORDS[0],
    "common word": "invoice",
    "middling word": WORDS[1500],
    "rare word": WORDS[40_000],
    "two words": "invoice deadline",
    "phrase": '"the invoice"',
    "prefix": "invo*",
    "subject": "subject:invoice",
}


def fill(dovecot, count, days=365):
    mailbox, size = Mailbox(dovecot), 0
    today = datetime.now(UTC).date()
    for each in mailgen.generate(count, end=today, days=days, owner=mailbox.address):
        dovecot.seed(mailbox.address, [each.raw], each.folder)
        size += len(each.raw)
    print(f"{count:,} mails, {size / 2**20:,.0f} MB", flush=True)
    # The server builds its own index now, and not on the first contender's time.
    with mailbox.client() as client:
        for folder in ("INBOX", "Sent"):
            exists = int(client.select(folder, readonly=True)[1][0])
            for first in range(1, exists + 1, 500):
                client.uid("FETCH", f"{first}:{first + 499}", "(INTERNALDATE BODY.PEEK[])")
    return mailbox, size / 2**20


def megabytes_stored(home):
    if home.store.path:
        return megabytes_in(home.path)
    return home.tamper("SELECT pg_database_size(current_database())")[0][0] / 2**20


@contextlib.contextmanager
def store_url(on_postgres):
    if on_postgres:
        with Postgres(durable=True) as server:
            yield server.url(server.new_database())
    else:
        yield None


def first_sync(home, count, raw_megabytes, peer):
    print("First sync, until all is searchable")
    began = time.perf_counter()
    process = subprocess.Popen([*COMMAND, "--home", home.path, "sync", "--all"])
    peak = peak_megabytes(process)
    ours, disk = time.perf_counter() - began, megabytes_stored(home)
    assert home.tamper("SELECT count(*) FROM messages") == [(count,)]
    print(f"  mailhold {ours:.1f} s, at most {peak:.0f} MB in all processes")
    print(f"  its store: {disk:,.0f} MB, {disk / raw_megabytes:.0%} of the raw mail", flush=True)
    if peer:
        (theirs,) = timed(peer.sync, 1)
        assert peer.count() == count
        print(f"  mbsync and notmuch {theirs:.1f} s, {theirs / ours:.1f} times as long")
        print(f"  notmuch's index: {megabytes_in(peer.index):,.0f} MB")


async def nothing_new(home, peer):
    print("A pass with nothing new")
    settings, account, seconds = home.settings, home.settings.account(), []
    fetcher = Fetcher(settings.limits.max_incoming_bytes)
    async with imap.connect(account.imap) as session:
        sync = await Sync.start(session, account, settings, home.store, fetcher)
        for _ in range(8):
            began = time.perf_counter()
            await sync.everything()
            seconds.append(time.perf_counter() - began)
    show("mailhold, inside the service", seconds)
    if peer:
        show("mbsync and notmuch", timed(peer.sync, 7))


async def searching(home, peer):
    print("The newest 20 hits")
    archive = Archive(home.path)
    for name, query in QUERIES.items():
        seconds = []
        for _ in range(15):
            began = time.perf_counter()
            assert await archive.search(query, limit=20)
            seconds.append(time.perf_counter() - began)
        line = f"  {name:<16} mailhold {statistics.median(seconds) * 1000:5.1f} ms"
        if peer:
            theirs = statistics.median(timed(lambda query=query: peer.search(query), 15))
            line += f"   notmuch {theirs * 1000:5.1f} ms"
        print(line)
    show("`mailhold search`, whole process", timed(lambda: home.cli("search", "invoice"), 7))


async def during_backfill(dovecot, smtp, mailbox, url):
    """The backfill is let run at full speed, which is the worst case."""
    print("New mail and approvals during a backfill")
    unlimited = {"backfill_bytes_per_second": "1000 MB"}
    store = {"store": {"url": url}} if url else {}
    with contenders.mailhold(
        dovecot, smtp, dovecot.imaps_port, mailbox=mailbox, archive=unlimited, **store
    ) as ours:

        def is_filling():
            return bool(ours.home.tamper("SELECT 1 FROM folders WHERE whole_to < left_to"))

        busy = []
        while len(busy) < 20 and is_filling():
            sample = await _arrive_and_approve(ours, smtp)
            busy += [sample] * is_filling()
        until(lambda: time.sleep(1) or not is_filling(), timeout=3600)
        idle = [await _arrive_and_approve(ours, smtp) for _ in range(15)]
    for label, samples in (("idle", idle), ("during the backfill", busy)):
        show(f"arrival, {label}", [arrival for arrival, _ in samples])
        show(f"approval, {label}", [approval for _, approval in samples])


async def _arrive_and_approve(ours, smtp):
    key = f"<{time.time()}@customer.test>"
    ours.mailbox.deliver(mail("Hello", message_id=key))
    delivered = time.time()
    arrival = await eventually(lambda: ours.handled().get(key)) - delivered
    draft = await ours.home.hold(key)
    await asyncio.sleep(0.537)
    count, began = len(smtp.received), time.monotonic()
    await ours.home.approve(draft)
    await eventually(lambda: len(smtp.received) > count)
    await asyncio.sleep(0.6)
    return arrival, smtp.received[-1].time - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20_000, help="mails in the mailbox")
    parser.add_argument("--alone", action="store_true", help="no peer, and no backfill test")
    parser.add_argument("--postgresql", action="store_true", help="store in a private PostgreSQL")
    options = parser.parse_args()
    with Dovecot() as dovecot, SmtpSink() as smtp, tempfile.TemporaryDirectory() as folder:
        mailbox, raw_megabytes = fill(dovecot, options.count)
        peer = None if options.alone else Peer(dovecot, mailbox.address, Path(folder))
        account = account_entry(mailbox.address, dovecot.imap_port, smtp)
        account["imap"]["security"] = "none"
        with (
            store_url(options.postgresql) as url,
            contextlib.closing(Home(Path(folder, "home"), account, url)) as home,
        ):
            first_sync(home, options.count, raw_megabytes, peer)
            asyncio.run(nothing_new(home, peer))
            asyncio.run(searching(home, peer))
        if not options.alone:
            with store_url(options.postgresql) as url:
                asyncio.run(during_backfill(dovecot, smtp, mailbox, url))


if __name__ == "__main__":
    main()
