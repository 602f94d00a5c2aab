"""MCP. Each tool is a call of the HTTP door's routes, over a socket or within the service."""

from importlib.util import find_spec

NOT_INSTALLED = 'MCP needs the mcp package. Install mailhold with its extra: pip install ".[mcp]"'


def is_installed() -> bool:
    return find_spec("mcp") is not None
