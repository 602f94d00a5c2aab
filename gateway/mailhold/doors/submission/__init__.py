"""The SMTP door: a program that can send mail is gated by changing its SMTP host."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from mailhold.agent import Agents
from mailhold.config.schema import Submission
from mailhold.config.values import is_loopback
from mailhold.doors.submission.certificate import tls_context
from mailhold.doors.submission.connection import Connection
from mailhold.doors.submission.counter import Counter
from mailhold.listener import bind

# How long a mail that is being stored may wait for its answer once the service is stopping.
_GRACE_SECONDS = 1


@contextlib.asynccontextmanager
async def serve(agents: Agents, door: Submission) -> AsyncIterator[None]:
    # Even its warnings quote what a client sent, which may be a token or a line of mail.
    logging.getLogger("mail.log").disabled = True
    context = await asyncio.to_thread(tls_context, door, agents.settings.home)
    connections: set[Connection] = set()

    def connect() -> Connection:
        return Connection(
            Counter(agents),
            connections,
            context,
            demands_tls=not is_loopback(door.host),
            most_bytes=agents.settings.limits.max_outgoing_bytes,
        )

    listener = bind("The SMTP door", "doors.submission", door.host, door.port)
    server = await asyncio.get_running_loop().create_server(connect, sock=listener)
    try:
        yield
    finally:
        server.close()
        await asyncio.gather(*(each.finish(_GRACE_SECONDS) for each in list(connections)))
