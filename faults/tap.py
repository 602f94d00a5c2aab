"""A proxy that ends the client's TLS, so that it can break a connection at a chosen stage."""

import asyncio
import contextlib
import re
from dataclasses import dataclass, field
from functools import partial

from tests.support import tls

_HOST = "127.0.0.1"


@dataclass(frozen=True)
class Stage:
    """Begins when the client sends `pattern`, or with none, when it connects.

    It is broken halfway through the request or the answer. `sides` lists which may be chosen, and
    "after" lets the answer through whole.
    """

    pattern: bytes | None
    sides: tuple[str, ...] = ("request", "answer")


IMAP_STAGES = {
    "greeting": Stage(None, ("answer",)),
    "login": Stage(rb"\A\w+ (LOGIN|AUTHENTICATE) "),
    "examine": Stage(rb"\A\w+ EXAMINE "),
    "search": Stage(rb"\A\w+ UID SEARCH "),
    "fetch": Stage(rb"\A\w+ UID FETCH .*BODY"),
    "idle": Stage(rb"\A\w+ IDLE\r\n", ("after",)),
    # The mail for Sent, which follows APPEND.
    "append": Stage(rb"(?m)^Message-ID: "),
}
SMTP_STAGES = {
    "greeting": Stage(None, ("answer",)),
    "ehlo": Stage(rb"\AEHLO "),
    "auth": Stage(rb"\AAUTH "),
    "mail": Stage(rb"\AMAIL FROM"),
    "rcpt": Stage(rb"\ARCPT TO"),
    "data": Stage(rb"\ADATA\r\n"),
    "body": Stage(rb"\r\n\.\r\n\Z", ("request",)),
    "dot": Stage(rb"\r\n\.\r\n\Z", ("answer",)),
}


@dataclass(eq=False)
class Trap:
    """Stops the first connection to reach the stage. `link` is then that connection."""

    stage: Stage
    side: str
    sprung: asyncio.Event = field(default_factory=asyncio.Event)
    link: "Link | None" = None


class Link:
    """`origin` is the number of the process that made it."""

    def __init__(self, client, server, origin):
        self.client, self.server, self.origin = client, server, origin
        # The last two: whom its mail is for, or which statement to the database met the trap.
        self.trap = self.recipient = self.statement = None
        self.flowing = asyncio.Event()
        self.flowing.set()

    def cut(self):
        self.client.transport.abort()
        self.server.transport.abort()
        self.flowing.set()


class Tap:
    """Each process has one of the `ports`. `on_request(link, data)` sees all that they send."""

    def __init__(self, target_port, processes=1, on_request=lambda link, data: None):
        self.links, self._traps = set(), []
        self._target_port, self._processes, self._on_request = target_port, processes, on_request

    async def __aenter__(self):
        self._servers = [
            await asyncio.start_server(partial(self._serve, origin), _HOST, 0, ssl=self._tls())
            for origin in range(self._processes)
        ]
        self.ports = [server.sockets[0].getsockname()[1] for server in self._servers]
        return self

    async def __aexit__(self, *_):
        for server in self._servers:
            server.close()
        self.cut()

    def _tls(self):
        return tls.server_context()

    def cut(self):
        for link in self.links:
            link.cut()

    @contextlib.contextmanager
    def trap(self, stage, side):
        self._traps.append(trap := Trap(stage, side))
        try:
            yield trap
        finally:
            self._traps.remove(trap)

    async def _serve(self, origin, from_client, client):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(client):
            from_server, server = await asyncio.open_connection(_HOST, self._target_port)
            link = Link(client, server, origin)
            self.links.add(link)
            try:
                self._match(link, None)
                await asyncio.gather(
                    self._pump(link, from_client, server), self._pump(link, from_server, client)
                )
            finally:
                self.links.discard(link)

    def _match(self, link, data):
        for trap in self._traps:
            pattern = trap.stage.pattern
            is_reached = re.search(pattern, data) if pattern and data else pattern is data
            is_free = not trap.sprung.is_set() and trap.link not in self.links
            if is_reached and is_free and link.trap not in self._traps:
                link.trap, trap.link = trap, link

    async def _pump(self, link, reader, writer):
        is_request = writer is link.server
        with contextlib.suppress(OSError):
            while data := await reader.read(2**18):
                await link.flowing.wait()
                if is_request:
                    self._on_request(link, data)
                    self._match(link, data)
                trap = link.trap
                is_armed = trap in self._traps and not trap.sprung.is_set()
                if is_armed and is_request == (trap.side == "request"):
                    passed = len(data) if trap.side == "after" else len(data) // 2
                    _write(writer, data[:passed])
                    data = data[passed:]
                    link.flowing.clear()
                    trap.sprung.set()
                    await link.flowing.wait()
                _write(writer, data)
        await link.flowing.wait()
        writer.close()


def _write(writer, data):
    if not writer.is_closing():
        writer.write(data)
