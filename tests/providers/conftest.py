import pytest

from tests.support.scripted_imap import ScriptedImap
from tests.support.syncing import Archive


@pytest.fixture
def archive(office, dovecot):
    with ScriptedImap(dovecot.imap_port) as imap:
        yield Archive(office, imap)


@pytest.fixture
def seed(dovecot, mailbox):
    return lambda folder, *raws: dovecot.seed(mailbox.address, raws, folder)
