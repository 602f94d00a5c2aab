import pytest

from mailhold.config import Secret, Security, Server
from mailhold.imap import connect
from tests.support import tls
from tests.support.scripted_imap import ScriptedImap


@pytest.fixture
def server_at():
    def build(port, security="none", user="ann@example.test", password="secret", **changes):
        settings = {"host": "127.0.0.1", "ca_file": tls.ca_file()} | changes
        return Server(
            port=port,
            security=Security[security.upper()],
            username=user,
            password=Secret(password),
            **settings,
        )

    return build


@pytest.fixture
def quirks(dovecot):
    with ScriptedImap(dovecot.imap_port) as scripted:
        yield scripted


@pytest.fixture
def log_in(server_at, quirks, mailbox):
    """Connects to the test's mailbox through `quirks`."""

    def start(security="none", **options):
        return connect(server_at(quirks.port, security, mailbox.address), **options)

    return start


@pytest.fixture
async def session(log_in):
    """Logged in, with an empty INBOX open."""
    async with log_in() as session:
        await session.examine("INBOX")
        yield session
