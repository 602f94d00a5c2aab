"""Waking by a program, which reads the prompt on its standard input."""

import asyncio
import contextlib
import os
import shlex
import signal
import subprocess
from datetime import datetime
from pathlib import Path

from mailhold import clock
from mailhold.config.schema import Wake
from mailhold.doors.notifier.waking import NotWoken, WakeUp

_TIMEOUT_SECONDS = 1800
_SECONDS_TO_QUIT = 3
# A list of what is safe, since a secret can be in a variable of any name.
_PASSED_ON = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR")


class Command:
    def __init__(self, wake: Wake, url: str) -> None:
        self._wake = wake
        self._environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self._environment["MAILHOLD_URL"] = url

    async def wake(self, wake_up: WakeUp) -> "Process":
        program, *arguments = shlex.split(self._wake.command or "")
        try:
            process = await asyncio.create_subprocess_exec(
                Path(program).expanduser() if program.startswith("~") else program,
                *arguments,
                cwd=self._wake.directory or Path.home(),
                env=self._environment,
                stdin=subprocess.PIPE,
                # An agent prints the mail that it reads, which must not reach our log.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except (OSError, RuntimeError) as error:
            raise NotWoken(
                f"The command could not start ({getattr(error, 'strerror', 'no home')}). "
                "Check its program and its directory."
            ) from None
        return Process(process, wake_up.prompt, self._wake.timeout_seconds or _TIMEOUT_SECONDS)


class Process:
    def __init__(self, process: asyncio.subprocess.Process, prompt: str, seconds: float) -> None:
        self._process = process
        self._prompt = prompt
        self._seconds = seconds
        self.running = (process.pid, clock.after(seconds))

    @property
    def is_over(self) -> bool:
        return self._process.returncode is not None

    async def finish(self) -> None:
        try:
            async with asyncio.timeout(self._seconds):
                await self._process.communicate(self._prompt.encode())
        except TimeoutError:
            raise NotWoken(
                f"The command took over {self._seconds:g} s (timeout_seconds)."
            ) from None
        finally:
            await self.stop()
        if status := self._process.returncode:
            raise NotWoken(f"The command ended with status {status}. Try it by hand.")

    async def stop(self) -> None:
        if self.is_over:
            return
        try:
            self._signal(signal.SIGTERM)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), _SECONDS_TO_QUIT)
        finally:
            self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._process.pid, number)


def still_runs(group: int, until: datetime) -> bool:
    """Of a command that an earlier service left. It is never signalled: its id may be reused."""
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return clock.now() < until
