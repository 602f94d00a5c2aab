"""`doctor` on loose permissions and exposed listeners. Each fix that it names is run."""

import os
import shlex
import socket
import subprocess

import pytest

from mailhold.doctor.listeners import check_listeners
from mailhold.doctor.permissions import check_permissions

pytestmark = pytest.mark.on_sqlite

SQLITE = b"SQLite format 3\0"


@pytest.fixture
def closed(home):
    for name in ("pw", "model key"):
        (home.path / name).write_text("secret")
        (home.path / name).chmod(0o600)
    home.configure(account={"password": None})
    home.configure(
        account={"password": {"file": "pw"}},
        models=[{"base_url": "https://m.test", "name": "m", "api_key": {"file": "model key"}}],
        doors={"submission": {"port": 9}},
    )
    assert home.store
    (home.path / "mailhold.db.service.lock").touch(0o644)
    assert [finding.result for finding in check_permissions(home.settings)] == ["ok"]
    return home


def mend(home):
    """Run the one fix that doctor names, see that it is enough, and give its words."""
    [finding] = check_permissions(home.settings)
    assert finding.result == "warning"
    fix = shlex.split(finding.detail.partition("Run: ")[2].removeprefix("sudo "))
    subprocess.run(fix, check=True)
    assert [finding.result for finding in check_permissions(home.settings)] == ["ok"]
    return fix


@pytest.mark.parametrize(
    "name",
    [
        *(".", ".env", "pw", "model key", "submission-key.pem", "config.yaml.bak", ".env.old"),
        *("mailhold.db", "mailhold.db-wal", "mailhold.db-shm", "mailhold.db.gz"),
        *("oauth/support.json", "friday", "backups/friday.db"),
    ],
)
def test_a_file_that_others_can_read_is_named(closed, name):
    path = closed.path / name
    path.parent.mkdir(mode=0o700, exist_ok=True)
    if not path.exists():
        path.write_bytes(SQLITE if "friday" in name else b"")
    path.chmod(path.stat().st_mode | 0o040)
    assert mend(closed) == ["chmod", "go=", str(path)]


def test_a_key_written_in_the_settings_makes_them_a_secret(closed):
    closed.configure(models=[{"base_url": "https://m.test", "name": "m", "api_key": "sk-1"}])
    (closed.path / "config.yaml").chmod(0o644)
    assert mend(closed)[2:] == [str(closed.path / "config.yaml")]


def test_a_folder_in_which_anyone_could_swap_the_home_is_named(closed, tmp_path):
    tmp_path.chmod(0o777)
    assert mend(closed) == ["chmod", "o-w", str(tmp_path)]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a file away")
def test_a_store_of_another_owner_is_named(closed):
    os.chown(closed.settings.store_path, 60_600, -1)
    assert mend(closed) == ["chown", "0", str(closed.settings.store_path)]


@pytest.mark.parametrize(
    ("web", "doors", "fix"),
    [
        ({}, {"http": {"port": 9}, "submission": {"host": "0.0.0.0"}}, None),
        ({"url": "https://review.test"}, {}, None),
        ({"url": "http://localhost:9000"}, {}, None),
        ({"url": "http://review.test"}, {}, "approvals.web.url"),
        ({"host": "192.0.2.1"}, {}, "approvals.web.url"),
        ({"host": "0.0.0.0"}, {}, "approvals.web.host"),
        ({"host": "::", "url": "https://review.test"}, {}, "approvals.web.host"),
        ({}, {"http": {"host": "0.0.0.0"}}, "doors.http.host"),
        ({}, {"http": {"anonymous_agent": "bot"}}, "doors.http.anonymous_agent"),
    ],
)
def test_an_exposed_listener_is_named_with_its_fix(home, web, doors, fix):
    home.configure(approvals={"web": web}, doors=doors)
    found = [one for one in check_listeners(home.settings, is_running=True) if one.result != "ok"]
    assert [fix in one.detail for one in found] == ([True] if fix else [])


@pytest.mark.parametrize(("host", "result"), [("127.0.0.1", "ok"), ("0.0.0.0", "warning")])
def test_metrics_off_loopback_are_named(home, host, result):
    home.configure(metrics={"host": host, "token": "a-long-enough-token"})
    _, found = check_listeners(home.settings, is_running=True)
    assert (found.check, found.result) == ("metrics", result)


def test_a_door_whose_port_is_taken_fails(home):
    with socket.create_server(("127.0.0.1", 0)) as other:
        home.configure(doors={"http": {"port": other.getsockname()[1]}})
        _, door = check_listeners(home.settings, is_running=False)
    assert door.result == "failed" and "doors.http.port" in door.detail
