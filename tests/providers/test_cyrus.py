"""The inbound tests again, with Cyrus in Dovecot's place."""

import pytest

from tests.inbound import (
    test_arrivals,
    test_attachments,
    test_backfill,
    test_folders,
    test_watching,
)
from tests.support import cyrus
from tests.support.needs import missing

pytestmark = pytest.mark.peers

LEFT_OUT = {
    # One reads Dovecot's log, and one needs a password to be wrong.
    "test_idle_hands_over_each_mail_once_on_one_login",
    "test_each_account_fails_alone",
}

for module in (test_arrivals, test_attachments, test_backfill, test_folders, test_watching):
    for name, value in vars(module).items():
        is_fixture = "fixture" in type(value).__name__.lower()
        if is_fixture or (name.startswith("test_") and name not in LEFT_OUT):
            globals()[name] = value


@pytest.fixture(scope="module")
def dovecot():
    if cyrus.find_programs() is None:
        missing("Cyrus", cyrus.INSTALL)
    with cyrus.Cyrus() as server:
        yield server


@pytest.fixture
def mailbox(dovecot):
    return cyrus.CyrusMailbox(dovecot)
