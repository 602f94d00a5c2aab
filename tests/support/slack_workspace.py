"""A stand-in for the part of Slack's Web API that a person's own token reads."""

import asyncio
import base64
import itertools
from decimal import Decimal

from aiohttp import web

from mailhold import clock
from tests.support.threaded import ThreadedServer

ME, PAT = "U0ME", "U0PAT"
_KINDS = {"D": "im", "G": "mpim", "C": "public_channel", "P": "private_channel"}


def refusal(error, status=200, **headers):
    return web.json_response({"ok": False, "error": error}, status=status, headers=headers)


class Workspace(ThreadedServer):
    """A conversation's kind is the first letter of its id: see `_KINDS`."""

    def __init__(self):
        self.token, self.refresh_token = "xoxp-1-standin", None
        self.scopes = [f"{k}:{v}" for k in ("im", "mpim", "channels") for v in ("read", "history")]
        self.page_size = 200
        self.conversations, self.calls = {}, []
        # By method, a function of the arguments that gives the response instead, or None.
        self.faults = {}
        self._numbers = itertools.count(1)

    def login(self, **more):
        return {"token": self.token, "api_url": f"http://{self.host}:{self.port}/api", **more}

    def say(self, channel, text, user=PAT, *, days_ago=0, **fields):
        """Returns the message's source id."""
        ts = f"{clock.now().timestamp() - days_ago * 86400:.6f}"
        messages = self.conversations.setdefault(channel, [])
        if thread := fields.get("thread_ts"):
            [parent] = [it for it in messages if it["ts"] == thread]
            parent |= {"thread_ts": thread, "latest_reply": ts}
        messages.append({"type": "message", "ts": ts, "user": user, "text": text, **fields})
        return f"{channel}:{ts}"

    async def _listen(self):
        self._server_factory = web.Server(self._serve)
        return await asyncio.get_running_loop().create_server(self._server_factory, self.host, 0)

    def _hang_up(self):
        for connection in self._server_factory.connections:
            connection.force_close()

    async def _serve(self, request):
        method, given = (
            request.path.removeprefix("/api/"),
            {**request.query, **await request.post()},
        )
        self.calls.append(method)
        if (fault := self.faults.get(method)) and (instead := fault(given)) is not None:
            return instead
        login = request.headers.get("Authorization")
        if method == "oauth.v2.access":
            return self._rotate(login, given)
        if login != f"Bearer {self.token}":
            return refusal("token_expired")
        answer = getattr(self, f"_{method.replace('.', '_')}")(given)
        scopes = {"X-OAuth-Scopes": ",".join(self.scopes)}
        return web.json_response({"ok": True, **answer}, headers=scopes)

    def _rotate(self, login, given):
        if login != f"Basic {base64.b64encode(b'1.2:hush').decode()}":
            return refusal("bad_client_secret")
        if (given["grant_type"], given["refresh_token"]) != ("refresh_token", self.refresh_token):
            return refusal("invalid_refresh_token")
        number = next(self._numbers)
        self.token, self.refresh_token = f"xoxe.xoxp-1-new{number}", f"xoxe-1-new{number}"
        tokens = {"access_token": self.token, "refresh_token": self.refresh_token}
        return web.json_response({"ok": True, "token_type": "user", "expires_in": 43200, **tokens})

    def _auth_test(self, _):
        return {"url": "https://team.slack.test/", "team_id": "T1", "user_id": ME}

    def _users_info(self, given):
        name = given["user"][2:].lower()
        return {"user": {"name": name, "profile": {"display_name": name.title()}}}

    def _users_conversations(self, given):
        found = [
            {"id": it, f"is_{_KINDS[it[0]]}": True, "is_private": it[0] in "GP"}
            | ({} if it[0] == "D" else {"name": it[1:].lower()})
            for it in self.conversations
            if _KINDS[it[0]] in given["types"].split(",")
        ]
        return self._page("channels", found, given)

    def _conversations_history(self, given):
        top = [it for it in self._within(given) if it.get("thread_ts") in (None, it["ts"])]
        return self._page("messages", top[::-1], given)

    def _conversations_replies(self, given):
        parent = [it for it in self.conversations[given["channel"]] if it["ts"] == given["ts"]]
        replies = [
            it for it in self._within(given) if it.get("thread_ts") == given["ts"] != it["ts"]
        ]
        page = self._page("messages", replies, given)
        return page | {"messages": parent + page["messages"]}

    def _within(self, given):
        oldest, latest = Decimal(given.get("oldest", 0)), Decimal(given.get("latest", "inf"))
        messages = sorted(self.conversations[given["channel"]], key=lambda it: Decimal(it["ts"]))
        return [it for it in messages if oldest < Decimal(it["ts"]) < latest]

    def _page(self, key, found, given):
        start = int(given.get("cursor", 0))
        end = start + min(self.page_size, int(given["limit"]))
        more = {"next_cursor": str(end) if found[end:] else ""}
        return {key: found[start:end], "response_metadata": more}
