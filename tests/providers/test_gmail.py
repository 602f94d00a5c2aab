"""Gmail's labels and its daily download allowance."""

from dataclasses import replace

import pytest

from mailhold.config import PROVIDERS
from mailhold.inbound import ingest, sync
from mailhold.inbound.fetch import BatchSize
from tests.support.gmail import GmailImap
from tests.support.mails import mail
from tests.support.syncing import Archive, aged
from tests.support.waiting import eventually

ALL_MAIL = "Archive"
BODY = "word\n" * 1000


@pytest.fixture
def gmail(office, dovecot):
    with GmailImap(dovecot.imap_port) as imap:
        archive = Archive(office, imap)
        office.configure(account={"provider": "gmail"})
        yield archive


@pytest.fixture
def room_for_two(monkeypatch):
    monkeypatch.setitem(PROVIDERS, "gmail", replace(PROVIDERS["gmail"], history_bytes_a_day=15_000))
    for size in ("FULL_SPEED", "GENTLE"):
        monkeypatch.setattr(ingest, size, BatchSize(mails=1, bytes=2**20))


async def test_a_mail_with_several_labels_is_downloaded_and_handed_over_once(gmail, mailbox, seed):
    old, sent, new = aged("old", 200), aged("sent", 2), mail(subject="new")
    seed("INBOX", old)
    seed("Sent", sent)
    seed(ALL_MAIL, old, sent, aged("archived", 3))
    await gmail.sync(whole=True)
    for folder in ("INBOX", ALL_MAIL):
        mailbox.append(new, folder)
    await gmail.sync()
    assert (len(gmail.downloads()), gmail.handed()) == (4, ["new"])
    assert gmail.places("new") == [(ALL_MAIL, 4), ("INBOX", 2)]
    assert gmail.mail("sent").is_sent and not gmail.mail("sent").is_received

    mailbox.set_flags(2, ["\\Deleted"])
    await gmail.sync()
    assert gmail.places("new") == [(ALL_MAIL, 4)]
    mailbox.append(new)
    mailbox.reset_uidvalidity(ALL_MAIL)
    await gmail.sync(whole=True)
    assert (len(gmail.downloads()), gmail.handed(), len(gmail.places("new"))) == (4, ["new"], 2)


async def test_mail_to_oneself_arrives_though_sent_had_it_first(gmail, mailbox):
    await gmail.sync()
    note = mail(subject="note")
    for folder in ("Sent", "INBOX"):
        mailbox.append(note, folder)
        await gmail.sync()
    assert gmail.handed() == ["note"]


async def test_a_draft_that_has_only_the_label_is_left_out(gmail, seed):
    draft = mail(subject="unfinished", headers={"X-Labels": r'"\\Draft" Work'})
    seed(ALL_MAIL, draft, mail(subject="kept"))
    await gmail.sync()
    assert gmail.stored() == ["kept"]


async def test_history_waits_for_the_allowance_and_new_mail_does_not(
    gmail, mailbox, seed, room_for_two, skip_ahead, monkeypatch
):
    seed("INBOX", *(aged(f"old {n}", 200 - n, BODY) for n in range(4)))
    assert (await gmail.sync(whole=True)).waits_until
    assert gmail.stored() == ["old 2", "old 3"]

    gmail.home.store.close()
    del gmail.home.store
    # So much beside the inbox that it is left to the backfill.
    monkeypatch.setattr(sync, "MOST_BESIDE_THE_INBOX", 0)
    mailbox.append(mail(BODY, subject="new"))
    mailbox.append(mail(BODY, subject="filtered"), ALL_MAIL)
    skip_ahead(gmail.home, hours=23)
    assert (await gmail.sync(whole=True)).remaining == 2
    assert gmail.handed() == ["filtered", "new"]

    skip_ahead(gmail.home, hours=25)
    outcome = await gmail.sync(whole=True)
    assert (outcome.remaining, outcome.waits_until, len(gmail.downloads())) == (0, None, 6)


async def test_the_service_says_why_history_waits_and_goes_on_by_itself(
    gmail, seed, room_for_two, skip_ahead
):
    seed("INBOX", *(aged(f"old {n}", 20, BODY) for n in range(3)))
    home, commands = gmail.home, gmail.imap.commands
    home.configure(email={"poll_interval": 0.03})
    async with home.connected():
        await eventually(lambda: home.tamper("SELECT 1 FROM health WHERE detail LIKE '%allowance'"))
        commands.clear()
        await eventually(lambda: commands.count("IDLE") > 3)
        assert (gmail.imap.connections, len(gmail.stored())) == (2, 2)
        skip_ahead(home, hours=25)
        await eventually(lambda: len(gmail.stored()) == 3)


async def test_a_throttled_account_is_not_asked_for_each_mail_in_turn(gmail, seed):
    await gmail.sync()
    seed("INBOX", *(mail(subject=subject) for subject in "abc"))
    refusal = gmail.imap.answer(r"UID FETCH .*BODY", "TAG NO [OVERQUOTA] Bandwidth limits exceeded")
    assert "Bandwidth" in (await gmail.sync(fails=True)).error and refusal.used == 1
    refusal.remove()
    await gmail.sync()
    assert gmail.handed() == ["a", "b", "c"]
