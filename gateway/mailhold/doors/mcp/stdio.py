"""MCP on stdin and stdout, in a process that has a token and nothing else of mailhold's."""

import httpx2
import structlog
from mcp.server.stdio import stdio_server

from mailhold.config.values import is_loopback
from mailhold.doors.mcp.door import Door
from mailhold.doors.mcp.server import build_server
from mailhold.errors import SettingsError

log = structlog.get_logger()

# In live mode a draft's answer waits for the mail server.
_TIMEOUT = httpx2.Timeout(120, connect=10)
# The door closes a connection after 5 idle seconds, and a call must not meet that.
_LIMITS = httpx2.Limits(keepalive_expiry=2)


async def serve(url: str, token: str) -> None:
    base = _base(url)
    local = is_loopback(base.host)
    if base.scheme == "http" and not local:
        log.warning("The token and the mail cross the network unencrypted. Use https.")
    async with (
        httpx2.AsyncClient(
            base_url=base,
            headers={"Authorization": f"Bearer {token}"},
            timeout=_TIMEOUT,
            limits=_LIMITS,
            # A client with a transport of its own takes no proxy from the environment.
            transport=httpx2.AsyncHTTPTransport(limits=_LIMITS) if local else None,
        ) as http,
        stdio_server() as (reading, writing),
    ):
        server = build_server(Door(http))
        await server.run(reading, writing, server.create_initialization_options())


def _base(url: str) -> httpx2.URL:
    wrong = SettingsError("--url must be the HTTP door's address, such as http://127.0.0.1:8761")
    try:
        base = httpx2.URL(url.strip())
    except httpx2.InvalidURL:
        raise wrong from None
    if base.scheme not in ("http", "https") or not base.host or (base.port or 0) > 65535:
        raise wrong
    if base.userinfo or base.query or base.fragment:
        raise wrong
    return base.copy_with(path=base.path.rstrip("/").removesuffix("/mcp").removesuffix("/v1"))
