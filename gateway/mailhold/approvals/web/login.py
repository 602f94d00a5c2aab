"""Trading a one-time link for a session, renewing one and ending one."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from mailhold.approvals.web.site import Site
from mailhold.approvals.web.visit import Visitor
from mailhold.config.values import is_loopback

router = APIRouter()

# The store decides when a session ends. This only lets it outlast the browser.
_COOKIE_SECONDS = 30 * 24 * 3600


@router.get("/login")
async def offer(request: Request, token: str = "") -> Response:
    site: Site = request.app.state.site
    if not token:
        return site.redirect("/")
    # Some link scanners run scripts, so the form posts itself only where none can reach it.
    at_once = is_loopback(site.url.hostname or "")
    return await site.html("login.html", token=token, at_once=at_once)


@router.post("/login")
async def log_in(request: Request) -> Response:
    site: Site = request.app.state.site
    async with request.form(max_files=0) as form:
        session_token = await site.reviewer.logins.log_in(str(form.get("token", "")))
    response = site.redirect("/")
    if session_token:
        _set_cookie(site, response, session_token)
    elif not await site.reviewer.logins.holder(request.cookies.get(site.cookie_name, "")):
        return await site.refusal(request, 401, "That link has been used, or has expired.")
    return response


@router.post("/renew")
async def renew(visit: Visitor) -> Response:
    session_token = await visit.reviewer.logins.renew(visit.session_token)
    response = visit.site.redirect("/health#session")
    if session_token:
        _set_cookie(visit.site, response, session_token)
    return response


@router.post("/logout")
async def log_out(visit: Visitor) -> Response:
    await visit.reviewer.logins.log_out(visit.session_token)
    response = visit.site.redirect("/")
    _set_cookie(visit.site, response, "")
    return response


def _set_cookie(site: Site, response: Response, session_token: str) -> None:
    """An empty token removes it."""
    response.set_cookie(
        site.cookie_name,
        session_token,
        max_age=_COOKIE_SECONDS if session_token else 0,
        path=site.root or "/",
        secure=site.url.scheme == "https",
        httponly=True,
        # Strict would turn away a link that is followed from chat.
        samesite="lax",
    )
