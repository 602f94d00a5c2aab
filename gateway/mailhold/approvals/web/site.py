"""What every request of one review page shares, and the two forms of each answer."""

import asyncio
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from mailhold.approvals.playground import Playground
from mailhold.approvals.web.links import base_url
from mailhold.approvals.web.pulse import Pulse
from mailhold.approvals.web.templating import environment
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
        self.cookie_name = f"mailhold-{self.settings.approvals.web.port}"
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
        if is_from_script(request):
            return JSONResponse({"message": message}, code)
        return await self.html("refusal.html", code, message=message, needs_login=code == 401)


def is_from_script(request: Request) -> bool:
    """Our script asks for JSON. A plain form gets a page or a redirect."""
    return request.headers.get("accept") == "application/json"
