"""What every request must pass before its body is read, and what every answer carries."""

from urllib.parse import SplitResult, urlsplit

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from mailhold.approvals.web.site import Site
from mailhold.config.values import is_loopback
from mailhold.errors import StoreError
from mailhold.listener import with_headers

_LARGEST_LOGIN = 1024
_LARGEST_FORM = 256 * 1024
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, browsers would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "DENY",
}


class Guard:
    """A path needs a login unless it is named here, so that a new route cannot forget to."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A proxy may or may not have taken our root off. Uvicorn drops the body of a HEAD.
        path, root = scope["path"], self._site.root
        scope = {
            **scope,
            "path": (path.removeprefix(root) or "/") if f"{path}/".startswith(f"{root}/") else path,
            "method": "GET" if scope["method"] == "HEAD" else scope["method"],
        }
        answer = await self._refusal(Request(scope)) or self._app
        await answer(scope, receive, with_headers(send, _HEADERS))

    async def _refusal(self, request: Request) -> Response | None:
        try:
            objection = await self._objection(request)
        except StoreError:
            objection = 503, "The store cannot be read. `mailhold doctor` says why."
        return await self._site.refusal(request, *objection) if objection else None

    async def _objection(self, request: Request) -> tuple[int, str] | None:
        path, is_read = request.scope["path"], request.method == "GET"
        # A health check comes by whatever name its prober has for us, and learns one bit.
        if path == "/readyz" and is_read:
            return None
        if not self._is_our_host(request.headers.get("host", "")):
            return 400, (
                "This page does not answer to that host name. "
                "To reach it by this name, set approvals.web.url to this address."
            )
        if not (is_read or self._is_from_our_page(request)):
            return 403, (
                "That request came from another site, so nothing was done. "
                "If this page is behind a proxy, set approvals.web.url to its address."
            )
        if not (path == "/login" or (is_read and path.startswith("/static/"))):
            token = request.cookies.get(self._site.cookie_name, "")
            person = await self._site.reviewer.logins.holder(token) if token else None
            if person is None:
                return 401, "You are not logged in."
            request.state.person, request.state.session_token = person, token
        return self._objection_to_size(request)

    def _is_our_host(self, header: str) -> bool:
        """Any port will do, since a tunnel changes it. The name is what DNS rebinding changes."""
        try:
            parts = urlsplit(f"//{header}")
        except ValueError:
            return False
        if not parts.hostname or parts.netloc != header or "@" in header:
            return False
        ours = (self._site.settings.approvals.web.host, self._site.url.hostname)
        return is_loopback(parts.hostname) or parts.hostname in ours

    def _is_from_our_page(self, request: Request) -> bool:
        """Clients that are not browsers send neither header. They still need the form's token."""
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return False
        host, url = request.headers["host"], self._site.url
        ours = [None, _origin(url)]
        # Anyone on the way can forge a plain HTTP page of the name that the proxy serves with TLS.
        if url.scheme == "http" or urlsplit(f"//{host}").hostname != url.hostname:
            ours.append(f"http://{host}")
        return request.headers.get("origin") in ours

    def _objection_to_size(self, request: Request) -> tuple[int, str] | None:
        if "transfer-encoding" in request.headers:
            return 411, "A request must state its length in Content-Length."
        path, size = request.scope["path"], int(request.headers.get("content-length", 0))
        if path.endswith(("/edit", "/diff")):
            most = self._site.settings.limits.max_outgoing_bytes
            if size > most + _LARGEST_FORM:
                return 413, (
                    f"That is too large: limits.max_outgoing_bytes is {most:,}. "
                    "Leave out an attachment, or send a link instead."
                )
        elif size > (most := _LARGEST_LOGIN if path == "/login" else _LARGEST_FORM):
            return 413, f"That is too large: this form takes {most:,} bytes at most. Shorten it."
        return None


def _origin(url: SplitResult) -> str:
    usual_port = ":443" if url.scheme == "https" else ":80"
    return f"{url.scheme}://{url.netloc.lower().removesuffix(usual_port)}"
