"""Serves the metrics on a port of their own, so that a proxy for the review page exposes none."""

import asyncio
import contextlib
import hmac
from collections.abc import AsyncIterator

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from mailhold.config import Settings
from mailhold.config.values import is_loopback
from mailhold.listener import bind, serving_http
from mailhold.operations.metrics import Metrics
from mailhold.store import Store

_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_SIGNS_OF_A_PROXY = ("forwarded", "x-forwarded-for", "x-real-ip")


@contextlib.asynccontextmanager
async def serving_metrics(settings: Settings, store: Store) -> AsyncIterator[None]:
    where = settings.metrics
    assert where is not None
    token = await asyncio.to_thread(where.token.reveal) if where.token else None
    metrics = Metrics(settings, store)

    async def scrape(request: Request) -> Response:
        if token is None and not _is_local(request):
            return PlainTextResponse("To read these from elsewhere, set metrics.token.\n", 403)
        if token is not None and not _bears(request, token):
            advice = "Give metrics.token as a bearer token.\n"
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        return Response(await metrics.exposition(), media_type=_FORMAT)

    app = Starlette(routes=[Route("/metrics", scrape)])
    async with serving_http(app, bind("The metrics page", "metrics", where.host, where.port)):
        yield


def _is_local(request: Request) -> bool:
    """A proxy on this machine, or a web page by DNS rebinding, connects from loopback too."""
    if any(header in request.headers for header in _SIGNS_OF_A_PROXY):
        return False
    try:
        return is_loopback(request.url.hostname or "")
    except ValueError:
        return False


def _bears(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    is_right = hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
    return is_right and scheme.lower() == "bearer"
