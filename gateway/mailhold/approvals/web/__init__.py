"""The review page. FastAPI loads only once `serve` is called, so that `links` stays light."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mailhold.approvals.playground import Playground
    from mailhold.reviewer import Reviewer

__all__ = ["serve"]


def serve(
    reviewer: Reviewer, is_ready: Callable[[], bool], playground: Playground | None = None
) -> AbstractAsyncContextManager[None]:
    """Listen on `approvals.web` for the length of an `async with` block."""
    from mailhold.approvals.web.server import listening
    from mailhold.approvals.web.site import Site

    return listening(Site(reviewer, is_ready, playground))
