"""History is never handed to the agent, and an arrival exactly once, wherever it is first seen."""

import pytest

from mailhold.approvals.card import status_of
from mailhold.inbound import sync
from mailhold.inbound.arrivals import MAY_BE_HISTORY
from mailhold.message.wire import with_date
from mailhold.store import drafts
from tests.inbound.test_admission import bounce_of
from tests.support.mails import mail
from tests.support.syncing import aged, days_ago


async def test_history_is_never_handed_over_however_it_is_moved(archive, mailbox, seed):
    seed("INBOX", aged("a", 0), aged("b", 400))
    seed("Archive", aged("c", 3))
    seed("Projects", aged("d", 3))
    seed("Sent", aged("e", 3))
    await archive.sync(whole=True)
    mailbox.move(1, "Sent", "INBOX")
    mailbox.move("1:*", "Archive", "INBOX")
    mailbox.move("1:2", "INBOX", "Archive")
    mailbox.move(1, "Projects", "Archive")
    await archive.sync()
    assert (archive.stored(), archive.handed(), archive.passed_over()) == (list("abcde"), [], {})


@pytest.mark.parametrize(
    ("days", "source", "target"),
    [(400, "Archive", "INBOX"), (3, "Archive", "INBOX"), (0.001, "INBOX", "Archive")],
)
async def test_history_moved_before_the_backfill_reached_it_is_only_listed(
    archive, mailbox, seed, days, source, target
):
    seed(source, aged("old", days))
    archive.imap.answer("UID SEARCH .*SINCE", "* BYE Going down")
    await archive.sync(fails=True)
    archive.imap.heal()
    mailbox.move(1, source, target)
    mailbox.deliver(mail(subject="new"))
    await archive.sync()
    assert (archive.handed(), archive.passed_over()) == (["new"], {"old": MAY_BE_HISTORY})


async def test_mail_collected_late_from_another_server_is_an_arrival(archive, seed):
    seed("Archive", aged("left to the backfill", 400))
    await archive.sync()
    seed("INBOX", aged("collected", 2))
    await archive.sync()
    assert archive.handed() == ["collected"]


@pytest.mark.parametrize("most_at_once", [200, 1])
async def test_mail_filed_before_we_look_arrives_once(archive, mailbox, monkeypatch, most_at_once):
    monkeypatch.setattr(sync, "MOST_BESIDE_THE_INBOX", most_at_once)
    await archive.sync()
    mailbox.deliver(mail(subject="by the owner"))
    mailbox.move(1, "INBOX", "Archive")
    mailbox.append(mail(subject="by a rule"), "Archive")
    for folder in ("INBOX", "Archive"):
        mailbox.append(
            b"Message-ID: <1@x.test>\r\nFrom: a@x.test\r\nSubject: both\r\n\r\nx", folder
        )
    await archive.sync()
    mailbox.move("1:*", "Archive", "INBOX")
    await archive.sync()
    assert archive.handed() == ["both", "by a rule", "by the owner"]


async def test_mail_in_a_new_quarantine_is_not_handed_over_from_all_mail(archive, mailbox):
    await archive.sync()
    suspect = mail(subject="suspect")
    for folder in ("Agent-Quarantine", "Archive"):
        mailbox.append(suspect, folder)
    await archive.sync()
    assert archive.handed() == [] and "quarantine" in archive.passed_over()["suspect"]


async def test_an_import_hides_no_arrival_and_makes_none(archive, mailbox):
    await archive.sync()
    inbox, filed, old = mail(subject="inbox"), mail(subject="filed"), aged("old", 30)
    for raw in (inbox, filed, old):
        archive.load(raw)
    await archive.sync()
    assert archive.handed() == []
    mailbox.deliver(inbox)
    mailbox.append(filed, "Archive")
    mailbox.append(old, received_at=days_ago(30))
    assert (await archive.sync()).tally.new == 0
    mailbox.move(1, "INBOX", "Archive")
    await archive.sync()
    assert archive.handed() == ["filed", "inbox"]


async def test_sent_mail_in_all_mail_arrives_only_if_it_reaches_the_inbox(archive, mailbox):
    archive.home.configure(account={"admit": [{"from": mailbox.address}]})
    await archive.sync()
    form = mail(subject="contact form", sender=mailbox.address)
    for folder in ("Sent", "Archive"):
        mailbox.append(form, folder)
    await archive.sync()
    assert archive.handed() == [] and not archive.mail("contact form").is_received
    mailbox.deliver(form)
    await archive.sync()
    assert archive.handed() == ["contact form"]


@pytest.fixture
async def sent(archive):
    """A draft that has left, and the copy that Microsoft would keep of it, under a new id."""
    home = archive.home
    home.configure(account={"save_sent": False})
    await archive.sync()
    async with home.courier():
        draft = await home.reaches(await home.approve(await home.hold()), "sent")
    raw = with_date(home.store.read_now(drafts.raw, draft.id), draft.released_at)
    renamed = b"Message-ID: <new@x.test>\r\nX-Microsoft-Original-Message-ID:"
    return draft, raw.replace(b"Message-ID:", renamed, 1)


async def test_a_renamed_copy_is_our_mail_in_sent_and_in_the_archive(archive, mailbox, sent):
    draft, copy = sent
    for folder in ("Sent", "Archive"):
        mailbox.append(copy, folder)
    mailbox.deliver(mail(subject="answer", headers={"In-Reply-To": "<new@x.test>"}))
    await archive.sync()
    assert archive.places("Hello") == [("Archive", 1), ("Sent", 1)]
    assert archive.mail("Hello").ref == draft.sent_ref and archive.passed_over() == {}
    assert archive.mail("answer").thread_ref == archive.mail("Hello").thread_ref


async def test_another_mail_with_our_message_id_is_not_merged(archive, mailbox, sent):
    mailbox.append(mail(subject="Hello", message_id=sent[0].message_id), "Archive")
    await archive.sync()
    assert archive.stored() == ["Hello", "Hello"]


@pytest.mark.parametrize("case", ["our id", "new id, copy first", "new id, bounce first"])
async def test_a_bounce_finds_its_draft(archive, mailbox, sent, case):
    draft, copy = sent
    mailbox.append(copy, "Sent")
    if "copy first" in case:
        await archive.sync()
    mailbox.deliver(bounce_of(draft.message_id if case == "our id" else "<new@x.test>"))
    await archive.sync()
    now = await archive.home.reviewer.draft(draft.id)
    assert (now.bounce_ref, archive.handed()) == (archive.mail("Undelivered").ref, [])


@pytest.mark.parametrize("state", ["filed", "unknown"])
async def test_a_bounce_is_on_the_card_of_a_draft_that_we_did_not_see_leave(home, state):
    draft = await home.hold()
    home.tamper("UPDATE drafts SET state = ?, released_at = created_at", state)
    home.receive(bounce_of(draft.message_id))
    assert "It bounced: Undelivered." in status_of(await home.reviewer.case(draft.id))


async def test_a_draft_that_never_left_cannot_bounce(home):
    draft = await home.hold()
    home.receive(bounce_of(draft.message_id))
    assert (await home.reviewer.draft(draft.id)).bounce_ref is None
