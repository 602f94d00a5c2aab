"""Attachments are fetched from the server when somebody asks."""

import base64

import pytest

from mailhold.errors import NotFound, Refused
from mailhold.inbound.attachments import fetch_attachment
from tests.support.mails import mail

CONTENT = bytes(range(256)) * 4


def with_file(content, subject):
    body = (
        "--b\n\nSee the file.\n--b\nContent-Type: application/pdf\n"
        "Content-Disposition: attachment; filename=quote.pdf\nContent-Transfer-Encoding: base64\n\n"
        f"{base64.encodebytes(content).decode()}--b--"
    )
    headers = {"Content-Type": "multipart/mixed; boundary=b"}
    return mail(body, subject=subject, message_id="<1@x.test>", headers=headers)


@pytest.fixture
async def fetch(archive, seed):
    seed("INBOX", with_file(CONTENT, "wanted"), with_file(b"another's file", "namesake"))
    await archive.sync()
    archive.imap.commands.clear()
    home = archive.home
    return lambda n=0: fetch_attachment(home.settings, home.store, archive.mail("wanted").ref, n)


async def test_the_file_comes_whole_and_the_mail_stays_unread(fetch, mailbox):
    file = await fetch()
    assert (file.name, file.content, file.media_type) == ("quote.pdf", CONTENT, "application/pdf")
    assert [flags for _, flags in mailbox.messages()] == [set(), set()]


async def test_a_file_past_the_limit_or_the_list_is_refused_at_once(fetch, archive):
    for index in (-1, 1):
        with pytest.raises(NotFound):
            await fetch(index)
    archive.home.configure(limits={"max_attachment_bytes": len(CONTENT) - 1})
    with pytest.raises(Refused, match=r"limits\.max_attachment_bytes"):
        await fetch()
    assert archive.imap.commands == []


async def test_moved_mail_is_found_but_not_in_the_trash(fetch, mailbox):
    mailbox.move(1, "INBOX", "Projects/2026")
    assert (await fetch()).content == CONTENT
    mailbox.move(1, "Projects/2026", "Trash/2026")
    with pytest.raises(NotFound, match="not on the server"):
        await fetch()


async def test_a_uid_that_is_now_another_mails_gives_no_wrong_file(fetch, mailbox):
    mailbox.move(1, "INBOX", "Archive")
    mailbox.reset_uidvalidity()
    assert (await fetch()).content == CONTENT


async def test_what_we_sent_needs_no_server(home, tmp_path):
    (path := tmp_path / "quote.pdf").write_bytes(CONTENT)
    result = await home.adapter().send_document("pat@customer.test", str(path))
    async with home.courier():
        draft = await home.approve(await home.reviewer.draft(result.draft_id))
        draft = await home.reaches(draft, "sent")
    assert (await fetch_attachment(home.settings, home.store, draft.sent_ref, 0)).content == CONTENT
