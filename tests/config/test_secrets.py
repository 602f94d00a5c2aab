import json
import sys

import pytest

from mailhold.config import secret
from mailhold.errors import SettingsError


@pytest.fixture
def command(load, account_yaml):
    def command(program):
        arguments = json.dumps([sys.executable, "-c", program])
        return load(account_yaml(password=f"{{command: {arguments}}}")).account().imap.password

    return command


@pytest.mark.parametrize(
    "content",
    [b" a#$\\b ", b" a#$\\b \n\n", b"\xef\xbb\xbf a#$\\b \r\n", " a#$\\b \r\n".encode("utf-16")],
)
def test_a_file_loses_only_its_line_end_and_mark(load, home, account_yaml, content):
    (home / "secret").write_bytes(content)
    password = load(account_yaml(password="{file: secret}")).account().imap.password
    assert password.reveal() == " a#$\\b "
    (home / "secret").write_text("rotated")
    assert password.reveal() == "rotated"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"\n", "empty"),
        (b"hunter\n2", "one line"),
        (b"hunter\xe4", "UTF-8"),
    ],
)
def test_a_bad_file_is_found_at_load(refusal, home, account_yaml, content, cause):
    if content:
        (home / "secret").write_bytes(content)
    message = refusal(account_yaml(password="{file: secret}"))
    assert "config.yaml, line 7" in message
    assert cause in message


def test_a_variable_comes_from_the_environment_or_dotenv(load, refusal, account_yaml):
    yaml = account_yaml(password="{env: PASS}")
    assert load(yaml, "PASS=a").account().imap.password.reveal() == "a"
    assert load(yaml, "PASS=a", PASS="b #c").account().imap.password.reveal() == "b #c"
    assert "needs the variable PASS" in refusal(yaml)
    assert "given twice" in refusal(yaml, "PASS=hunter1\nPASS=hunter2")


def test_a_command_runs_in_the_home_and_only_when_asked(command, home):
    password = command("open('ran', 'w'); print('first'); print('url: second')")
    assert not (home / "ran").exists()
    assert password.reveal() == "first"
    assert (home / "ran").exists()


def test_a_command_gets_no_shell(load, account_yaml):
    loaded = load(account_yaml(password="""{command: "echo '$HOME;' *"}"""))
    assert loaded.account().imap.password.reveal() == "$HOME; *"


@pytest.mark.parametrize(
    ("program", "cause"), [("print('hunter2'); exit('hunter2')", "status 1"), ("pass", "empty")]
)
def test_a_failed_command_shows_nothing(command, program, cause):
    with pytest.raises(SettingsError, match=cause) as caught:
        command(program).reveal()
    assert "hunter" not in str(caught.value)


def test_a_command_that_hangs_or_is_missing(command, load, account_yaml, monkeypatch):
    monkeypatch.setattr(secret, "COMMAND_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(SettingsError, match="no answer") as caught:
        command("import signal; signal.pause() # hunter2").reveal()
    assert caught.value.__context__ is None
    with pytest.raises(SettingsError, match="could not start"):
        load(account_yaml(password="{command: ./absent}")).account().imap.password.reveal()


def test_no_view_of_the_settings_shows_a_secret(load, account_yaml):
    telegram = "approvals: {telegram: {token: '1:hunter2', chat_id: 1, approvers: [1]}}"
    loaded = load(account_yaml("release: none") + telegram)
    password = loaded.account().imap.password
    for view in (
        repr(loaded),
        str(loaded.model_dump()),
        json.dumps(loaded.masked()),
        f"{password}",
    ):
        assert "hunter" not in view
        assert "********" in view


@pytest.mark.parametrize(
    "line",
    [
        "hunter:",
        "hunter2: x",
        "smtp: {password:hunter}",
        "smtp: {password: a,hunter}",
        "smtp: {password: a, hunter: b}",
        "smtp: hunter2",
        "smtp: {port: hunter2}",
        "smtp: {host: 'me:hunter2@smtp.example.com'}",
        "aliases: [hunter2]",
        "provider: hunter2",
        "release: hunter2",
    ],
)
def test_a_misplaced_password_is_not_repeated(refusal, account_yaml, line):
    assert "config.yaml, line 7" in refusal(account_yaml(line))
