"""A client of mailhold's HTTP door. It uses no proxy and follows no redirect."""

import asyncio
import contextlib
import http.client
import json
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

DOOR_FILE = "door.json"

_PATIENCE_SECONDS = 90
_FAULTS_OF_THE_REQUEST = (400, 403, 404, 409, 413, 422)


class Refusal(Exception):
    """The request itself was turned down, so repeating it will not help."""


class Unavailable(Exception):
    """The same request may work later."""


class Door:
    def __init__(self, file: Path) -> None:
        self._file = file

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """A POST if there is a body. Gives JSON, or the bytes of anything else."""
        return _Request(self._file, path, body).make()

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        request = _Request(self._file, path, body)
        try:
            return await asyncio.to_thread(request.make)
        except asyncio.CancelledError:
            # A long poll left open would take mail that nobody handles.
            request.hang_up()
            raise


class _Request:
    def __init__(self, file: Path, path: str, body: dict[str, Any] | None) -> None:
        try:
            # Read each time, so that a new token needs no restart.
            saved = json.loads(file.read_bytes())
            self._url, self._token = urlsplit(saved["url"]), saved["token"]
            is_tls = self._url.scheme == "https"
            kind = http.client.HTTPSConnection if is_tls else http.client.HTTPConnection
            self._connection = kind(self._url.netloc, timeout=_PATIENCE_SECONDS)
        except (OSError, ValueError, KeyError, TypeError, http.client.InvalidURL):
            raise Unavailable(
                f"{file} is missing or damaged. Run `mailhold hermes install` again."
            ) from None
        self._path, self._body = f"{self._url.path.rstrip('/')}/v1{path}", body
        self._is_wanted = True

    def make(self) -> Any:
        try:
            status, content = self._exchange()
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Unavailable(
                f"mailhold does not answer at {self._url.geturl()} ({type(error).__name__}). "
                "Is `mailhold run` running?"
            ) from None
        if 200 <= status < 300:
            return content
        if status == 401:
            raise Unavailable("mailhold refuses the token. Run `mailhold hermes install` again.")
        if not (isinstance(content, dict) and "detail" in content):
            raise Unavailable(f"{self._url.geturl()} answered {status}, and not as mailhold does.")
        raise (Refusal if status in _FAULTS_OF_THE_REQUEST else Unavailable)(str(content["detail"]))

    def hang_up(self) -> None:
        self._is_wanted = False
        if line := self._connection.sock:
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

    def _exchange(self) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        body = None if self._body is None else json.dumps(self._body).encode()
        with contextlib.closing(self._connection) as connection:
            connection.connect()
            if not self._is_wanted:
                raise ConnectionAbortedError
            connection.request("GET" if body is None else "POST", self._path, body, headers)
            response = connection.getresponse()
            content = response.read()
            is_json = content and response.headers.get_content_type() == "application/json"
            return response.status, json.loads(content) if is_json else content
