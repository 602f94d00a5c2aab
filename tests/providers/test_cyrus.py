"""The inbound tests again, with Cyrus in Dovecot's place."""

import re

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

LEFT_OUT = re.compile(
    # These read Dovecot's log, need a password to be wrong, or add a mail that Cyrus refuses.
    "on_one_login|fails_alone|broken_and_oversize"
    # In these the proxy plays the server's part, or the server has none.
    "|found_by_name|marked_archive|own_sent_folder|year_folders|withholds|refused_|outage"
    "|bounce|parser_processes|two_processes|interrupted|spans_folders|needs_no_server|at_once"
)

for module in (test_arrivals, test_attachments, test_backfill, test_folders, test_watching):
    for name, value in vars(module).items():
        is_fixture = "fixture" in type(value).__name__.lower()
        if is_fixture or (name.startswith("test_") and not LEFT_OUT.search(name)):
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
