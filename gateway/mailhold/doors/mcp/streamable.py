"""One request of Streamable HTTP. It has a server of its own, so two callers share nothing."""

import httpx2
import structlog
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailhold.doors.mcp.door import Door
from mailhold.doors.mcp.server import build_server

log = structlog.get_logger()


async def answer(routes: ASGIApp, scope: Scope, body: bytes, hang_up: Receive, send: Send) -> None:
    """`routes` are those behind the guard, which has passed and counted this request."""

    async def as_the_caller(inner: Scope, receive: Receive, send: Send) -> None:
        try:
            await routes({**inner, "state": scope["state"]}, _body_then(receive, hang_up), send)
        except Exception:
            # The routes have answered 500.
            log.exception("An MCP tool failed")

    async def whole_body() -> Message:
        return {"type": "http.request", "body": body}

    transport = httpx2.ASGITransport(as_the_caller)
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as http:
        manager = StreamableHTTPSessionManager(
            build_server(Door(http)),
            stateless=True,
            json_response=True,
            max_request_body_size=len(body) + 1,
        )
        async with manager.run():
            await manager.handle_request(scope, _body_then(whole_body, hang_up), send)


def _body_then(receive: Receive, hang_up: Receive) -> Receive:
    """A route that waits for an event must learn that the real caller has gone."""
    source = receive

    async def following() -> Message:
        nonlocal source
        message = await source()
        if not message.get("more_body"):
            source = hang_up
        return message

    return following
