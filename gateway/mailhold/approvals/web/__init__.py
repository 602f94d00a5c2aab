"""The review page. FastAPI loads only once `serve` is called, so that `links` stays light."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mailhold.approvals.playground import Playground
    from mailhold.reviewer import Reviewer

__all__ = ["serve"]


@asynccontextmanager
async def serve(
    reviewer: Reviewer, is_ready: Callable[[], bool], playground: Playground | None = None
) -> AsyncIterator[None]:
    """Listen on `approvals.web` for the length of an `async with` block."""
    from mailhold.approvals.web.app import build_app
    from mailhold.approvals.web.site import Site
    from mailhold.listener import bind, serving_http

    site, web = Site(reviewer, is_ready, playground), reviewer.settings.approvals.web
    app = build_app(site)
    async with serving_http(app, bind("The review page", "approvals.web", web.host, web.port)):
        try:
            yield
        finally:
            site.pulse.stop()
