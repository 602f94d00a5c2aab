"""The review page's addresses, for whoever links to it."""

from urllib.parse import urlencode

from mailhold.config import Settings

_LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def base_url(settings: Settings) -> str:
    """Without a closing slash. A draft's own page is at `/drafts/ID` below it."""
    web = settings.approvals.web
    host = _LOOPBACK_FOR_ANY.get(web.host, web.host)
    return web.url or f"http://{f'[{host}]' if ':' in host else host}:{web.port}"


def login_url(settings: Settings, token: str) -> str:
    return f"{base_url(settings)}/login?{urlencode({'token': token})}"
