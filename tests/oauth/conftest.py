import contextlib

import pytest

from mailhold.oauth import access, token_file
from mailhold.oauth import authority as client
from tests.support.authority import Authority, TokenSink, dovecot_asking
from tests.support.dovecot import Mailbox
from tests.support.rig import Home, account_entry


@pytest.fixture(scope="package")
def servers(dovecot):
    """`dovecot` is there to skip where it is not installed."""
    with Authority() as authority, dovecot_asking(authority) as imap:
        yield authority, imap


@pytest.fixture
def authority(servers, monkeypatch):
    monkeypatch.setattr(access, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(access, "LONGEST_RETRY_SECONDS", 0)
    servers[0].reset()
    return servers[0]


@pytest.fixture
def mailbox(servers):
    return Mailbox(servers[1])


@pytest.fixture
def smtp(authority):
    with TokenSink(authority) as sink:
        yield sink


@pytest.fixture
def office(tmp_path, authority, mailbox, smtp, store_url):
    account = account_entry(mailbox.address, mailbox.server.imaps_port, smtp)
    with contextlib.closing(Home(tmp_path / ".mailhold", account, store_url)) as home:
        home.configure(account={"password": None, "oauth": authority.settings})
        yield home


@pytest.fixture
def sign_in(office, authority):
    def run():
        oauth = office.settings.account().oauth
        request = client.new_request(oauth, 1)
        code = authority.consent(request.url).partition("code=")[2].partition("&")[0]
        with token_file.locked(oauth):
            token_file.write(oauth, client.redeem_code(oauth, request, code))
        return oauth

    return run
