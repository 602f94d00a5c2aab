"""What goes into the Sent and Drafts folders."""

import email

import pytest

from mailhold.outbound import sent
from tests.support.mails import mail
from tests.support.rig import OWNER
from tests.support.scripted_imap import ScriptedImap
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def _no_grace(monkeypatch):
    monkeypatch.setattr(sent, "COPY_GRACE_SECONDS", 0)


@pytest.fixture
def imap(office, dovecot):
    with ScriptedImap(dovecot.imap_port) as server:
        office.configure(account={"imap": {"port": server.port, "security": "none"}})
        yield server


async def copied(office, draft):
    async def check():
        now = await office.reviewer.draft(draft.id)
        return now.state == "sent" and now.copy_due_at is None

    await eventually(check)


def as_outlook_files_it(raw):
    renamed = raw.replace(b"Message-ID:", b"X-Microsoft-Original-Message-ID:", 1)
    return b"Message-ID: <rewritten@outlook.test>\r\n" + renamed


async def test_the_copy_keeps_the_bcc_that_the_wire_did_not(office, mailbox, smtp):
    async with office.courier():
        await copied(office, await office.approve(await office.hold(bcc=["log@example.test"])))
    [(copy, flags)] = mailbox.messages("Sent")
    assert (email.message_from_bytes(copy)["Bcc"], flags) == ("log@example.test", {"\\Seen"})
    assert copy.replace(b"Bcc: log@example.test\r\n", b"") == smtp.received[0].raw


@pytest.mark.parametrize("filed", [lambda raw: raw, as_outlook_files_it])
async def test_a_server_that_files_its_own_copy_gets_no_second(office, mailbox, smtp, filed):
    smtp.on_mail = lambda received: mailbox.append(filed(received.raw), "Sent")
    async with office.courier():
        await copied(office, await office.approve(await office.hold()))
    assert len(mailbox.messages("Sent")) == 1


async def test_a_mail_whose_id_was_rewritten_is_one_message_known_by_both(home, smtp):
    async with home.courier():
        draft = await home.reaches(await home.approve(await home.hold()), "sent")
    home.receive(as_outlook_files_it(smtp.received[0].raw), in_sent=True)
    answer = home.receive(mail(headers={"In-Reply-To": "<rewritten@outlook.test>"}))
    thread = await home.reviewer.thread(draft.thread_ref)
    assert [stored.ref for stored in thread] == [draft.sent_ref, answer]
    for name in (draft.message_id, "<rewritten@outlook.test>"):
        assert (await home.hold(name, reply_to=name)).parent_ref == draft.sent_ref


async def test_a_failed_copy_is_retried_after_a_restart_and_never_resent(
    office, mailbox, smtp, imap, skip_ahead
):
    refusal = imap.answer("APPEND", "TAG NO [OVERQUOTA] Mailbox is full")

    async def complaint():
        return (await office.reviewer.draft(draft.id)).copy_error

    async with office.courier():
        draft = await office.approve(await office.hold())
        assert "full" in await eventually(complaint)
    refusal.remove()
    skip_ahead(office, seconds=20)
    async with office.courier():
        await copied(office, draft)
    assert (len(smtp.received), len(mailbox.messages("Sent")), await complaint()) == (1, 1, None)


async def test_a_copy_whose_confirmation_was_lost_is_not_made_twice(office, mailbox):
    async with office.courier():
        draft = await office.approve(await office.hold())
        await copied(office, draft)
        office.tamper("UPDATE drafts SET copy_due_at = 1")
        await copied(office, draft)
    assert len(mailbox.messages("Sent")) == 1


async def test_a_missing_sent_folder_is_made(office, mailbox):
    office.configure(account={"folders": {"sent": "Ausgänge"}})
    async with office.courier():
        await copied(office, await office.approve(await office.hold()))
    assert len(mailbox.messages("Ausgänge")) == 1


async def test_the_watcher_finds_the_copy_of_an_unknown_mail_but_not_a_draft(office, mailbox, smtp):
    office.configure(email={"poll_interval": 0.1})
    smtp.drop("dot")
    async with office.connected(), office.courier():
        draft = await office.reaches(await office.approve(await office.hold()), "unknown")
        mailbox.append(smtp.received[0].raw, "Sent", flags=["\\Draft"])
        mailbox.append(mail(subject="later"), "Sent")
        await eventually(lambda: office.tamper("SELECT 1 FROM messages WHERE subject = 'later'"))
        assert (await office.reviewer.draft(draft.id)).state == "unknown"
        mailbox.append(smtp.received[0].raw, "Sent")
        await office.reaches(draft, "sent")


async def test_release_to_drafts_files_the_mail_and_never_touches_smtp(office, mailbox, smtp):
    office.configure(email={"release": "drafts"})
    async with office.courier():
        draft = await office.hold(bcc=["log@example.test"])
        assert mailbox.messages("Drafts") == []
        await office.reaches(await office.approve(draft), "filed")
    [(raw, flags)] = mailbox.messages("Drafts")
    message = email.message_from_bytes(raw)
    assert (message["Message-ID"], message["Bcc"]) == (draft.message_id, "log@example.test")
    assert flags == {"\\Draft", "\\Seen"}
    assert (smtp.connections, mailbox.messages("Sent")) == (0, [])


async def test_filing_that_breaks_off_is_unknown_and_a_person_can_say_it_was_filed(office, imap):
    office.configure(email={"release": "drafts"})
    imap.answer("APPEND", "* BYE Shutting down")
    async with office.courier():
        draft = await office.reaches(await office.approve(await office.hold()), "unknown")
    assert (await office.reviewer.resolve(draft.id, OWNER, was_sent=True)).state == "filed"


async def test_a_live_script_files_its_copy_before_it_disconnects(office, mailbox):
    office.go_live()
    adapter = office.adapter()
    await adapter.send("pat@customer.test", "Hello")
    await adapter.disconnect()
    assert len(mailbox.messages("Sent")) == 1
