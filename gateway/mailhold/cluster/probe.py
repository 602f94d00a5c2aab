"""`/readyz` for a process that serves no review page."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from mailhold.config import Settings
from mailhold.listener import bind, serving_http


def serve(settings: Settings, is_ready: Callable[[], bool]) -> AbstractAsyncContextManager[None]:
    async def readiness(_: Request) -> PlainTextResponse:
        return PlainTextResponse("ready\n") if is_ready() else PlainTextResponse("not ready\n", 503)

    async def other(_: Request) -> PlainTextResponse:
        return PlainTextResponse("This process lacks the role approvals, so it has no page.\n", 404)

    web = settings.approvals.web
    app = Starlette(routes=[Route("/readyz", readiness), Route("/{path:path}", other)])
    return serving_http(app, bind("/readyz", "approvals.web", web.host, web.port))
