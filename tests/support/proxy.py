"""A TCP proxy on loopback that plays a slow or broken network."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from tests.support.threaded import ThreadedServer


@dataclass(eq=False)
class Link:
    """One client's connection and its twin to the target."""

    client: asyncio.StreamWriter
    server: asyncio.StreamWriter | None = None
    stalled: bool = False
    notes: set = field(default_factory=set)

    def abort(self):
        for writer in filter(None, (self.client, self.server)):
            writer.transport.abort()


class Proxy(ThreadedServer):
    """Forwards `.port` to `target_port`.

    `delay` is added to each round trip and does not limit throughput. While `refusing` is true,
    new connections are dropped at once. `connections` counts every accept, `open` the live ones.
    """

    def __init__(self, target_port, delay=0.0):
        self.target_port = target_port
        self.delay = delay
        self.refusing = False
        self.connections = 0
        self._links = set()

    @property
    def open(self):
        return len(self._links)

    def stall(self):
        """Make the open connections go silent without closing. New ones work."""
        for link in list(self._links):
            link.stalled = True

    async def _listen(self):
        return await asyncio.start_server(self._serve, self.host, 0, limit=2**24)

    def _hang_up(self):
        for link in self._links:
            link.abort()

    async def _serve(self, from_client, to_client):
        self.connections += 1
        link = Link(to_client)
        self._links.add(link)
        pumps = []
        try:
            with contextlib.suppress(OSError, asyncio.CancelledError):
                if self.refusing:
                    return
                from_server, link.server = await asyncio.open_connection(
                    self.host, self.target_port, limit=2**24
                )
                up = self._pump(link, self._from_client(link, from_client), link.server)
                down = self._pump(link, self._from_server(link, from_server), link.client)
                pumps = [asyncio.create_task(up), asyncio.create_task(down)]
                await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
                if not link.stalled:
                    link.client.close()
                await pumps[0]
        finally:
            for pump in pumps:
                pump.cancel()
            link.abort()
            self._links.discard(link)

    async def _from_client(self, link, reader):
        while data := await reader.read(2**18):
            yield data

    _from_server = _from_client

    async def _pump(self, link, chunks, writer):
        in_flight = asyncio.Queue()

        async def deliver():
            while item := await in_flight.get():
                due, data = item
                await asyncio.sleep(due - self._loop.time())
                if not link.stalled and not writer.is_closing():
                    writer.write(data)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(deliver())
            with contextlib.suppress(OSError, asyncio.IncompleteReadError):
                async for data in chunks:
                    in_flight.put_nowait((self._loop.time() + self.delay / 2, data))
            in_flight.put_nowait(None)
