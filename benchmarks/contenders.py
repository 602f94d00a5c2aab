"""The programs that are compared, each a process of its own on a fresh mailbox."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from benchmarks.figures import cpu_seconds
from tests.support import tls
from tests.support.dovecot import Mailbox
from tests.support.rig import Home, account_entry
from tests.support.waiting import until

RECORDER = Path(__file__).with_name("recorder.py")


@dataclass
class Contender:
    mailbox: Mailbox
    pid: int
    log: Path
    home: Home | None = None

    def handled(self):
        """When each Message-ID reached the handler."""
        lines = self.log.read_text().split("\n")[:-1]
        return {key: float(at) for at, key in map(str.split, lines)}

    def cpu_seconds(self):
        return cpu_seconds(self.pid)


@contextlib.contextmanager
def mailhold(dovecot, smtp, imap_port, mailbox=None, **sections):
    """`mailhold run` with default settings, apart from having no undo window."""
    mailbox = mailbox or Mailbox(dovecot)
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder), account_entry(mailbox.address, imap_port, smtp))
        home.configure(**sections)
        log = home.path / "handled"
        with contextlib.closing(home):
            with mock.patch.dict(os.environ, BENCHMARK_LOG=str(log)):
                process = home.start(RECORDER.read_text() + "\nreply = note\n")
            yield Contender(mailbox, process.pid, log, home)


@contextlib.contextmanager
def hermes(python, dovecot, smtp, imap_port, **settings):
    """Hermes Agent's email adapter alone, with no gateway and no model."""
    mailbox = Mailbox(dovecot)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "handled")
        environment = {
            "HOME": folder,
            "HERMES_HOME": folder,
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "BENCHMARK_LOG": str(log),
            "SSL_CERT_FILE": str(tls.ca_file()),
            "EMAIL_ADDRESS": mailbox.address,
            "EMAIL_PASSWORD": mailbox.password,
            "EMAIL_IMAP_HOST": "127.0.0.1",
            "EMAIL_IMAP_PORT": str(imap_port),
            "EMAIL_SMTP_HOST": "127.0.0.1",
            "EMAIL_SMTP_PORT": str(smtp.port),
            "EMAIL_ALLOW_ALL_USERS": "true",
            **settings,
        }
        command = [Path(python).absolute(), RECORDER]
        process = subprocess.Popen(command, env=environment, cwd=folder, stdout=subprocess.DEVNULL)
        try:
            until(Path(folder, "ready").exists, timeout=60)
            yield Contender(mailbox, process.pid, log)
        finally:
            process.kill()
            process.wait()


class BareIdle:
    """The limit: a client that only waits to be told of mail, and fetches nothing."""

    def __init__(self, dovecot):
        self.mailbox = Mailbox(dovecot)
        self.woken_at = []
        idling = threading.Event()
        threading.Thread(target=self._idle, args=(idling,), daemon=True).start()
        idling.wait()

    def _idle(self, idling):
        with contextlib.suppress(Exception), self.mailbox.client() as imap:
            imap.select(readonly=True)
            imap.send(b"a IDLE\r\n")
            while line := imap.readline():
                idling.set()
                if line.endswith(b" EXISTS\r\n"):
                    self.woken_at.append(time.time())
