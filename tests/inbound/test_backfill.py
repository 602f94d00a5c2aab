"""The history: its order, its rate, and what may interrupt it."""

import asyncio
import subprocess
from types import SimpleNamespace

import pytest

from mailhold.inbound import backfill, ingest, parsers, sync
from mailhold.inbound.fetch import BatchSize
from tests.support.mails import mail
from tests.support.syncing import aged
from tests.support.waiting import eventually

OLD = [f"old {n:02}" for n in range(12)]


@pytest.fixture
def history(seed, monkeypatch):
    """Twelve old mails in Archive, fetched two at a time."""
    for name in ("GENTLE", "FULL_SPEED"):
        monkeypatch.setattr(ingest, name, BatchSize(mails=2, bytes=2**20))
    monkeypatch.setattr(backfill, "_SLICE", 2)
    monkeypatch.setattr("mailhold.store.database.QUIET_SECONDS", 0)
    seed("Archive", *(aged(subject, 400 - n) for n, subject in enumerate(OLD)))


@pytest.fixture
def pauses(monkeypatch):
    """Each pause for the rate limit is noted in `asked`, and lasts until `go_on` is set."""
    pauses = SimpleNamespace(asked=[], go_on=asyncio.Event())

    async def sleep(seconds):
        pauses.asked.append(seconds)
        await pauses.go_on.wait()

    monkeypatch.setattr(ingest, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    return pauses


def is_done(archive):
    return lambda: not archive.home.tamper("SELECT name FROM folders WHERE whole_to < left_to")


async def test_90_days_come_first_and_only_the_rest_is_slowed(archive, seed, history, pauses):
    seed("Sent", aged("92 days", 92), aged("88 days", 88))
    archive.home.configure(archive={"backfill_bytes_per_second": 100})
    async with archive.home.connected():
        await eventually(lambda: pauses.asked and "92 days" in archive.stored())
        assert archive.stored() == ["88 days", "92 days"]
        assert pauses.asked == [pytest.approx(len(aged("92 days", 92)) / 100)]
        pauses.go_on.set()
        await eventually(is_done(archive))
    assert archive.downloads() == [2, 1, 11, 12, 9, 10, 7, 8, 5, 6, 3, 4, 1, 2]
    assert (len(archive.stored()), archive.handed()) == (14, [])


async def test_new_mail_goes_ahead_of_a_stalled_backfill(archive, mailbox, history):
    stall = archive.imap.answer("UID FETCH 11:12 .*BODY")
    async with archive.home.connected():
        await eventually(lambda: stall.used)
        mailbox.deliver(mail(subject="new"))
        await eventually(archive.handed)
    assert archive.stored() == ["new"]


async def test_a_flood_in_another_folder_goes_ahead_too(
    archive, seed, history, pauses, monkeypatch
):
    monkeypatch.setattr(sync, "MOST_BESIDE_THE_INBOX", 0)
    archive.home.configure(email={"poll_interval": 0.1})
    async with archive.home.connected():
        await eventually(lambda: pauses.asked)
        seed("Archive", mail(subject="new"))
        await eventually(lambda: archive.home.tamper("SELECT 1 FROM folders WHERE left_to = 13"))
        pauses.go_on.set()
        await eventually(lambda: len(archive.stored()) == 13)
    assert (archive.downloads()[:3], archive.handed()) == ([11, 12, 13], ["new"])


@pytest.mark.parametrize("how", ["cut", "restart", "sync --all"])
async def test_an_interrupted_backfill_repeats_nothing(archive, history, pauses, monkeypatch, how):
    monkeypatch.setattr("mailhold.inbound.watch.LONGEST_LOGIN_RETRY", 0.01)
    monkeypatch.setattr("mailhold.inbound.watch.LONGEST_RECONNECT", 0.01)
    async with archive.home.connected():
        await eventually(lambda: len(archive.stored()) == 2)
        if how == "cut":
            archive.imap.cut()
        if how == "sync --all":
            assert (await archive.sync(whole=True)).tally.new == 10
        if how != "restart":
            pauses.go_on.set()
            await eventually(is_done(archive))
            await eventually(lambda: archive.imap.open == 1)
    pauses.go_on.set()
    async with archive.home.connected():
        await eventually(is_done(archive))
    assert (archive.stored(), sorted(archive.downloads())) == (OLD, list(range(1, 13)))


async def test_an_oversize_mail_is_stored_as_its_header_and_never_downloaded(archive, seed):
    archive.home.configure(limits={"max_incoming_bytes": 2000})
    large = aged("large", 1, "word\n" * 1000)
    for folder in ("INBOX", "Archive"):
        seed(folder, large)
    await archive.sync()
    message = archive.mail("large").message
    assert message.text == "" and "limits.max_incoming_bytes is 2,000" in message.problem
    assert not any("BODY.PEEK[]" in command for command in archive.imap.commands)


@pytest.mark.parametrize("one_dies", [False, True])
async def test_parser_processes_end_and_lose_nothing(archive, history, monkeypatch, one_dies):
    started, start = [], subprocess.Popen

    def noted(*arguments, **options):
        started.append(start(*arguments, **options))
        if one_dies and len(started) == 1:
            started[0].kill()
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", noted)
    monkeypatch.setattr(parsers, "WORTH_A_PROCESS", 2)
    await archive.sync(whole=True)
    assert started and all(process.returncode is not None for process in started)
    assert [archive.places(subject) for subject in OLD] == [[("Archive", n)] for n in range(1, 13)]
