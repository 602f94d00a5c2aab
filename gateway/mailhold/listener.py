"""An HTTP listener: uvicorn on the running loop, with no say over signals or logging."""

import asyncio
import contextlib
import errno
import os
import socket
from collections.abc import AsyncIterator, Iterator, Mapping

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Send

from mailhold.errors import Refused

# How long a request may go on once the service is stopping.
_GRACE_SECONDS = 0.4


@contextlib.asynccontextmanager
async def serving_http(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        # A login link's token is in its address.
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    with listener:
        server = _Server(config)
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield
        finally:
            server.stopping.set()
            await asyncio.wait([serving], timeout=_GRACE_SECONDS)
            for connection in list(server.server_state.connections):
                connection.transport.abort()
            await serving


def with_headers(send: Send, defaults: Mapping[str, str]) -> Send:
    """Every answer gets these headers, unless it has set them itself."""

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in defaults.items():
                headers.setdefault(name, value)
        await send(message)

    return sending


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = asyncio.Event()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second."""
        await self.stopping.wait()


def bind(what: str, section: str, host: str, port: int) -> socket.socket:
    """`what` listens, such as "The review page", and `section` has its settings."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refused(
                f"{what} cannot listen on {host}:{port}: another program has that port. "
                f"Stop that program, or set {section}.port to a free one."
            ) from None
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        raise Refused(
            f"{what} cannot listen on {host}:{port}: {cause}. "
            f"Check {section}.host and {section}.port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
