"""IMAP and SMTP servers that live in this process, on loopback, and keep mail in memory."""

import argparse
import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session
from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import DictBackend
from pymap.backend.dict.mailbox import MailboxData
from pymap.concurrent import Event, Subsystem
from pymap.imap import IMAPServer
from pymap.parsing.message import AppendMessage
from pymap.selected import SelectedMailbox
from pysasl.hashing import Cleartext

_HOST = "127.0.0.1"
_FOLDERS = ("Sent", "Drafts")


class EmbeddedImap:
    """One user's mailbox, with INBOX, Sent and Drafts, in plain text on a free port."""

    host = _HOST
    port: int

    def __init__(self, user: str, password: str) -> None:
        self._user = user
        self._password = password
        self._clients: dict[asyncio.Task[None], asyncio.StreamWriter] = {}

    async def __aenter__(self) -> Self:
        settings = argparse.Namespace(
            host=_HOST,
            port=0,
            demo_user=self._user,
            demo_password=self._password,
            demo_data=False,
            debug=False,
            tls=False,
            cert=None,
            key=None,
            passlib_cfg=None,
            proxy_protocol=None,
        )
        # The password never leaves memory, and hashing it would add 0.2 s to each login.
        backend, config = await DictBackend.init(
            settings, hash_context=Cleartext(), cpu_subsystem=Subsystem.for_asyncio()
        )
        config.apply_context()
        async with backend.login.demo_user_identity.new_session() as session:
            for name in _FOLDERS:
                await session.mailbox_set.add_mailbox(name)
            self._inbox = await session.mailbox_set.get_mailbox("INBOX")
            self._folders = [await session.mailbox_set.get_mailbox(n) for n in ("INBOX", *_FOLDERS)]
        _announce_earlier_mail(self._inbox)
        self._imap = IMAPServer(backend.login, config)
        self._server = await asyncio.start_server(self._accept, _HOST, 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        await _stop_accepting(self._server)
        # Not cancelled: pymap ends the tasks behind an IDLE only when it reads the end of input.
        for writer in self._clients.values():
            writer.transport.abort()
        await asyncio.gather(*self._clients, return_exceptions=True)
        await self._server.wait_closed()

    async def deliver(self, raw: bytes) -> None:
        """Put a mail in INBOX, unread, and wake any client that waits for it."""
        await self._inbox.append(AppendMessage(raw, datetime.now(UTC)), recent=True)

    async def empty(self) -> None:
        for folder in self._folders:
            await folder.delete([message.uid async for message in folder.messages()])

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # pymap keeps no reference to a client's task, so garbage collection would end it.
        task = asyncio.create_task(self._serve(reader, writer))
        self._clients[task] = writer
        task.add_done_callback(self._clients.pop)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, EOFError):
            await self._imap(reader, writer, SocketInfoLocal(writer.transport))


def _announce_earlier_mail(folder: MailboxData) -> None:
    """pymap's IDLE waits for the next change, and so misses one made just before it began."""
    update = folder.update_selected

    async def update_selected(
        selected: SelectedMailbox, *, wait_on: Event | None = None
    ) -> SelectedMailbox:
        behind = selected.mod_sequence != folder._mod_sequences.highest
        return await update(selected, wait_on=None if behind else wait_on)

    folder.update_selected = update_selected  # type: ignore[method-assign]


@dataclass(frozen=True, slots=True)
class ReceivedMail:
    sender: str
    recipients: list[str]
    raw: bytes


class EmbeddedSmtp:
    """Takes any login and any mail, in plain text on a free port, and relays nothing."""

    host = _HOST
    port: int

    def __init__(self, on_mail: Callable[[ReceivedMail], None] | None = None) -> None:
        self.received: list[ReceivedMail] = []
        self._on_mail = on_mail
        self._clients: list[SMTP] = []

    async def __aenter__(self) -> Self:
        self._server = await asyncio.get_running_loop().create_server(self._accept, _HOST, 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        await _stop_accepting(self._server)
        for client in self._clients:
            if isinstance(client.transport, asyncio.Transport):
                client.transport.abort()
        tasks = filter(None, (client._handler_coroutine for client in self._clients))
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._server.wait_closed()

    async def handle_DATA(self, _server: SMTP, _session: Session, envelope: Envelope) -> str:
        mail = ReceivedMail(
            envelope.mail_from or "", list(envelope.rcpt_tos), envelope.original_content or b""
        )
        self.received.append(mail)
        if self._on_mail:
            # Called apart, so that its failure cannot report a stored mail as refused.
            asyncio.get_running_loop().call_soon(self._on_mail, mail)
        return "250 OK"

    def _accept(self) -> SMTP:
        client = _Smtp(
            self,
            hostname="localhost",
            enable_SMTPUTF8=True,
            data_size_limit=None,
            auth_require_tls=False,
            authenticator=lambda *_: AuthResult(success=True),
            loop=asyncio.get_running_loop(),
        )
        self._clients = [each for each in self._clients if each.transport or not each.session]
        self._clients.append(client)
        return client


class _QuietSession(Session):
    # aiosmtpd sets this deprecated property at each login, and logs a warning that it did.
    login_data = None


class _Smtp(SMTP):
    def _create_session(self) -> Session:
        return _QuietSession(self.loop)


async def _stop_accepting(server: asyncio.Server) -> None:
    server.close()
    # A socket that was just accepted reaches its protocol within three passes of the loop.
    for _ in range(3):
        await asyncio.sleep(0)
