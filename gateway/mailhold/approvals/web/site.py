"""What every request of one review page shares, and the two forms of each answer."""

import asyncio
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from mailhold.approvals.playground import Playground
from mailhold.approvals.web.links import base_url
from mailhold.approvals.web.pulse import Pulse
from mailhold.approvals.web.templating import environment
from mailhold.config import Settings
from mailhold.errors import StoreError
from mailhold.reviewer import Reviewer


class Site:
    def __init__(
        self, reviewer: Reviewer, is_ready: Callable[[], bool], playground: Playground | None
    ) -> None:
        self.reviewer = reviewer
        self.settings = reviewer.settings
        self.is_ready = is_ready
        self.playground = playground
        self.pulse = Pulse(reviewer, playground)
        self.url = urlsplit(base_url(self.settings))
        # Not empty where a proxy serves the page below a path.
        self.root = self.url.path
        # Browsers keep cookies by host alone, so two homes would otherwise log each other out.
        self.cookie_name = f"mailhold-{_name_of(self.settings)}"
        if self.url.scheme == "https":
            # A browser takes such a name only over TLS, and __Host- from no sibling domain.
            self.cookie_name = f"__{'Secure' if self.root else 'Host'}-{self.cookie_name}"
        self._templates = environment(self.settings.zone)
        self._templates.globals |= {
            "root": self.root,
            "playground": playground,
            "most_bytes": self.settings.limits.max_outgoing_bytes,
        }

    async def html(self, template: str, code: int = 200, **values: Any) -> Response:
        text = await asyncio.to_thread(
            lambda: self._templates.get_template(template).render(values)
        )
        return HTMLResponse(text.encode(errors="replace"), code)

    def redirect(self, path: str) -> Response:
        return RedirectResponse(self.root + path, 303)

    async def refusal(self, request: Request, code: int, message: str) -> Response:
        answer: Response
        if is_from_script(request):
            answer = JSONResponse({"message": message}, code)
        else:
            answer = await self.html("refusal.html", code, message=message, needs_login=code == 401)
        if code == 503:
            answer.headers["Retry-After"] = str(StoreError.retry_after)
        return answer


def _name_of(settings: Settings) -> str:
    """The same in all processes that share a database, whatever their ports."""
    if isinstance(settings.store, Path):
        return str(settings.approvals.web.port)
    database = urlsplit(settings.store.reveal()).path
    return hashlib.sha256(database.encode()).hexdigest()[:8]


def is_from_script(request: Request) -> bool:
    """Our script asks for JSON. A plain form gets a page or a redirect."""
    return request.headers.get("accept") == "application/json"
