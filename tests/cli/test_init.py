import stat

import pytest

from mailhold.config import load_settings, resolve_home

ACCOUNT = ("--address", "me@shop.test", "--imap-host", "127.0.0.1", "--smtp-host", "127.0.0.1")
FROM_STDIN = ("--password-file", "-")


def test_with_nothing_given_the_home_holds_and_says_what_to_fill_in(cli):
    assert "Fill in the account" in cli("init").out
    assert (load_settings().switch, load_settings().accounts) == (True, ())
    assert cli("status", "--json").json["drafts"].get("held", 0) == 0


@pytest.mark.parametrize(
    "text",
    ["a #b: ${HOME} \\n", "'O\"Neil'", "012345", "null", "{file: x}", "- Zoë 山田 🙂", "*a &b"],
)
def test_any_password_and_name_survive(cli, text):
    password = f" {text} "
    names = ("--display-name", text, "--username", text)
    done = cli("init", *ACCOUNT, *names, *FROM_STDIN, stdin=f"{password}\r\n".encode())
    account = load_settings().account()
    assert (account.identities[0].display_name, account.imap.username) == (text, text)
    assert account.imap.password.reveal() == account.smtp.password.reveal() == password
    assert text not in done.out + done.err


def test_the_home_is_private_and_is_replaced_only_by_force(cli):
    home = resolve_home()
    home.mkdir(0o755)
    cli("init", *ACCOUNT, *FROM_STDIN, stdin=b"one")
    paths = (home, *home.rglob("*"))
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in paths} == {
        home.name: 0o700,
        "config.yaml": 0o600,
        "secrets": 0o700,
        "default": 0o600,
    }
    assert "--force" in cli("init", *ACCOUNT, *FROM_STDIN, stdin=b"two", expect=1).err
    cli("init", *ACCOUNT, *FROM_STDIN, "--force", "--ca-file", "absent", stdin=b"two", expect=2)
    assert load_settings().account().imap.password.reveal() == "one"
    cli("init", *ACCOUNT, *FROM_STDIN, "--force", stdin=b"two")
    assert load_settings().account().imap.password.reveal() == "two"


def test_hermes_variables_become_a_home_that_works_with_or_without_them(cli, monkeypatch):
    variables = {
        "EMAIL_ADDRESS": "me@shop.test",
        "EMAIL_PASSWORD": "p$w #1",
        "EMAIL_IMAP_HOST": "127.0.0.1",
        "EMAIL_IMAP_PORT": "143",
        "EMAIL_SMTP_HOST": "127.0.0.1",
        "EMAIL_POLL_INTERVAL": "30",
        "EMAIL_ALLOWED_USERS": "a@x.test, @y.test",
        "EMAIL_AUTHSERV_ID": "mx.shop.test",
        "EMAIL_SUPPRESS_OUTBOUND": "false",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert cli("init", "--json").json["mode"] == "approval"
    alone = load_settings(resolve_home(), {})
    assert alone.masked()["platforms"]["email"] == load_settings().masked()["platforms"]["email"]
    [account] = alone.accounts
    assert (account.imap.security, account.imap.password.reveal()) == ("starttls", "p$w #1")
    assert (account.allowed_senders, alone.email.poll_interval) == (("a@x.test", "@y.test"), 30)


def test_a_known_provider_needs_no_hosts(cli):
    cli("init", "--address", "me@gmail.com", "--allow", "a@x.test", *FROM_STDIN, stdin=b"pw")
    account = load_settings().account()
    assert (account.imap.host, account.smtp.host) == ("imap.gmail.com", "smtp.gmail.com")


@pytest.mark.parametrize(
    ("flags", "password", "cause"),
    [
        (("--address", "me@shop.test"), b"hunter2", "needs --imap-host"),
        ((*ACCOUNT, "--imap-port", "imaps"), b"hunter2", "--imap-port must"),
        ((*ACCOUNT, "--release", "yes"), b"hunter2", "--release must"),
        ((*ACCOUNT, "--display-name", "a\nrelease: none"), b"hunter2", "one line"),
        ((*ACCOUNT, "--imap-host", "x.test", "--imap-security", "none"), b"hunter2", "loopback"),
        (ACCOUNT, b"hunter2\nmore", "line break"),
        (ACCOUNT, b"", "empty"),
    ],
)
def test_a_wrong_answer_writes_nothing(cli, flags, password, cause):
    done = cli("init", *flags, *FROM_STDIN, stdin=password, expect=2)
    assert cause in done.err and "hunter2" not in done.err
    assert not list(resolve_home().rglob("*"))
