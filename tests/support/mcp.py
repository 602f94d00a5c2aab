"""The MCP SDK's own client, connected to an HTTP door by either transport."""

import contextlib
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.http_door import http_door

TRANSPORTS = ("stdio", "http")


@contextlib.asynccontextmanager
async def mcp_client(url, token, transport, *, env=None, mode="auto"):
    """`url` is the door's base URL. `mode="legacy"` starts with `initialize`."""
    async with contextlib.AsyncExitStack() as stack:
        if transport == "stdio":
            command = StdioServerParameters(
                command=sys.executable,
                args=["-m", "mailhold", "mcp", "--url", url],
                env={
                    "MAILHOLD_TOKEN": token,
                    "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
                    **(env or {}),
                },
            )
            streams = stdio_client(command, errlog=sys.__stderr__)
        else:
            http = httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
            )
            await stack.enter_async_context(http)
            streams = streamable_http_client(f"{url}/mcp", http_client=http)
        yield await stack.enter_async_context(Client(streams, mode=mode))


async def call(client, tool, **arguments):
    """The JSON of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def refusal(client, tool, **arguments):
    """The text of a call that must end in a tool error."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


@contextlib.asynccontextmanager
async def mcp_agent(home, transport="http", door=None, mode="auto", **grant):
    """A client of an open door, with the token of a new agent named "bot"."""
    async with (
        http_door(home, **door or {}) as url,
        mcp_client(url, home.token(**grant), transport, mode=mode) as client,
    ):
        yield client
