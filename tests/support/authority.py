"""A strict OAuth authorisation server, and mail servers that ask it about each token."""

import contextlib
import hashlib
import json
import secrets
import tempfile
import threading
import time
import urllib.request
from base64 import b64decode, urlsafe_b64encode
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from aiosmtpd.smtp import AuthResult

from tests.support.dovecot import Dovecot
from tests.support.smtp import SmtpSink

CLIENT_ID = "mailhold-tests"
CLIENT_SECRET = "client-s3cret+of/tests"
_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"


@dataclass
class Grant:
    user: str
    refresh_token: str = ""
    revoked: bool = False


class Authority:
    """Wants PKCE. Each refresh token works once, and using one again revokes its grant.

    The browser signs in as `user`, or as the one hinted at. `outage` is a `(status, body)` that
    the token endpoint gives in place of its answer, and `on_refresh()` runs before a rotation.
    """

    def __init__(self):
        self.reset()

    def reset(self):
        self.user, self.outage, self.on_refresh, self.extra = None, None, None, {}
        self.lifetime, self.rotates, self.consents, self.allows_devices = 3600, True, True, True
        self.clock, self.interval, self.slowdowns, self.pending_polls = time.monotonic, 1, 0, 0
        self.requests, self.issued, self.asked, self.too_early = [], [], [], 0
        self._codes, self._access, self._refresh, self._polled_at = {}, {}, {}, None
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.authority = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        urls = {"authorize_url": f"{self.url}/authorize", "token_url": f"{self.url}/token"}
        return {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, **urls}

    @property
    def refreshes(self):
        return self.requests.count("refresh_token")

    def revoke(self):
        for grant in self._refresh.values():
            grant.revoked = True

    def withdraw_access_tokens(self):
        self._access.clear()

    def owner_of(self, token):
        grant, expires_at = self._access.get(token, (None, 0))
        return grant.user if grant and not grant.revoked and time.time() < expires_at else None

    def consent(self, url):
        """The address that a browser is sent on to from that one."""
        assert url.startswith(f"{self.url}/authorize?"), url
        asked = dict(parse_qsl(urlsplit(url).query))
        self.asked.append(asked)
        assert (asked["client_id"], asked["response_type"]) == (CLIENT_ID, "code")
        assert asked["code_challenge_method"] == "S256"
        assert urlsplit(asked["redirect_uri"]).hostname in ("127.0.0.1", "localhost")
        self._codes[code := secrets.token_urlsafe()] = asked
        answer = {"code": code} if self.consents else {"error": "access_denied"}
        return f"{asked['redirect_uri']}?{urlencode({**answer, 'state': asked['state']})}"

    def answer(self, path, form):
        if path == "/introspect":
            user = self.owner_of(form.get("token"))
            return 200, {"active": True, "username": user} if user else {"active": False}
        if path == "/devicecode" and self.allows_devices:
            self._polled_at = self.clock()
            codes = {"device_code": "long-device-code", "user_code": "WDJB-MJHT"}
            where = {"verification_uri": f"{self.url}/device"}
            return 200, {**codes, **where, "expires_in": 900, "interval": self.interval}
        if path != "/token":
            return _no("unauthorized_client")
        self.requests.append(kind := form["grant_type"])
        if self.outage:
            return self.outage
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return _no("invalid_client")
        by_kind = {"authorization_code": self._by_code, _DEVICE_GRANT: self._by_device}
        with self._lock:
            return {**by_kind, "refresh_token": self._by_refresh}[kind](form)

    def _by_code(self, form):
        asked = self._codes.pop(form["code"], None)
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        proof = urlsafe_b64encode(digest).decode().rstrip("="), form.get("redirect_uri")
        if not asked or proof != (asked["code_challenge"], asked["redirect_uri"]):
            return _no("invalid_grant")
        return self._issue(Grant(self.user or asked["login_hint"]))

    def _by_device(self, form):
        waited, self._polled_at = self.clock() - self._polled_at, self.clock()
        self.too_early += waited < self.interval
        if waited < self.interval or self.slowdowns:
            self.interval, self.slowdowns = self.interval + 5, max(0, self.slowdowns - 1)
            return _no("slow_down")
        if self.pending_polls:
            self.pending_polls -= 1
            return _no("authorization_pending")
        return self._issue(Grant(self.user)) if self.consents else _no("authorization_declined")

    def _by_refresh(self, form):
        grant = self._refresh.get(token := form["refresh_token"], Grant("nobody"))
        grant.revoked |= grant.refresh_token != token
        if grant.revoked:
            return _no("invalid_grant", f"The token {token} has expired or was revoked.")
        if self.on_refresh:
            self.on_refresh()
        return self._issue(grant)

    def _issue(self, grant):
        tokens = {"access_token": f"at.{secrets.token_urlsafe(150)}"}
        self._access[tokens["access_token"]] = grant, time.time() + self.lifetime
        if self.rotates or not grant.refresh_token:
            grant.refresh_token = tokens["refresh_token"] = f"rt.{secrets.token_urlsafe()}"
            self._refresh[grant.refresh_token] = grant
        self.issued += tokens.values()
        return 200, {**tokens, "token_type": "Bearer", "expires_in": self.lifetime, **self.extra}


def _no(code, description=None):
    return 400, {"error": code, "error_description": description}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        authority = self.server.authority
        self.send_response(302)
        self.send_header("Location", authority.consent(authority.url + self.path))
        self.end_headers()

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, body = self.server.authority.answer(self.path, form)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def browse(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=20) as page:
        return page.read().decode()


@contextlib.contextmanager
def dovecot_asking(authority):
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as file:
        file.write(
            f"introspection_url = {authority.url}/introspect\nintrospection_mode = post\n"
            "username_attribute = username\nactive_attribute = active\nactive_value = true\n"
        )
        file.flush()
        Path(file.name).chmod(0o644)
        passdb = f"passdb {{\n driver = oauth2\n mechanisms = xoauth2\n args = {file.name}\n}}"
        with Dovecot(extra_config=passdb) as server:
            yield server


class TokenSink(SmtpSink):
    """Takes tokens only. Like Gmail, it refuses one with a challenge, and awaits the answer."""

    password = "no password works"

    def __init__(self, authority):
        super().__init__()
        self.authority, self.challenge_answers = authority, []

    async def auth_XOAUTH2(self, server, arguments):
        user, bearer, *_ = b64decode(arguments[1]).decode().split("\1")
        if self.authority.owner_of(bearer.removeprefix("auth=Bearer ")) == user[5:]:
            self.logins.append(user[5:])
            return AuthResult(success=True)
        self.challenge_answers.append(await server.challenge_auth('{"status":"401"}'))
        return AuthResult(success=False, handled=False)
