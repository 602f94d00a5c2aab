"""The HTTP door."""

from contextlib import AbstractAsyncContextManager

from mailhold.agent import Agents
from mailhold.config.schema import Http
from mailhold.doors.http.app import build_app
from mailhold.listener import bind, serving_http


def serve(agents: Agents, door: Http) -> AbstractAsyncContextManager[None]:
    app = build_app(agents, door)
    return serving_http(app, bind("The HTTP door", "doors.http", door.host, door.port))
