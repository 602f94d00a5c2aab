"""Connections to PostgreSQL that take any text, and can be cut when the server stops answering."""

import contextlib
import json
import os
import re
import socket
import threading
import weakref
from collections.abc import Iterator
from functools import partial
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.json import set_json_dumps

from mailhold.config.store_url import DatabaseUrl
from mailhold.errors import StoreError
from mailhold.store.backend import BUSY_SECONDS

# The server drops a process that has said nothing for this long, and its work moves.
SILENCE_SECONDS = 7
# Shorter, so that a process which is cut off knows it before the others do.
ANSWER_SECONDS = 4
OLDEST_VERSION = 14

_DEFAULTS = {
    "application_name": "mailhold",
    "connect_timeout": ANSWER_SECONDS,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
_SESSION = f"""
    SET jit = off; SET lock_timeout = '{BUSY_SECONDS}s';
    SET tcp_keepalives_idle = 30; SET tcp_user_timeout = 60000;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""


class Connection(psycopg.Connection[tuple[Any, ...]]):
    # A handle of our own, since libpq may close its one while another thread is cutting.
    line: socket.socket | None = None

    def cut(self) -> None:
        """From any thread: whatever waits on this connection fails at once."""
        if self.line:
            with contextlib.suppress(OSError):
                self.line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        super().close()
        if self.line:
            self.line.close()

    @contextlib.contextmanager
    def impatient(self) -> Iterator[None]:
        timer = threading.Timer(ANSWER_SECONDS, self.cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


class Connector:
    def __init__(self, url: DatabaseUrl) -> None:
        self.url = url
        self._open: weakref.WeakSet[Connection] = weakref.WeakSet()
        self._mutex = threading.Lock()
        try:
            self._options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url.reveal())
        except psycopg.Error:
            # libpq's own words may repeat the password.
            raise StoreError(f"store.url has an option that PostgreSQL lacks: {url}") from None
        self._options["client_encoding"] = "UTF8"

    def connect(self, more_settings: str = "") -> Connection:
        connection = Connection.connect(autocommit=True, context=_ADAPTERS, **self._options)
        try:
            connection.line = socket.socket(fileno=os.dup(connection.fileno()))
            weakref.finalize(connection, connection.line.close)
            with connection.impatient():
                self._refuse_unfit(connection)
                connection.execute(f"{_SESSION}; {more_settings}")
        except BaseException:
            connection.close()
            raise
        with self._mutex:
            self._open.add(connection)
        return connection

    def cut_all(self) -> None:
        with self._mutex:
            for connection in self._open:
                connection.cut()

    def _refuse_unfit(self, connection: Connection) -> None:
        if connection.info.server_version < OLDEST_VERSION * 10_000:
            raise StoreError(f"{self.url} is too old. Use PostgreSQL {OLDEST_VERSION} or newer.")
        if connection.info.parameter_status("server_encoding") != "UTF8":
            raise StoreError(
                f"The database {self.url} is not in UTF-8. Make one that is: "
                "createdb --encoding UTF8 --template template0 NAME"
            )


# PostgreSQL's text cannot hold NUL, so that is written with a noncharacter, which is doubled.
_ESCAPE = "\uffff"
_ESCAPED = re.compile(f"{_ESCAPE}([0{_ESCAPE}])")


class _TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.replace(_ESCAPE, _ESCAPE * 2).replace("\0", f"{_ESCAPE}0").encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        if _ESCAPE not in text:
            return text
        return _ESCAPED.sub(lambda found: "\0" if found[1] == "0" else _ESCAPE, text)


_ADAPTERS = AdaptersMap(psycopg.adapters)
_ADAPTERS.register_dumper(str, _TextDumper)
for _type in ("text", "varchar"):
    _ADAPTERS.register_loader(_type, _TextLoader)
set_json_dumps(partial(json.dumps, separators=(",", ":")), _ADAPTERS)
