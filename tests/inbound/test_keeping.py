"""Exclusions and retention."""

import subprocess
from datetime import UTC, datetime

import pytest

from mailhold.inbound import keeping
from mailhold.store import drafts
from tests.support.archive import found
from tests.support.mails import mail
from tests.support.syncing import aged, days_ago


def is_on_disk(home, word):
    """On PostgreSQL only rows count. What its files keep is for its administrator to clear."""
    if home.store.path is None:
        rows = "SELECT search::text FROM search UNION ALL SELECT messages::text FROM messages"
        return any(word in row for (row,) in home.tamper(rows))
    # Through another process: closing the file in this one would drop SQLite's locks on it.
    files = home.path.glob("mailhold.db*")
    return subprocess.run(["grep", "-qa", word, *files], check=False).returncode == 0


async def test_excluded_mail_is_never_stored_and_is_fetched_once(archive, mailbox, seed):
    archive.home.configure(archive={"exclude": ["Doc@clinic.test", "@law.test"]})
    senders = ["doc@CLINIC.test", "Lee <lee@law.test>", "pat@customer.test, lee@law.test"]
    seed("INBOX", *(mail("zanzibar", sender=sender) for sender in senders))
    seed("INBOX", mail(subject="kept", sender="desk@clinic.test", to="lee@law.test"))
    await archive.sync(whole=True)
    mailbox.deliver(mail("zanzibar", sender="lee@law.test"))
    for _ in range(2):
        assert (await archive.sync(whole=True)).remaining == 0
    assert (archive.stored(), archive.handed()) == (["kept"], [])
    assert sorted(archive.downloads()) == [1, 2, 3, 4, 5]
    assert not is_on_disk(archive.home, "zanzibar")


async def test_an_excluded_domain_covers_those_below_it_and_no_lookalike(archive, seed):
    archive.home.configure(archive={"exclude": ["@law.test", "doc@clinic.test"]})
    kept = ["a@law.test.other.test", "a@outlaw.test", "doc@mail.clinic.test"]
    senders = [*kept, "a@mail.law.test", "a@eu.mail.LAW.test"]
    seed("INBOX", *(mail(subject=sender, sender=sender) for sender in senders))
    await archive.sync()
    assert archive.stored() == kept


async def test_the_owners_mail_to_an_excluded_address_is_not_stored(archive, mailbox, seed):
    archive.home.configure(archive={"exclude": ["@law.test"]})
    seed("Sent", mail(sender="unlisted-alias@example.test", headers={"Cc": "lee@law.test"}))
    seed("Archive", mail(sender=mailbox.address, to="lee@law.test"))
    seed("Sent", mail(sender=mailbox.address, subject="kept", to="pat@customer.test"))
    await archive.sync()
    assert archive.stored() == ["kept"]


async def test_an_exclusion_hides_no_proof_that_a_draft_left(archive, mailbox):
    home = archive.home
    home.configure(archive={"exclude": ["@customer.test"]})
    draft = await home.hold()
    home.tamper("UPDATE drafts SET state = 'unknown', route = 'smtp', released_at = 1e9")
    mailbox.append(home.store.read_now(drafts.raw, draft.id), "Sent")
    await archive.sync()
    assert (await home.reviewer.draft(draft.id)).state == "sent"


async def test_an_exclusion_removes_nothing_that_was_stored_before(archive, seed):
    seed("INBOX", mail(subject="before"))
    await archive.sync()
    archive.home.configure(archive={"exclude": ["@customer.test"]})
    seed("INBOX", mail(subject="after"))
    await archive.sync()
    assert archive.stored() == ["before"]


@pytest.mark.both_stores
async def test_text_stays_until_a_retention_period_takes_it_off_the_disk(archive, seed):
    home = archive.home
    seed("INBOX", aged("old", 4000, "zanzibar " * 3000), aged("young", 29, "kilimanjaro"))
    await archive.sync(whole=True)
    assert is_on_disk(home, "zanzibar") and archive.mail("old").message.text
    home.configure(archive={"retention_days": 30})
    await archive.sync()
    assert not is_on_disk(home, "anzibar") and is_on_disk(home, "kilimanjaro")
    assert "archive.retention_days" in archive.mail("old").message.problem
    assert [found(home, word) for word in ("zanzibar", "old")] == [[], ["old"]]


async def test_text_past_the_period_is_not_stored_in_the_first_place(home):
    home.configure(archive={"retention_days": 30})
    then = datetime.fromtimestamp(days_ago(31), UTC)
    home.receive(mail("zanzibar"), in_sent=True, received_at=then)
    assert home.tamper("SELECT subject FROM messages") and not is_on_disk(home, "zanzibar")


async def test_mail_that_still_awaits_the_agent_or_a_reviewer_keeps_its_text(archive, skip_ahead):
    home = archive.home
    home.configure(archive={"retention_days": 1})
    await home.hold(reply_to=home.receive(mail(subject="under review"), in_sent=True))
    home.receive(mail(subject="awaited"))
    home.receive(mail(subject="done with"), in_sent=True)
    skip_ahead(home, days=2)
    await keeping.sweep(home.settings, home.store)
    assert [s for s in archive.stored() if not archive.mail(s).message.text] == ["done with"]
