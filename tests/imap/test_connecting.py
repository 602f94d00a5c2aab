import asyncio
import logging
import socket
from contextlib import asynccontextmanager

import pytest

from mailhold.imap import ImapError, LoginRefused, Silence, connect
from tests.support import tls
from tests.support.dovecot import Dovecot
from tests.support.mails import mail
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

PASSWORDS = {"ann smith": 'a "b" \\c {3}', "jo": "Grüße 密码"}


async def failure(connecting, kind=ImapError):
    with pytest.raises(ImapError) as caught:
        async with connecting:
            pass
    assert type(caught.value) is kind
    return str(caught.value)


@asynccontextmanager
async def listening(handle, **options):
    async def serve(reader, writer):
        try:
            await handle(reader, writer)
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, **options) as server:
        yield server.sockets[0].getsockname()[1]


@pytest.fixture(scope="module")
def strict_dovecot(dovecot):
    with Dovecot(passwords=PASSWORDS) as server:
        yield server


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_tls_is_used_and_its_certificate_checked(dovecot, mailbox, server_at, security):
    port = dovecot.imaps_port if security == "tls" else dovecot.imap_port
    untrusting = server_at(port, security, mailbox.address, ca_file=None)
    assert "ca_file" in await failure(connect(untrusting))

    async with connect(server_at(port, security, mailbox.address)) as session:
        assert (await session.examine("INBOX")).exists == 0

    assert await eventually(mailbox.logins) == 1
    assert any(mailbox.address in line and ", TLS" in line for line in dovecot.log().splitlines())


async def test_a_certificate_for_another_name_is_refused(server_at):
    async with listening(lambda r, _: r.read(), ssl=tls.server_context("other.test")) as port:
        assert "another name" in await failure(connect(server_at(port, "tls")))


@pytest.mark.parametrize(
    "quirk",
    [
        lambda imap: imap.hide_capability("STARTTLS"),
        lambda imap: imap.answer("STARTTLS", "TAG NO Not today"),
        lambda imap: imap.rewrite(rb"\A\* OK", b"* PREAUTH"),
        lambda imap: imap.answer("STARTTLS", "TAG OK Begin", "* CAPABILITY IMAP4rev1"),
        lambda imap: imap.rewrite(rb"(Begin TLS.*\n)", rb"\1* OK half a line"),
    ],
    ids=["not offered", "refused", "preauth", "injected line", "injected bytes"],
)
async def test_starttls_never_falls_back_to_plain_text(quirks, log_in, quirk):
    quirk(quirks)
    assert "STARTTLS" in await failure(log_in("starttls", timeout=3))
    assert not any(command.startswith(("LOGIN", "AUTH")) for command in quirks.commands)


async def test_the_wrong_tls_mode_names_the_right_one(dovecot, server_at):
    assert "to starttls" in await failure(connect(server_at(dovecot.imap_port, "tls")))
    silent = connect(server_at(dovecot.imaps_port, "starttls"), timeout=0.3)
    assert "security to tls" in await failure(silent, Silence)


async def test_a_closed_port(server_at):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "refused" in await failure(connect(server_at(unused.getsockname()[1])))


async def test_an_unknown_name(server_at, monkeypatch):
    def no_such_name(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    server = server_at(993, "tls", host="imap.example.test")
    assert "imap.example.test was not found" in await failure(connect(server))


async def test_a_handshake_that_is_never_answered(server_at):
    async with listening(lambda reader, _: reader.read()) as port:
        assert "did not answer" in await failure(connect(server_at(port, "tls"), timeout=0.1))


async def test_a_server_that_is_not_imap(smtp, server_at):
    assert "imap.port" in await failure(connect(server_at(smtp.port)))


async def test_a_server_that_greets_with_goodbye(quirks, log_in):
    quirks.rewrite(rb"\A\* OK.*", b"* BYE Too many connections\r\n")
    assert "Too many connections" in await failure(log_in())


@pytest.mark.parametrize("sasl", [True, False])
@pytest.mark.parametrize("user", PASSWORDS)
async def test_awkward_names_and_passwords(strict_dovecot, quirks, server_at, user, sasl):
    quirks.target_port = strict_dovecot.imap_port
    if not sasl:
        quirks.hide_capability("AUTH=PLAIN")
    async with connect(server_at(quirks.port, "none", user, PASSWORDS[user])) as session:
        assert await session.folders()


async def test_a_wrong_password(dovecot, server_at):
    message = await failure(connect(server_at(dovecot.imap_port, password="wrong")), LoginRefused)
    assert "app password" in message


@pytest.mark.parametrize("reply", ["TAG BAD", "* BYE"])
async def test_an_echoed_password_stays_out_of_the_error(quirks, server_at, reply):
    quirks.answer("LOGIN", rf'{reply} Unknown: LOGIN "hun\"ter2" (hun"ter2)')
    with pytest.raises(ImapError, match="Unknown") as caught:
        async with connect(server_at(quirks.port, password='hun"ter2')):
            pass
    assert "ter2" not in str(caught.value)


async def test_a_busy_server_is_not_a_wrong_password(quirks, log_in):
    quirks.answer("LOGIN", "TAG NO [UNAVAILABLE] Backend down")
    assert "later" in await failure(log_in())


async def test_no_password_goes_to_a_server_that_takes_none(quirks, log_in):
    quirks.rewrite(rb"AUTH=PLAIN", b"LOGINDISABLED")
    await failure(log_in(), LoginRefused)
    assert quirks.commands == []


async def test_debug_logs_hold_no_password_or_mail(log_in, mailbox, caplog):
    uid = mailbox.append(mail("private words"))
    caplog.set_level(logging.DEBUG)
    async with log_in() as session:
        await session.examine("INBOX")
        assert b"private words" in (await session.fetch([uid]))[uid]
    assert "secret" not in caplog.text
    assert "private words" not in caplog.text


async def test_id_is_sent_for_servers_that_demand_it(quirks, log_in):
    quirks.require_id()
    async with log_in() as session:
        assert (await session.examine("INBOX")).uidnext == 1


async def test_capabilities_are_asked_for_when_not_volunteered(quirks, log_in):
    quirks.rewrite(rb"\[CAPABILITY [^\]]*\] ", b"")
    quirks.rewrite(rb"\A\* CAPABILITY.*", b"")
    quirks.answer("CAPABILITY", "* CAPABILITY IMAP4rev1", "TAG OK Done", times=1)
    quirks.answer("CAPABILITY", "* CAPABILITY IMAP4rev1 ID idle", "TAG OK Done")
    quirks.answer("ID", "TAG BAD No")
    async with log_in() as session:
        assert session.can_idle
    assert [each.split()[0] for each in quirks.commands[:3]] == [
        "CAPABILITY",
        "LOGIN",
        "CAPABILITY",
    ]


@pytest.mark.parametrize("security", ["tls", "starttls", "none"])
@pytest.mark.parametrize("cancelled", [True, False])
async def test_leaving_a_silent_server_leaks_nothing(
    dovecot, mailbox, server_at, security, cancelled
):
    stalled = asyncio.Event()

    async def work():
        server = server_at(proxy.port, security, mailbox.address)
        async with connect(server, timeout=600) as session:
            await session.examine("INBOX")
            proxy.stall()
            stalled.set()
            if cancelled:
                await session.wait_for_mail(600)

    before = asyncio.all_tasks()
    with Proxy(dovecot.imaps_port if security == "tls" else dovecot.imap_port) as proxy:
        task = asyncio.create_task(work())
        await stalled.wait()
        if cancelled:
            task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() if cancelled else task.exception() is None
        assert asyncio.all_tasks() == before
        await eventually(lambda: proxy.open == 0, timeout=5)


async def test_a_slow_download_that_keeps_flowing_is_not_silence(server_at):
    async def trickle(reader, writer):
        writer.write(b"* PREAUTH [CAPABILITY IMAP4rev1] Hello\r\n")
        tag = (await reader.readline()).split()[0]
        for byte in b'* LIST () "/" {6}\r\nSlowly\r\n':
            await asyncio.sleep(0.04)
            writer.write(bytes([byte]))
        writer.write(tag + b" OK Done\r\n")

    async with listening(trickle) as port, connect(server_at(port), timeout=0.6) as session:
        assert [folder.name for folder in await session.folders()] == ["Slowly"]


@pytest.mark.parametrize("security", ["none", "tls"])
async def test_a_slow_upload_that_keeps_flowing_is_not_silence(server_at, security):
    megabyte, stored = 2**20, []

    async def sip(reader, writer):
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, megabyte)
        writer.write(b"* PREAUTH [CAPABILITY IMAP4rev1] Hello\r\n")
        tag = (await reader.readline()).split()[0]
        writer.write(b"+ Go\r\n")
        for _ in range(50):
            await asyncio.sleep(0.025)
            stored.append(len(await reader.readexactly(megabyte)))
        await reader.readline()
        writer.write(tag + b" OK Done\r\n")

    context = tls.server_context() if security == "tls" else None
    async with (
        listening(sip, ssl=context) as port,
        connect(server_at(port, security), timeout=1) as session,
    ):
        await session.append("Sent", b"x" * 50 * megabyte, [])
    assert sum(stored) == 50 * megabyte
