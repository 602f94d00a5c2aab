"""One connection on aioimaplib's protocol: one command at a time, closed after any failure.

The library tags commands, checks them against the connection's state and completes them. Its
reading of responses is replaced: it recurses for each line, is quadratic in FETCH, deletes "* "
from the middle of lines and drops an EXISTS that comes during another command.
"""

import asyncio
import logging
import ssl
from collections import deque
from typing import cast

import aioimaplib

from mailhold.imap.arguments import Argument
from mailhold.imap.errors import CommandRefused, ImapError, Silence
from mailhold.imap.reader import LineTooLong, Reader, Response

# Below this level it logs passwords and mail.
logging.getLogger("aioimaplib").setLevel(logging.WARNING)

# Entering and leaving IDLE is no work for a server, and is where a dead connection mostly shows.
IDLE_ANSWER_SECONDS = 6
_UPLOAD_STEP = 2**16
_STATE_AFTER = {
    "LOGIN": aioimaplib.AUTH,
    "AUTHENTICATE": aioimaplib.AUTH,
    "EXAMINE": aioimaplib.SELECTED,
    "SELECT": aioimaplib.SELECTED,
}


class Connection(aioimaplib.IMAP4ClientProtocol):  # type: ignore[misc]
    transport: asyncio.Transport

    def __init__(self, address: str, timeout: float) -> None:
        super().__init__(asyncio.get_running_loop())
        self.address = address
        self.secrets: list[str] = []
        self.exists = 0
        self.new_mail = False
        self._timeout = timeout
        self._reader = Reader()
        self._turn = asyncio.Lock()
        self._queued = 0
        self._failure: str | None = None
        self._failure_kind = ImapError
        self._greeting: Response | None = None
        self._greeted = asyncio.Event()
        self._command: aioimaplib.Command | None = None
        self._responses: list[Response] = []
        self._on_request: deque[bytes] = deque()
        self._upload = memoryview(b"")
        self._writable = True
        self._idle_seconds = 0.0
        self._idling = False
        self._awaiting_tls = False
        self._timer: asyncio.TimerHandle | None = None

    async def greeting(self) -> Response:
        self._expect_life()
        await self._greeted.wait()
        self._stop_timer()
        self._raise_failure()
        return cast(Response, self._greeting)

    async def run(self, verb: str, *arguments: Argument, answer: bytes = b"") -> list[Response]:
        """Every response, ending with the OK. `answer` is sent when the server asks for it."""
        self._queued += 1
        try:
            self._end_idle()
            await self._turn.acquire()
        finally:
            self._queued -= 1
        try:
            return await self._exchange(verb, arguments, answer)
        finally:
            self._turn.release()

    async def idle_for(self, seconds: float) -> bool:
        """IDLE until the time is up, another command wants its turn, or there is new mail: True."""
        self._raise_failure()
        if not self.new_mail:
            self._idle_seconds = seconds
            await self.run("IDLE")
        has_news, self.new_mail = self.new_mail, False
        return has_news

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        await self.run("STARTTLS")
        self._raise_failure()
        self._awaiting_tls = False
        async with asyncio.timeout(self._timeout):
            self.transport = await self.loop.start_tls(
                self.transport, self, context, server_hostname=host
            )

    async def hang_up(self) -> None:
        """Say goodbye without waiting for the answer, which could take for ever."""
        if self._failure is None and self._command is None and self.state in _STATE_AFTER.values():
            self.send(f"{self.new_tag()} LOGOUT")
        self.fail("was disconnected")
        await asyncio.sleep(0)  # An aborted socket closes in the loop's next pass.

    def fail(self, what_happened: str) -> ImapError:
        """Close the connection and wake whoever waits on it. The first cause is kept."""
        if self._failure is None:
            self._failure = f"The IMAP server {self.address} {what_happened}."
            self._stop_timer()
            self._greeted.set()
            if self._command:
                self._command.close(b"", "KO")
            if self.transport:
                self.transport.abort()
        return self._failure_kind(self._failure)

    def quote(self, response: Response) -> str:
        """A server's words, fit for an error message: some echo the command that they refuse."""
        text = response.text.decode(errors="replace")
        for secret in filter(None, self.secrets):
            text = text.replace(secret, "***")
        return '"{}"'.format("".join(filter(str.isprintable, text[:300])))

    async def _exchange(
        self, verb: str, arguments: tuple[Argument, ...], answer: bytes
    ) -> list[Response]:
        self._raise_failure()
        first_line, rest = _split_at_literals(arguments)
        prefix, _, name = verb.rpartition(" ")
        words = [first_line] if first_line else []
        self._command = aioimaplib.Command(name, self.new_tag(), *words, prefix=prefix)
        self._on_request = deque([answer + b"\r\n"] if answer else rest)
        if arguments == ("XOAUTH2",):
            # A refusal comes as a challenge, and the NO only after an empty answer to that.
            self._on_request.append(b"\r\n")
        responses = self._responses = []
        self._expect_life()
        try:
            await self.execute(self._command)
        except aioimaplib.Abort:
            raise CommandRefused(f"{verb} needs an open folder: examine one first.") from None
        except BaseException:
            # The answer may still come, and would be taken for the next command's.
            self.fail(f"was disconnected when {verb} was interrupted")
            raise
        finally:
            self._stop_timer()
            self._command, self._responses, self._idling = None, [], False
            self._on_request.clear()
        if not responses or responses[-1].tag == "*":
            self._raise_failure()
        done = responses[-1]
        if done.kind != "OK":
            if name in ("EXAMINE", "SELECT"):
                self.state = aioimaplib.AUTH
            refusal = f"The IMAP server {self.address} refused {verb}: {self.quote(done)}."
            raise CommandRefused(refusal, done.code[0], responses)
        self.state = _STATE_AFTER.get(name, self.state)
        return responses

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure_kind(self._failure)

    def send(self, line: str, scrub: str | None = None) -> None:
        self.transport.write(f"{line}\r\n".encode())

    def connection_lost(self, exc: Exception | None) -> None:
        self.fail("closed the connection" + self._greeting_hint())

    def data_received(self, data: bytes) -> None:
        timer = self._timer
        try:
            for response in self._reader.feed(data):
                if self._failure is None:
                    self._dispatch(response)
        except LineTooLong:
            self.fail("sent an endless line")
        # Only if the answer is not complete, since most come in one piece and timers are dear.
        is_awaited = self._command or self._greeting is None
        if timer and timer is self._timer and is_awaited and not self._idling:
            self._expect_life()
        if self._awaiting_tls and self._reader.has_leftover:
            self._refuse_injection()

    def _dispatch(self, response: Response) -> None:
        if self._awaiting_tls:
            self._refuse_injection()
        elif response.tag == "*" and response.kind == "BYE":
            self.fail(f"ended the connection: {self.quote(response)}")
        elif self._greeting is None:
            self._welcome(response)
        elif response.tag == "*":
            self._note(response)
        elif response.tag.startswith("+"):
            self._continue()
        elif self._command and response.tag == self._command.tag:
            self._complete(self._command, response)
        else:
            self.fail("sent something that answers no command")

    def _welcome(self, response: Response) -> None:
        if response.tag != "*" or response.kind not in ("OK", "PREAUTH"):
            self.fail("does not greet as IMAP does. Check imap.host and imap.port")
            return
        self.state = aioimaplib.NONAUTH if response.kind == "OK" else aioimaplib.AUTH
        self._greeting = response
        self._stop_timer()
        self._greeted.set()

    def _note(self, response: Response) -> None:
        if self._command and self._command.name != "IDLE":
            self._responses.append(response)
        if response.kind == "EXPUNGE":
            self.exists -= 1
        # Some servers repeat the count with each command, which must not look like new mail.
        elif response.kind == "EXISTS" and response.number not in (None, self.exists):
            self.exists, self.new_mail = response.number or 0, True
            self._end_idle()

    def _continue(self) -> None:
        if self._command and self._command.name == "IDLE":
            self._idling = True
            self._stop_timer()
            self._timer = self.loop.call_later(self._idle_seconds, self._end_idle)
            if self.new_mail or self._queued:
                self._end_idle()
        elif self._on_request:
            self._upload = memoryview(self._on_request.popleft())
            self.transport.set_write_buffer_limits(_UPLOAD_STEP)
            self._send_upload()
        else:
            self.fail("asked for data that the command does not have")

    def _complete(self, command: aioimaplib.Command, response: Response) -> None:
        if self._upload:
            self.fail(f"broke off an upload: {self.quote(response)}")
            return
        self._responses.append(response)
        self._command, self._idling = None, False
        self._stop_timer()
        self._awaiting_tls = command.name == "STARTTLS" and response.kind == "OK"
        self._response_done(f"{response.tag} {'OK' if response.kind == 'OK' else 'NO'}".encode())

    def _refuse_injection(self) -> None:
        self.fail("sent data between STARTTLS and the handshake. The network may be tampered with")

    def _end_idle(self) -> None:
        if self._idling and self._failure is None:
            self._idling = False
            self.send("DONE")
            self._expect_life()

    def _send_upload(self) -> None:
        """Write in steps, so that a slow upload shows progress and is not taken for silence."""
        while self._upload and self._writable and not self.transport.is_closing():
            step, self._upload = self._upload[:_UPLOAD_STEP], self._upload[_UPLOAD_STEP:]
            self.transport.write(bytes(step))

    def pause_writing(self) -> None:
        self._writable = False

    def resume_writing(self) -> None:
        self._writable = True
        if self._timer:
            self._expect_life()
        self.loop.call_soon(self._send_upload)

    def _expect_life(self) -> None:
        self._stop_timer()
        seconds = self._timeout
        if self._command and self._command.name == "IDLE":
            seconds = min(seconds, IDLE_ANSWER_SECONDS)
        self._timer = self.loop.call_later(seconds, self._give_up, seconds)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _give_up(self, seconds: float) -> None:
        if self._failure is None:
            self._failure_kind = Silence
        self.fail(f"was silent for {seconds:g} seconds" + self._greeting_hint())

    def _greeting_hint(self) -> str:
        if self._greeting or not self.transport or self.transport.get_extra_info("ssl_object"):
            return ""
        return " before greeting. If this port expects TLS, as 993 does, set imap.security to tls"


def _split_at_literals(arguments: tuple[Argument, ...]) -> tuple[str, list[bytes]]:
    """The first line, and what to send each time that the server asks for more."""
    pieces: list[list[bytes]] = [[]]
    for argument in arguments:
        if isinstance(argument, bytes):
            pieces[-1].append(b"{%d}" % len(argument))
            pieces.append([argument])
        else:
            pieces[-1].append(argument.encode())
    return b" ".join(pieces[0]).decode(), [b" ".join(piece) + b"\r\n" for piece in pieces[1:]]
