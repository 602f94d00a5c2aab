"""Sign-in in a browser, whose answer comes to a loopback port or is pasted."""

import contextlib
import hmac
import os
import queue
import socketserver
import sys
import threading
import webbrowser
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from mailhold.config.oauth import OAuth
from mailhold.errors import Refused
from mailhold.oauth import authority
from mailhold.oauth.token_file import Tokens

PATIENCE_SECONDS = 900
_LONGEST_PASTE = 2**16
_OTHER_ATTEMPT = "That address belongs to another sign-in. Start again from the address above."
_NO_ANSWER = "That is not the address that the browser ended on, which has code= and state= in it."


class _Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, oauth: OAuth) -> None:
        super().__init__(("127.0.0.1", 0), _Page)
        self.answers: queue.Queue[dict[str, str]] = queue.Queue()
        self.attempt = authority.new_request(oauth, self.server_address[1])

    def answer_in(self, address: str) -> dict[str, str]:
        query = address.strip().strip("\"'<>").partition("?")[2].partition("#")[0]
        answer = dict(parse_qsl(query))
        if not answer.keys() & {"code", "error"}:
            raise Refused(_NO_ANSWER)
        if not hmac.compare_digest(answer.get("state", "").encode(), self.attempt.state.encode()):
            raise Refused(_OTHER_ATTEMPT)
        return answer

    def handle_error(self, request: object, client_address: object) -> None:
        """Browsers open spare connections and drop them."""


class _Page(BaseHTTPRequestHandler):
    server: _Listener
    timeout = 10

    def do_GET(self) -> None:
        try:
            answer = self.server.answer_in(self.path)
        except Refused:
            self._show(400, "This is not the sign-in that mailhold is waiting for.")
            return
        try:
            self._show(200, "mailhold has the answer. Close this tab and go back to the terminal.")
        finally:
            self.server.answers.put(answer)

    def _show(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        """The request line holds the code."""


def sign_in(oauth: OAuth, say: Callable[[str], None], *, open_browser: bool) -> Tokens:
    with _Listener(oauth) as listener:
        attempt = listener.attempt
        _in_background(listener.serve_forever, 0.05)
        try:
            say(f"Open this address in a browser, and sign in as {oauth.address}:")
            say("")
            say(attempt.url)
            say("")
            say("A browser on another machine ends on a page that does not load.")
            say("Copy that page's address, paste it here and press Enter.")
            _in_background(_read_pastes, listener, say)
            if open_browser and _has_desktop():
                _in_background(webbrowser.open, attempt.url)
            answer = listener.answers.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            raise Refused(
                f"Nobody signed in within {PATIENCE_SECONDS / 60:g} minutes. Run it again."
            ) from None
        finally:
            listener.shutdown()
    if "error" in answer:
        raise authority.denial(oauth, answer["error"], answer.get("error_description"))
    return authority.redeem_code(oauth, attempt, answer["code"])


def _read_pastes(listener: _Listener, say: Callable[[str], None]) -> None:
    with (
        contextlib.suppress(OSError, ValueError, AttributeError),
        # Unbuffered: a thread that waits inside sys.stdin can abort Python's exit.
        os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys,
    ):
        while line := keys.readline(_LONGEST_PASTE):
            try:
                listener.answers.put(listener.answer_in(line.decode(errors="replace")))
                return
            except Refused as refusal:
                if line.strip():
                    say(str(refusal))


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return any(map(os.environ.get, names)) or sys.platform == "darwin"


def _in_background(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
