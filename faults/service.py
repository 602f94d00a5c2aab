"""The service under test: one installed `mailhold run`, started again when it ends.

This and cluster.py are all that the campaign knows of how mailhold is deployed.
"""

import asyncio
import contextlib
import json
import os
import resource
import signal
import socket
import ssl
import sys
import weakref
from pathlib import Path

import httpx
import yaml

_MAILHOLD = Path(sys.executable).with_name("mailhold")
_HOST = "127.0.0.1"
# Unused, but httpx would load every certificate for each client.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def find_faketime():
    return next(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"), None)


def _reserve_port():
    """Bound but not listening: the service can have the port, and nobody gets it by chance."""
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind((_HOST, 0))
    return reserved


class Service:
    """`page`, `http_door` and `smtp_door` are ports. `crashes` counts ends that nobody caused."""

    def __init__(self, folder, settings, environment, *, movable_clock):
        self.log, self.crashes = folder / "service.log", 0
        self._home, self._clock = folder / "home", folder / "clock"
        self._process = self._killed = None
        # While a fault has it frozen, dead or cut off.
        self.is_out = False
        self.killed_pids, self.may_start = set(), asyncio.Event()
        self.may_start.set()
        self._reserved = [_reserve_port() for _ in range(4)]
        ports = [it.getsockname()[1] for it in self._reserved]
        for reserved in self._reserved:
            weakref.finalize(self, reserved.close)
        self.page, self.http_door, self.smtp_door, self._metrics = ports
        web = settings["approvals"].get("web", {}) | {"port": self.page}
        settings = settings | {
            "approvals": settings["approvals"] | {"web": web},
            "doors": {"http": {"port": self.http_door}, "submission": {"port": self.smtp_door}},
            "metrics": {"port": self._metrics},
        }
        self._home.mkdir(mode=0o700, parents=True)
        (self._home / "config.yaml").write_text(yaml.safe_dump(settings))
        # Nothing of the developer's own mailbox or proxy may reach it.
        inherited = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
        paths = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), Path(__file__).parents[1]]
        self._plain = inherited | {
            "HOME": str(folder),
            "MAILHOLD_HOME": str(self._home),
            "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        }
        self._environment = self._plain | environment
        if movable_clock:
            self.set_clock(0)
            self._environment |= {
                "LD_PRELOAD": str(find_faketime()),
                "FAKETIME_TIMESTAMP_FILE": str(self._clock),
                "FAKETIME_CACHE_DURATION": "1",
                "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                "FAKETIME_FORCE_MONOTONIC_FIX": "0",
                "NO_FAKE_STAT": "1",
            }

    @property
    def processes(self):
        return [self]

    @property
    def pids(self):
        return [self._process.pid] if self._process and self._process.returncode is None else []

    async def metrics(self):
        async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
            return (await client.get(f"http://{_HOST}:{self._metrics}/metrics")).text

    async def readiness(self):
        """The status of /readyz, if it answers."""
        async with httpx.AsyncClient(trust_env=False, timeout=30, verify=_TLS) as client:
            with contextlib.suppress(httpx.TransportError):
                return (await client.get(f"http://{_HOST}:{self.page}/readyz")).status_code
        return None

    async def attempt(self, *words):
        """A command's exit code, output and errors."""
        pipe = asyncio.subprocess.PIPE
        done = await asyncio.create_subprocess_exec(
            _MAILHOLD, *words, "--json", env=self._plain, stdout=pipe, stderr=pipe
        )
        output, errors = await done.communicate()
        return done.returncode, output.decode(), errors.decode()

    async def command(self, *words):
        code, output, errors = await self.attempt(*words)
        if code:
            raise RuntimeError(f"mailhold {' '.join(words)} ended with {code}: {output}{errors}")
        return json.loads(output)

    async def confirm_the_killed(self):
        """On SQLite a process knows by itself that the one before it is dead."""

    async def run(self):
        """Until cancelled."""
        while True:
            await self.may_start.wait()
            with self.log.open("ab") as log:
                self._process = await asyncio.create_subprocess_exec(
                    *(_MAILHOLD, "run", "--agent", "faults.handler:reply"),
                    env=self._environment,
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            try:
                await self._process.wait()
            finally:
                if self.pids:
                    self._process.kill()
                    await self._process.wait()
            if self._process is not self._killed:
                self.crashes += 1
                await asyncio.sleep(1)

    def kill(self):
        """Whether there was a process to kill."""
        if not self.pids or self._process is self._killed:
            return False
        self._killed = self._process
        self.killed_pids.add(self._process.pid)
        self._process.kill()
        return True

    def set_frozen(self, is_frozen):
        for pid in self.pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP if is_frozen else signal.SIGCONT)

    def set_disk_full(self, is_full):
        """With no room, the kernel refuses each write to a file: the store's and the log's."""
        limit = 0 if is_full else resource.RLIM_INFINITY
        for pid in self.pids:
            with contextlib.suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

    def set_clock(self, offset_seconds):
        """It takes hold within two seconds."""
        staged = self._clock.with_suffix(".new")
        staged.write_text(f"{offset_seconds:+d}\n")
        staged.replace(self._clock)
