import os
import subprocess
import sys
import urllib.error
import webbrowser

import pytest

from mailhold.errors import MailholdError
from mailhold.oauth import device, token_file
from mailhold.oauth.login import log_in
from tests.support.authority import CLIENT_SECRET, browse
from tests.support.mails import mail
from tests.support.rig import COMMAND
from tests.support.waiting import until


@pytest.fixture
def said():
    return []


@pytest.fixture
def login(office, authority, said, monkeypatch):
    """`person(url)` acts on the address that is printed."""
    monkeypatch.setenv("BROWSER", "replaced")
    monkeypatch.setattr(webbrowser, "open", browse)

    def run(person=None, has_browser=False):
        def say(line):
            said.append(line)
            if person and line.startswith(authority.url):
                person(line)

        account = office.settings.account()
        return log_in(account, account.oauth, say, has_browser=has_browser)

    return run


@pytest.fixture
def paste(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as keys, os.fdopen(writing, "w", buffering=1) as typing:
        monkeypatch.setattr(sys, "stdin", keys)
        yield typing.write


@pytest.fixture
def microsoft(office, authority, monkeypatch):
    """With a clock that sleeping moves."""
    office.configure(account={"provider": "microsoft365"})
    slept = []
    authority.user, authority.clock = office.address, lambda: sum(slept)
    monkeypatch.setattr(device, "sleep", slept.append)
    monkeypatch.setattr(device, "monotonic", authority.clock)


@pytest.mark.on_sqlite
def test_google_in_a_browser(office, authority, login):
    office.configure(account={"provider": "gmail"})
    tokens, doubt = login(has_browser=True)
    assert (token_file.read(office.settings.account().oauth), doubt) == (tokens, None)
    [asked] = authority.asked
    assert (asked["scope"], asked["access_type"]) == ("https://mail.google.com/", "offline")


@pytest.mark.parametrize("form", ["{}\n", "  '{}'\r\n", "<{}#>\n"])
def test_the_address_may_be_pasted(authority, login, paste, said, form):
    def person(url):
        address = authority.consent(url)
        paste(f"\n{url}\n{authority.consent(url)}x\n{form.format(address)}")

    assert login(person)[1] is None
    assert "not the address that the browser ended on" in said[-2]
    assert "belongs to another sign-in" in said[-1]


@pytest.mark.parametrize("state", ["", "&state=other", "&state=%C3%A9"])
def test_an_answer_without_our_state_is_not_taken(authority, login, state):
    def person(url):
        with pytest.raises(urllib.error.HTTPError, match="400"):
            browse(authority.consent(url).partition("&state=")[0] + state)
        assert "go back to the terminal" in browse(authority.consent(url))

    login(person)
    assert authority.requests == ["authorization_code"]


def test_the_wrong_account_replaces_nothing(office, authority, login, sign_in):
    before = token_file.read(oauth := sign_in())
    authority.user = "private@example.test"
    with pytest.raises(MailholdError, match=f"not open the mailbox of {office.address}.*another"):
        login(has_browser=True)
    assert token_file.read(oauth) == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"consents": False}, "access_denied"),
        ({"extra": {"refresh_token": None}}, "no refresh token"),
        ({"outage": (401, {"error": "invalid_client"})}, "Check oauth.client_id"),
    ],
)
def test_a_failed_sign_in_says_why(office, authority, login, change, words):
    vars(authority).update(change)
    with pytest.raises(MailholdError, match=words):
        login(has_browser=True)
    assert not office.settings.account().oauth.token_file.exists()


def test_a_device_code_is_polled_at_the_servers_pace(authority, login, said, microsoft):
    authority.slowdowns, authority.pending_polls = 2, 3
    assert login()[1] is None
    assert "WDJB-MJHT" in said[0]
    assert (len(authority.requests), authority.too_early) == (6, 0)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"consents": False}, "declined"), ({"pending_polls": 99, "interval": 400}, "ran out")],
)
def test_a_device_code_that_nobody_accepts(authority, login, microsoft, change, words):
    vars(authority).update(change)
    with pytest.raises(MailholdError, match=words):
        login()


def test_without_device_codes_the_address_is_pasted(authority, login, paste, microsoft):
    authority.allows_devices = False
    assert login(lambda url: paste(f"{authority.consent(url)}\n"))[1] is None
    assert authority.asked[0]["redirect_uri"].startswith("http://localhost:")


@pytest.mark.slow
def test_a_running_service_takes_up_a_new_login(office, authority, mailbox, smtp):
    def log_in_by_pasting():
        command = [*COMMAND, "--home", office.path, "login", "--no-browser"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, text=True, **pipes) as process:
            url = next(line for line in process.stdout if line.startswith("http"))
            shown, _ = process.communicate(f"{authority.consent(url.strip())}\n", timeout=60)
        assert (process.returncode, "Signed in as" in shown) == (0, True), shown
        return shown

    office.configure(log_level="debug")
    office.go_live()
    shown = log_in_by_pasting()
    authority.revoke()
    office.start("def reply(event):\n    return 'Thanks.'", ready=False)
    until(lambda: "a sign-in is needed" in office.log(), timeout=60)
    shown += log_in_by_pasting()
    until(lambda: office.readiness() == 200)
    mailbox.deliver(mail(to=mailbox.address))
    until(lambda: smtp.received)
    shown += office.log() + str(office.settings.masked()) + repr(office.settings)
    assert [secret for secret in (*authority.issued, CLIENT_SECRET) if secret in shown] == []
