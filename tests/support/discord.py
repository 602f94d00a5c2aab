"""A loopback stand-in for Discord's API, which holds a bot to its limits and deadlines."""

import contextlib
import itertools
import json
import math
import time
import uuid
from dataclasses import dataclass

from aiohttp import web

from tests.support import discord_rules as rules
from tests.support.discord_gateway import Gateway

TOKEN = "c3RhbmQtaW4.bot.not-a-real-token"
BOT, APPLICATION, GUILD, ROLE = "900", "901", "800", "801"
VIEW, SEND, ATTACH, HISTORY, ADMINISTRATOR = 1 << 10, 1 << 11, 1 << 15, 1 << 16, 1 << 3
_EPOCH_MS = 1_420_070_400_000


@dataclass
class Message:
    id: str
    channel: str
    body: dict
    file: tuple | None = None


@dataclass
class Interaction:
    data: dict
    made_at: float
    response: dict | None = None


class Refusal(Exception):
    def __init__(self, status, code, message, headers=None, **more):
        self.response = _json({"code": code, "message": message, **more}, status, headers)


def _json(body, status=200, headers=None):
    # As Discord sends them: the library wants no charset, and takes a 429 without Via for a ban.
    headers = {"Content-Type": "application/json", "Via": "1.1 google", **(headers or {})}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


class Discord:
    """An async context manager. `rate` is so many posts, or edits, a channel in so many seconds."""

    def __init__(self, *channels, rate=None):
        self.breaches, self.messages, self.requests, self.interactions = [], [], [], []
        self.gateway = Gateway(TOKEN, self.breaches)
        self.channels = {
            it: {"id": it, "type": 0, "name": f"mail-{it}", "guild_id": GUILD} for it in channels
        }
        self.overwrites, self.role_permissions = [], VIEW | SEND | ATTACH | HISTORY
        self.application, self.commands = {"id": APPLICATION}, {}
        self.rate, self.is_down, self.is_limiting = rate, False, False
        # Given a request, it may return the response to send in place of the real one.
        self.before = self.after = lambda request: None
        self._numbers, self._nonces = itertools.count(), {}
        self._windows, self._told_to_wait = {}, {}

    async def __aenter__(self):
        app = web.Application(middlewares=[self._guard], client_max_size=25 * 2**20)
        messages = "/api/v10/channels/{channel}/messages"
        app.add_routes(
            [
                web.get("/gateway{rest:.*}", self.gateway.serve),
                web.get("/api/v10/channels/{channel}", self._channel),
                web.get("/api/v10/{path:.*}", self._read),
                web.post(messages, self._post),
                web.patch(messages + "/{message}", self._edit),
                web.post(f"/api/v10/applications/{APPLICATION}/commands", self._register),
                web.post("/api/v10/interactions/{id}/{token}/callback", self._callback),
            ]
        )
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.login = {"token": TOKEN, "api_url": f"http://{host}/api/v10"}
        self.gateway.url = f"ws://{host}/gateway"
        return self

    async def __aexit__(self, *_):
        self.cut()
        await self._runner.cleanup()

    def cut(self):
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        if self.gateway.session:
            self.gateway.session.socket = None

    async def interact(self, kind, user, channel, data, message=None, seconds_ago=0):
        """A command (2), a press (3) or a submitted modal (5)."""
        sent = {"id": self._snowflake(seconds_ago), "token": uuid.uuid4().hex, "type": kind}
        sent |= {"channel_id": channel, "data": data, "application_id": APPLICATION}
        who = {"user": {"id": user}}
        sent |= {"member": who} if "guild_id" in self.channels[channel] else who
        if message:
            sent["message"] = {"id": message}
        self.interactions.append(it := Interaction(sent, time.monotonic() - seconds_ago))
        if not self.application.get("interactions_endpoint_url"):
            await self.gateway.dispatch("INTERACTION_CREATE", sent)
        return it

    def command_data(self, words):
        """A client offers only what the bot has registered."""
        name, *values = words.split()
        [chosen] = [it for it in self.commands["mailhold"]["options"] if it["name"] == name]
        options = [
            {"name": option["name"], "type": option["type"], "value": value}
            for option, value in zip(chosen["options"], values, strict=True)
        ]
        return {"name": "mailhold", "options": [{"name": name, "type": 1, "options": options}]}

    def _snowflake(self, seconds_ago=0):
        milliseconds = int((time.time() - seconds_ago) * 1000) - _EPOCH_MS
        return str(milliseconds << 22 | next(self._numbers))

    @web.middleware
    async def _guard(self, request, handler):
        self.requests.append((request.method, request.path))
        if self.is_down:
            return web.Response(status=502, text="Bad gateway")
        if (response := self.before(request)) is not None:
            return response
        try:
            is_open = request.path.startswith(("/gateway", "/api/v10/interactions/"))
            if not is_open and request.headers.get("Authorization") != f"Bot {self.gateway.token}":
                raise Refusal(401, 0, "401: Unauthorized")
            response = await handler(request)
        except rules.Invalid as why:
            self.breaches.append(str(why))
            return Refusal(400, 50035, "Invalid Form Body").response
        except Refusal as refusal:
            return refusal.response
        return response if (instead := self.after(request)) is None else instead

    async def _read(self, request):
        limit = {"total": 1000, "remaining": self.gateway.sessions_left, "reset_after": 3_600_000}
        roles = [{"id": GUILD, "permissions": "0"}]
        roles += [{"id": ROLE, "permissions": str(self.role_permissions)}]
        known = {
            "users/@me": {"id": BOT, "username": "mailhold-bot"},
            "applications/@me": self.application,
            "gateway/bot": {"url": self.gateway.url, "shards": 1, "session_start_limit": limit},
            f"guilds/{GUILD}": {"id": GUILD, "roles": roles},
            f"guilds/{GUILD}/members/{BOT}": {"roles": [ROLE]},
        }
        if request.match_info["path"] not in known:
            raise Refusal(404, 0, "404: Not Found")
        return _json(known[request.match_info["path"]])

    def _reached(self, request, needs=0):
        if (channel := self.channels.get(request.match_info["channel"])) is None:
            raise Refusal(404, 10003, "Unknown Channel")
        if needs & ~self.role_permissions:
            raise Refusal(403, 50013, "Missing Permissions")
        return channel

    async def _channel(self, request):
        return _json({**self._reached(request), "permission_overwrites": self.overwrites})

    async def _register(self, request):
        rules.check_command(command := await request.json())
        self.commands[command["name"]] = command
        return _json(command, 201)

    def _metered(self, request):
        """The headers that say what is left of the limit, or a 429."""
        bucket, now = (request.method, request.match_info["channel"]), time.monotonic()
        if now < self._told_to_wait.get(bucket, 0):
            self.breaches.append("a request before the time that it was told")
        most, seconds = self.rate or (10_000, 1)
        ends, used = self._windows.get(bucket, (0, 0))
        ends, used = (now + seconds, 1) if now >= ends else (ends, used + 1)
        if self.is_limiting and request.method == "POST":
            ends, used = now + 1, most + 1
        self._windows[bucket] = ends, used
        headers = {
            "X-RateLimit-Limit": str(most),
            "X-RateLimit-Remaining": str(max(0, most - used)),
            "X-RateLimit-Reset-After": str(wait := math.ceil((ends - now) * 1000) / 1000),
            "X-RateLimit-Bucket": request.method,
        }
        if used >= most:
            self._told_to_wait[bucket] = ends
        if used > most:
            headers["Retry-After"] = str(math.ceil(wait))
            more = {"retry_after": wait, "global": False}
            raise Refusal(429, 0, "You are being rate limited.", headers, **more)
        return headers

    def _accept(self, body):
        rules.check_message(body)
        self.breaches += rules.left_on(body)

    async def _post(self, request):
        headers, file = self._metered(request), None
        if request.content_type == "multipart/form-data":
            form = await request.post()
            with contextlib.closing((part := form["files[0]"]).file):
                body, file = json.loads(form["payload_json"]), (part.filename, part.file.read())
            if len(file[1]) > 10 * 2**20:
                raise Refusal(413, 40005, "Request entity too large")
        else:
            body = await request.json()
        reference = body.get("message_reference")
        channel = self._reached(request, SEND | ATTACH * bool(file) | HISTORY * bool(reference))
        self._accept(body)
        if reference and reference.get("fail_if_not_exists", True):
            rules.require(any(it.id == reference["message_id"] for it in self.messages), "reply")
        # A nonce is the author's, whatever the channel.
        if not (body.get("enforce_nonce") and (message := self._nonces.get(body["nonce"]))):
            self.messages.append(message := Message(self._snowflake(), channel["id"], body, file))
            self._nonces[body.get("nonce")] = message
        return _json({"id": message.id, "channel_id": message.channel}, headers=headers)

    async def _edit(self, request):
        headers, body = self._metered(request), await request.json()
        wanted = request.match_info["message"], self._reached(request)["id"]
        for message in self.messages:
            if (message.id, message.channel) == wanted:
                lost = message.body["flags"] & ~body.get("flags", -1)
                rules.require(not lost & rules.COMPONENTS_V2, "IS_COMPONENTS_V2 cannot be removed")
                self._accept(body)
                message.body = message.body | body
                return _json({"id": message.id}, headers=headers)
        raise Refusal(404, 10008, "Unknown Message")

    async def _callback(self, request):
        body, named = await request.json(), (request.match_info["id"], request.match_info["token"])
        [it] = [it for it in self.interactions if (it.data["id"], it.data["token"]) == named]
        # So a modal, which is only ever a callback, can only be the first response.
        if it.response:
            self.breaches.append("a second first response")
            raise Refusal(400, 40060, "Interaction has already been acknowledged.")
        if time.monotonic() - it.made_at > 3:
            self.breaches.append("a first response after 3 s")
            raise Refusal(404, 10062, "Unknown interaction")
        if body["type"] == 9:
            rules.require(it.data["type"] != 5, "a modal in answer to a modal")
            rules.check_modal(body["data"])
        else:
            rules.require(body["type"] == 4, "a response that the stand-in does not know")
            self._accept(body["data"])
            if not body["data"]["flags"] & rules.EPHEMERAL:
                self.breaches.append("an answer that everyone sees")
        it.response = body
        return web.Response(status=204)
