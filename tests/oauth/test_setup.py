import io
import sys

import pytest
import typer

from mailhold.cli.root import dispatch
from mailhold.cli.setup.answers import Answers
from mailhold.config import load_settings
from mailhold.errors import SettingsError


@pytest.fixture
def run(capsys, monkeypatch):
    def run(*words, stdin=b"", expect=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ended:
            dispatch(words)
        shown = " ".join("".join(capsys.readouterr()).split())
        assert (ended.value.code or 0) == expect, shown
        return shown

    return run


def test_init_for_gmail(run):
    start = ("init", "--address", "me@gmail.com", "--oauth-client-id", "1-a.apps.example")
    assert "--oauth-secret-file" in run(*start, expect=2)
    shown = run(*start, "--oauth-secret-file", "-", stdin="GOCSPX-hunter\r\n".encode("utf-16"))
    assert "mailhold login" in shown
    assert "7 days" in shown
    account = load_settings().account()
    assert account.oauth.client_secret.reveal() == "GOCSPX-hunter"
    assert account.imap.oauth == account.smtp.oauth == account.oauth
    shown = run("config", "show")
    assert "token_url: https://oauth2.googleapis.com/token" in shown
    assert "hunter" not in shown


def test_init_for_microsoft(run):
    assert "App registrations" in run("init", "--address", "me@outlook.com", expect=2)
    run("init", "--address", "me@outlook.com", "--oauth-client-id", "0123")
    oauth = load_settings().account().oauth
    assert (oauth.client_id, oauth.client_secret) == ("0123", None)
    assert oauth.device_url == "https://login.microsoftonline.com/common/oauth2/v2.0/devicecode"
    assert "offline_access" in oauth.scopes


@pytest.mark.parametrize(
    ("address", "typed", "secret"),
    [("me@gmail.com", ["", "an-id", "hunter"], "hunter"), ("me@hotmail.com", ["an-id"], None)],
)
def test_init_asks_for_a_client(monkeypatch, address, typed, secret):
    keys = iter(typed)
    monkeypatch.setattr(typer, "prompt", lambda *_, **__: next(keys))
    flags = {"address": address, "display_name": "", "release": "smtp", "allowed_senders": "*"}
    answers = Answers(flags, None)
    answers.ask_for_the_rest()
    answers.complete()
    assert (answers.given["oauth.client_id"], answers.password) == ("an-id", secret)


def test_login_says_which_account_and_how(run, home):
    assert "oauth: {client_id: ID, authorize_url" in run("login", expect=1)
    accounts = home.config["platforms"]["email"]["accounts"]
    accounts[0] |= {"provider": "gmail", "oauth": {"client_id": "x"}}
    accounts.append({**accounts[0], "name": "sales", "address": "sales@example.test"})
    home.configure()
    assert "support, sales" in run("login", expect=1)


@pytest.mark.parametrize(
    ("oauth", "words"),
    [
        ({"client_id": "x"}, "needs authorize_url and token_url"),
        ({"client_id": "x", "token_url": "http://login.example.test/token"}, "https://"),
        ({"client_secret": "x"}, "client_id"),
    ],
)
def test_settings_that_cannot_work(home, oauth, words):
    home.configure(account={"oauth": oauth})
    with pytest.raises(SettingsError, match=words):
        load_settings()


def test_a_server_with_a_password_of_its_own_gets_no_token(home, authority):
    home.configure(account={"oauth": authority.settings, "smtp": {"password": "relay"}})
    account = home.settings.account()
    assert (account.imap.password, account.smtp.oauth) == (None, None)
    assert account.smtp.password.reveal() == "relay"
