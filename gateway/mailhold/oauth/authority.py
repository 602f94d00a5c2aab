"""Requests to the authorisation server. Each blocks, and no error repeats a token."""

import contextlib
import re
import secrets
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2
from authlib.integrations.base_client import OAuthError
from authlib.integrations.httpx_client import OAuth2Client
from pydantic import BaseModel, Field

from mailhold import clock
from mailhold.config.oauth import OAuth
from mailhold.config.values import is_loopback
from mailhold.errors import MailholdError
from mailhold.oauth.errors import Denied
from mailhold.oauth.token_file import Tokens, purpose_of

TIMEOUT_SECONDS = 15
_MARGIN_SECONDS = 300
_YEARS = 10 * 366 * 24 * 3600
_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_PASSING = ("temporarily_unavailable", "server_error", "internal_failure", "rate_limit_exceeded")
_CHECK_CLIENT = "Check oauth.client_id and oauth.client_secret."
_ONE_TENANT = "Put your tenant's ID in place of common in oauth.authorize_url and oauth.token_url."
# By a word of the refusal. The first that fits is given.
_ADVICE = {
    "AADSTS50194": _ONE_TENANT,
    "AADSTS50059": _ONE_TENANT,
    "AADSTS7000218": "In the app's registration, allow public client flows.",
    "AADSTS700025": "Remove oauth.client_secret: a desktop app has none.",
    "AADSTS65001": "An administrator of the organisation has to consent to the app.",
    "invalid_client": _CHECK_CLIENT,
    "unauthorized_client": _CHECK_CLIENT,
    "client_secret": _CHECK_CLIENT,
    "invalid_scope": "Check oauth.scopes.",
}


@dataclass(frozen=True, slots=True)
class Request:
    """A sign-in that a browser is to carry out."""

    url: str
    redirect_uri: str
    state: str
    verifier: str = field(repr=False)


class DeviceCode(BaseModel):
    device_code: str = Field(repr=False)
    user_code: str
    verification_uri: str
    expires_in: float
    interval: float = Field(default=5, ge=0)


class _Answer(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    refresh_token: str | None = None
    expires_in: float = Field(default=3600, gt=0)
    refresh_token_expires_in: float | None = None


def new_request(oauth: OAuth, port: int) -> Request:
    redirect_uri = f"http://{oauth.service.redirect_host}:{port}/"
    verifier = secrets.token_urlsafe(64)
    with _client(oauth) as client:
        url, state = client.create_authorization_url(
            oauth.authorize_url,
            code_verifier=verifier,
            redirect_uri=redirect_uri,
            login_hint=oauth.address,
            **dict(oauth.service.parameters),
        )
    return Request(url, redirect_uri, state, verifier)


def redeem_code(oauth: OAuth, request: Request, code: str) -> Tokens:
    with _client(oauth, code, request.verifier) as client:
        answer = client.fetch_token(
            oauth.token_url,
            grant_type="authorization_code",
            code=code,
            code_verifier=request.verifier,
            redirect_uri=request.redirect_uri,
        )
        return _tokens(oauth, answer)


def new_device_code(oauth: OAuth, url: str) -> DeviceCode:
    form = {"client_id": oauth.client_id, "scope": " ".join(oauth.scopes)}
    with _client(oauth) as client:
        answer = client.request("POST", url, withhold_token=True, data=form).json()
        if isinstance(answer, dict) and "error" in answer:
            raise OAuthError(answer["error"], answer.get("error_description"))
        return DeviceCode.model_validate(answer)


def redeem_device_code(oauth: OAuth, code: DeviceCode) -> Tokens:
    with _client(oauth, code.device_code) as client:
        answer = client.fetch_token(
            oauth.token_url, grant_type=_DEVICE_GRANT, device_code=code.device_code
        )
        return _tokens(oauth, answer)


def refresh(oauth: OAuth, old: Tokens) -> Tokens:
    with _client(oauth, old.refresh_token, old.access_token) as client:
        return _tokens(oauth, client.refresh_token(oauth.token_url, old.refresh_token), old)


def denial(oauth: OAuth, code: object, description: object, *hidden: str) -> Denied:
    words = f"{code}: {description}" if description else str(code)
    for secret in filter(None, hidden):
        words = words.replace(secret, "***")
    words = " ".join(re.split(r"\s+Trace ID:", words)[0].split())
    words = "".join(filter(str.isprintable, words))[:300].rstrip(".")
    advice = next((f" {text}" for sign, text in _ADVICE.items() if sign in words), "")
    return Denied(f'{_name(oauth)} said "{words}".{advice}', str(code))


def _tokens(oauth: OAuth, given: Mapping[str, Any], old: Tokens | None = None) -> Tokens:
    answer = _Answer.model_validate(dict(given))
    refresh_token = answer.refresh_token or (old and old.refresh_token)
    if not refresh_token:
        raise Denied(
            f"{_name(oauth)} gave no refresh token, so the sign-in would not last. "
            "Most servers want offline_access in oauth.scopes.",
            "invalid_scope",
        )
    lifetime, remaining = min(answer.expires_in, _YEARS), answer.refresh_token_expires_in
    ends_at = old.ends_at if old and old.refresh_token == refresh_token else None
    return Tokens(
        access_token=answer.access_token,
        refresh_token=refresh_token,
        refresh_at=clock.after(lifetime - min(_MARGIN_SECONDS, lifetime / 2)),
        expires_at=clock.after(lifetime),
        signed_in_at=old.signed_in_at if old else clock.now(),
        ends_at=clock.after(min(remaining, _YEARS)) if remaining else ends_at,
        issued_for=purpose_of(oauth),
    )


@contextlib.contextmanager
def _client(oauth: OAuth, *hidden: str) -> Iterator[OAuth2Client]:
    secret = oauth.client_secret.reveal() if oauth.client_secret else ""
    try:
        with OAuth2Client(
            oauth.client_id,
            secret or None,
            token_endpoint_auth_method="client_secret_post" if secret else "none",
            scope=" ".join(oauth.scopes) or None,
            code_challenge_method="S256",
            timeout=TIMEOUT_SECONDS,
            verify=_trust(oauth),
            trust_env=not is_loopback(urlsplit(oauth.token_url).hostname or ""),
            event_hooks={"response": [_raise_if_busy]},
        ) as client:
            yield client
    except OAuthError as error:
        denied = denial(oauth, error.error, error.description, secret, *hidden)
        raise (MailholdError(str(denied)) if denied.code in _PASSING else denied) from None
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        advice = "It may work later." if _is_busy(status) else "Check oauth.token_url."
        raise MailholdError(f"{_name(oauth)} answered with HTTP {status}. {advice}") from None
    except (httpx2.HTTPError, OSError) as error:
        cause = str(error) if isinstance(error, httpx2.ConnectError) else type(error).__name__
        raise MailholdError(
            f"{_name(oauth)} cannot be reached ({cause}). Check the network and oauth.token_url."
        ) from None
    except (ValueError, TypeError, OverflowError):
        raise MailholdError(
            f"{_name(oauth)} did not answer as OAuth does. Check oauth.token_url."
        ) from None


def _is_busy(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def _raise_if_busy(response: httpx2.Response) -> None:
    """Whatever the body says, such an answer does not mean that the grant is gone."""
    if _is_busy(response.status_code):
        response.raise_for_status()


def _trust(oauth: OAuth) -> ssl.SSLContext:
    if urlsplit(oauth.token_url).scheme == "http":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # The mail servers' private CA is added to the public ones, since this is another host.
    context = ssl.create_default_context()
    if oauth.ca_file:
        context.load_verify_locations(oauth.ca_file)
    return context


def _name(oauth: OAuth) -> str:
    return f"The authorisation server {urlsplit(oauth.token_url).netloc}"
