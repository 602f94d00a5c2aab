"""What every request must pass before its body is read: a token, its rate, and a size."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailhold.agent import Agent, Agents, Rights
from mailhold.config.schema import Http
from mailhold.config.values import is_loopback
from mailhold.doors.http.refusals import answer_to
from mailhold.errors import MailholdError, UnknownToken
from mailhold.listener import with_headers

_OPEN_PATHS = ("/health", "/openapi.json")
_PATHS_WITH_MAIL = ("/v1/drafts", "/v1/mail/send", "/v1/mail/reply", "/mcp")
_LARGEST_BODY = 2**20
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


async def _caller(request: Request) -> Agent:
    agent: Agent = request.state.agent
    return agent


Caller = Annotated[Agent, Depends(_caller)]


class Guard:
    """A path needs a token unless it is named here, so that a new route cannot forget to."""

    def __init__(self, app: ASGIApp, agents: Agents, door: Http) -> None:
        self._app = app
        self._agents = agents
        self._door = door

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, answer = Headers(scope=scope), self._app
        try:
            agent = None if scope["path"] in _OPEN_PATHS else await self._agent(headers)
            scope = {**scope, "state": {"agent": agent}}
            receive = _at_most(self._largest(scope["path"], agent), headers, receive)
        except (MailholdError, HTTPException) as error:
            answer = answer_to(error)
        await answer(scope, receive, with_headers(send, _HEADERS))

    async def _agent(self, headers: Headers) -> Agent:
        if "authorization" in headers:
            scheme, _, token = headers["authorization"].partition(" ")
            if scheme.lower() == "bearer":
                return await self._agents.with_token(token.strip())
        elif self._door.anonymous_agent and _is_local_program(headers):
            return await self._agents.named(self._door.anonymous_agent)
        raise UnknownToken(
            "Send the header `Authorization: Bearer TOKEN`. Make a token: mailhold agents add NAME"
        )

    def _largest(self, path: str, agent: Agent | None) -> int:
        if agent and agent.grant.rights.include(Rights.DRAFT) and path.startswith(_PATHS_WITH_MAIL):
            return _LARGEST_BODY + self._agents.settings.limits.max_outgoing_bytes
        return _LARGEST_BODY


def _is_local_program(headers: Headers) -> bool:
    """Not a web page, which can reach loopback through a browser, nor a proxy."""
    if any(
        name in headers for name in ("origin", "sec-fetch-site", "forwarded", "x-forwarded-for")
    ):
        return False
    try:
        return is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "")
    except ValueError:
        return False


def _at_most(most: int, headers: Headers, receive: Receive) -> Receive:
    refusal = HTTPException(
        413,
        f"The request is too large: this route takes {most:,} bytes from this token. "
        "For a draft, limits.max_outgoing_bytes sets that; send a link instead of a large file.",
    )
    if int(headers.get("content-length", 0)) > most:
        raise refusal
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most:
            raise refusal
        return message

    return counted
