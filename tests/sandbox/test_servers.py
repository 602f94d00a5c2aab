import asyncio
import gc

import aiosmtplib
import pytest

from mailhold.config import Secret, Security, Server
from mailhold.imap import ImapError, LoginRefused, connect, special_folder
from mailhold.sandbox.servers import EmbeddedImap, EmbeddedSmtp, ReceivedMail
from tests.support.mails import mail

USER = "support@example.test"


def log_in(imap, password="secret"):
    return connect(
        Server(
            host=imap.host,
            port=imap.port,
            security=Security.NONE,
            username=USER,
            password=Secret(password),
        )
    )


async def test_the_mailbox_does_all_that_the_client_asks():
    raw = mail("Grüße", message_id="<one@customer.test>")
    async with EmbeddedImap(USER, "secret") as imap, log_in(imap) as session:
        folders = await session.folders()
        assert special_folder(folders, "drafts") == "Drafts"
        await imap.deliver(raw)
        status = await session.examine("INBOX")
        (uid,) = await session.uids()
        assert (status.exists, status.uidnext) == (1, uid + 1)
        assert await session.fetch([uid]) == {uid: raw}
        (entry,) = await session.describe([uid])
        assert entry.size == len(raw) and "\\seen" not in entry.flags

        await session.append(special_folder(folders, "sent"), raw, ["\\Seen"])
        assert await session.status("Sent") == await session.examine("Sent")
        assert len(await session.find("Message-ID", "<one@customer.test>")) == 1


@pytest.mark.parametrize("head_start", [0, 0.05], ids=["before the wait", "during the wait"])
async def test_delivery_wakes_a_client_whatever_the_garbage_collector_does(head_start):
    async with EmbeddedImap(USER, "secret") as imap, log_in(imap) as session:
        await session.examine("INBOX")
        waiting = asyncio.create_task(session.wait_for_mail(600))
        await asyncio.sleep(head_start)
        gc.collect()
        await imap.deliver(mail())
        await asyncio.wait_for(waiting, 5)
        assert len(await session.uids()) == 1


async def test_the_password_is_checked():
    async with EmbeddedImap(USER, "secret") as imap:
        with pytest.raises(LoginRefused):
            async with log_in(imap, "wrong"):
                pass


async def test_smtp_keeps_what_it_is_sent(caplog):
    raw, seen = mail("Grüße"), []
    async with EmbeddedSmtp(seen.append) as smtp:
        await aiosmtplib.send(
            raw,
            sender=USER,
            recipients=["jö@customer.test"],
            mail_options=["SMTPUTF8"],
            hostname=smtp.host,
            port=smtp.port,
            local_hostname="client",
            username="any",
            password="thing",
        )
    assert smtp.received == seen == [ReceivedMail(USER, ["jö@customer.test"], raw)]
    assert caplog.records == []


async def test_both_stop_with_clients_connected(caplog):
    before = asyncio.all_tasks()

    async def watch():
        async with log_in(imap) as session:
            await session.examine("INBOX")
            watching.set()
            await session.wait_for_mail(600)

    watching = asyncio.Event()
    async with asyncio.timeout(20), EmbeddedImap(USER, "secret") as imap, EmbeddedSmtp() as smtp:
        watcher = asyncio.create_task(watch())
        await watching.wait()
        clients = [await asyncio.open_connection(each.host, each.port) for each in (imap, smtp)]
    with pytest.raises(ImapError):
        await watcher
    for reader, writer in clients:
        await asyncio.wait_for(reader.read(), 5)
        writer.close()
    assert asyncio.all_tasks() == before
    assert caplog.records == []
