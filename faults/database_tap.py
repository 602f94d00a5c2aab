"""A proxy for PostgreSQL that can cut one process off, or stop it at a chosen statement."""

import asyncio
import contextlib
import itertools
import re

from faults.tap import Link, Tap

# Without these a client would first ask for encryption, and its statements could not be read.
IN_THE_CLEAR = "?sslmode=disable&gssencmode=disable"
# Parse, Bind, Describe and Execute: the client waits for no answer to these.
_MORE_FOLLOWS = b"PBDE"


class DatabaseTap(Tap):
    """A trap's pattern is looked for in each statement, which is followed by its values.

    The side "request" stops that statement. "answer" lets its transaction commit, and stops the
    answer to the COMMIT.
    """

    def __init__(self, target_port, processes):
        super().__init__(target_port, processes)
        self._refused = set()
        self._passing = [asyncio.Event() for _ in range(processes)]
        for passing in self._passing:
            passing.set()

    @contextlib.contextmanager
    def refusing(self, origin):
        self._refused.add(origin)
        for link in self.links:
            if link.origin == origin:
                link.cut()
        try:
            yield
        finally:
            self._refused.remove(origin)

    @contextlib.contextmanager
    def swallowing(self, origin):
        """Nothing passes, not even a hang-up. Afterwards it all arrives late, as over TCP."""
        self._passing[origin].clear()
        try:
            yield
        finally:
            self._passing[origin].set()

    def _tls(self):
        return None

    async def _serve(self, origin, from_client, client):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(client):
            from_server, server = await asyncio.open_connection("127.0.0.1", self._target_port)
            self.links.add(link := Link(client, server, origin))
            try:
                if origin in self._refused:
                    link.cut()
                await asyncio.gather(
                    self._pass_requests(link, from_client), self._pass_answers(link, from_server)
                )
            finally:
                self.links.discard(link)

    async def _pass_requests(self, link, reader):
        transaction, unsent = [], b""
        with contextlib.suppress(OSError, asyncio.IncompleteReadError):
            async for message, statement in _messages(reader):
                if statement:
                    transaction = [] if b"BEGIN ISOLATION" in statement else transaction
                    transaction.append(statement)
                    await self._spring(link, self._armed(link, "request", [statement]))
                    if statement.rstrip().endswith(b"COMMIT"):
                        link.trap = self._armed(link, "answer", transaction)
                unsent += message
                if message[0] not in _MORE_FOLLOWS:
                    await self._pass(link, link.server, unsent)
                    unsent = b""
        await self._hang_up(link, link.server)

    async def _pass_answers(self, link, reader):
        with contextlib.suppress(OSError):
            while data := await reader.read(2**18):
                if b"COMMIT\0" in data:
                    await self._spring(link, link.trap)
                await self._pass(link, link.client, data)
        await self._hang_up(link, link.client)

    def _armed(self, link, side, statements):
        for trap, statement in itertools.product(self._traps, statements):
            is_open = trap.side == side and not trap.sprung.is_set()
            if is_open and re.search(trap.stage.pattern, statement):
                link.statement = statement
                return trap
        return None

    async def _spring(self, link, trap):
        if trap in self._traps and not trap.sprung.is_set():
            trap.link = link
            link.flowing.clear()
            trap.sprung.set()
            await link.flowing.wait()

    async def _pass(self, link, writer, data):
        await self._passing[link.origin].wait()
        if not writer.is_closing():
            writer.write(data)

    async def _hang_up(self, link, writer):
        await self._passing[link.origin].wait()
        writer.close()


async def _messages(reader):
    """Each message of a client, with the statement that it runs, if it runs one."""
    size = await reader.readexactly(4)
    yield size + await reader.readexactly(int.from_bytes(size) - 4), None
    prepared = {}
    while True:
        head = await reader.readexactly(5)
        body, statement = await reader.readexactly(int.from_bytes(head[1:]) - 4), None
        if head.startswith(b"Q"):
            statement = body.rstrip(b"\0")
        elif head.startswith(b"P"):
            name, text, _ = body.split(b"\0", 2)
            prepared[name] = text
        elif head.startswith(b"B"):
            _, name, values = body.split(b"\0", 2)
            statement = prepared[name] + b" " + values
        yield head + body, statement
