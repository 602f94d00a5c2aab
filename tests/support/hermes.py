"""The real Hermes Agent, from its own environment, with a scripted model and no other network."""

import contextlib
import json
import re
import subprocess
from pathlib import Path

import yaml

from tests.support import tls
from tests.support.needs import missing
from tests.support.waiting import until

PROGRAM = Path(__file__).parents[2] / ".venv-hermes" / "bin" / "hermes"

_READY = "Press Ctrl+C to stop"
_LOOPBACK_ONLY = """
import socket, sys

def audit(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1", "::1", "localhost", "", None):
        raise socket.gaierror(socket.EAI_NONAME, "the tests stay on loopback")

sys.addaudithook(audit)
"""


def mail_variables(address, password, imap_port, smtp_port):
    """The lines of a Hermes user's .env."""
    return (
        f"EMAIL_ADDRESS={address}\nEMAIL_PASSWORD={password}\nEMAIL_ALLOW_ALL_USERS=true\n"
        f"EMAIL_IMAP_HOST=127.0.0.1\nEMAIL_IMAP_PORT={imap_port}\n"
        f"EMAIL_SMTP_HOST=127.0.0.1\nEMAIL_SMTP_PORT={smtp_port}\n"
    )


def this_turn(request):
    """The ref that the latest prompt announces, and the tool results since."""
    start = max(n for n, message in enumerate(request.messages) if message["role"] == "user")
    refs = re.findall(r"arrived: ref (\S+)", str(request.messages[start]["content"]))
    results = [m["content"] for m in request.messages[start:] if m["role"] == "tool"]
    decoded = [json.JSONDecoder().raw_decode(text, text.index("{"))[0] for text in results]
    return refs[-1] if refs else None, decoded


class Hermes:
    def __init__(self, folder, model):
        if not PROGRAM.exists():
            missing("Hermes Agent", "make test-slow")
        self.user_home, self.path = folder, folder / ".hermes"
        self.path.mkdir(parents=True)
        (folder / "sitecustomize.py").write_text(_LOOPBACK_ONLY)
        config = {
            "model": {
                "provider": "custom",
                "default": model.name,
                "api_key": "none",
                "base_url": model.url,
                "context_length": 128_000,
            },
            "agent": {"api_max_retries": 1},
            "model_catalog": {"enabled": False},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            "auxiliary": {"title_generation": {"enabled": False}},
            "curator": {"enabled": False},
        }
        (self.path / "config.yaml").write_text(yaml.safe_dump(config))
        environment = {
            "PATH": f"{PROGRAM.parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(folder),
            "HERMES_HOME": str(self.path),
            "PYTHONPATH": str(folder),
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "TIRITH_ENABLED": "false",
            "SSL_CERT_FILE": str(tls.ca_file()),
        }
        self._options = {"env": environment, "cwd": folder, "stdin": subprocess.DEVNULL}

    def run(self, *args):
        return subprocess.run(
            [PROGRAM, *args],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=100,
            **self._options,
        )

    def log(self, name="gateway"):
        file = self.path / "logs" / f"{name}.log"
        return file.read_text() if file.exists() else ""

    @contextlib.contextmanager
    def gateway(self):
        starts, output = self.log().count(_READY), self.user_home / "output.log"
        with output.open("ab") as log:
            process = subprocess.Popen(
                [PROGRAM, "gateway", "run"], stdout=log, stderr=log, **self._options
            )
        try:
            until(lambda: self.log().count(_READY) > starts or process.poll() is not None, 90)
            assert process.poll() is None, output.read_text()
            yield process
        finally:
            process.kill()
            process.wait()
