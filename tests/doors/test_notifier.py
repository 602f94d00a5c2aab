"""Waking agents, by a real webhook and a real command."""

import contextlib
import json
import os
import shlex
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mailhold.doors.notifier import command, poller, schedule
from mailhold.errors import SettingsError
from mailhold.store import agents
from tests.support.http_door import client_for, http_door
from tests.support.mails import mail
from tests.support.rig import OWNER
from tests.support.waiting import eventually

ROUTE = "/v1/mail-notifier"
ZEBRA = mail("zebra", subject="zebra", sender="zebra <zebra@customer.test>")


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(poller, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(schedule, "SECONDS_BETWEEN_POLLS", 0)


@pytest.fixture
def hook():
    """Answers with `statuses`, then with 200. `calls` has each request's headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.calls.append((dict(self.headers), json.loads(body)))
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Location", server.url)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook-secret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@contextlib.asynccontextmanager
async def notified(home, token=None, **wake):
    entry = {"name": "bot", "interval_seconds": 600, **wake}
    token = token or home.token()
    home.configure(doors={"notifier": {"agents": [entry]}})
    async with http_door(home) as url, client_for(url, token) as client:
        yield client


async def polled(client, outcome, times=1):
    async def check():
        polls = (await client.get(f"{ROUTE}/polls")).json()["polls"]
        return polls and (polls[0]["outcome"], polls[0]["times"]) == (outcome, times) and polls[0]

    return await eventually(check)


def shell(script):
    return shlex.join(["sh", "-c", script])


def is_alive(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


async def pid_in(file):
    return int(await eventually(lambda: file.exists() and file.read_text()))


async def test_a_webhook_gets_a_prompt_and_nothing_of_the_mail(home, hook):
    token, wake = home.token(), {"webhook": hook.url, "webhook_token": "sesame", "tool": "codex"}
    # Apart, since a poll that is under way keeps the settings that it began with.
    async with notified(home, token, **wake) as client:
        await client.put(ROUTE, json={"interval_seconds": 600, "appendix_text": "Be brief."})
    async with notified(home, token, **wake) as client:
        home.receive(ZEBRA)
        await polled(client, "enqueued")
    [(headers, body)] = hook.calls
    assert headers["Authorization"] == "Bearer sesame"
    assert (body["event"], body["agent"], body["mode"]) == ("mail_waiting", "bot", "any_inbox")
    assert body["prompt"].startswith("$mailhold-round ")
    assert body["base_url"] in body["prompt"]
    assert "Be brief." in body["prompt"]
    assert "zebra" not in str(hook.calls)


async def test_the_same_mail_is_mentioned_ever_more_rarely_but_new_mail_at_once(
    home, hook, skip_ahead
):
    token, woken = home.token(), "enqueued"
    async with notified(home, token, webhook=hook.url) as client:
        home.receive(mail())
        await polled(client, woken)
    async with notified(home, token, webhook=hook.url) as client:
        same = "unchanged_skip"
        for expected in ((same, 1), (woken, 1), (same, 1), (same, 2), (same, 3), (woken, 1)):
            skip_ahead(home, seconds=601)
            await polled(client, *expected)
        home.receive(mail("Another"))
        await polled(client, woken, 2)
    assert len(hook.calls) == 4


@pytest.mark.both_stores
async def test_mail_whose_reply_awaits_approval_wakes_nobody(home, hook, skip_ahead):
    async with notified(home, webhook=hook.url) as client:
        ref = home.receive(mail())
        await polled(client, "enqueued")
        draft = (await client.post("/v1/drafts", json={"reply_to": ref, "body": "Yes"})).json()
        skip_ahead(home, hours=1)
        await polled(client, "empty")
        await home.reviewer.reject(draft["id"], OWNER)
        skip_ahead(home, hours=1)
        await polled(client, "enqueued")


async def test_mail_out_of_reach_or_read_wakes_nobody(home, hook, skip_ahead):
    home.configure(email={"allowed_senders": ["pat@customer.test"], "trust_from_header": True})
    async with notified(home, webhook=hook.url) as client:
        await client.put(ROUTE, json={"interval_seconds": 600, "mode": "unread_only"})
        home.receive(ZEBRA)
        home.receive(mail(), flags=["\\seen"])
        await polled(client, "empty")
    assert not hook.calls


@pytest.mark.parametrize(
    ("status", "outcome"), [(409, "busy_skip"), (500, "poll_error"), (307, "poll_error")]
)
async def test_a_busy_or_failing_webhook_is_tried_again(home, hook, skip_ahead, status, outcome):
    hook.statuses = [status]
    async with notified(home, webhook=hook.url) as client:
        home.receive(mail())
        assert "hook-secret" not in str(await polled(client, outcome))
        skip_ahead(home, seconds=10)
        await polled(client, "enqueued")
        assert (await client.get(ROUTE)).json()["last_error"] is None
    assert len(hook.calls) == 2


async def test_a_webhook_that_is_no_url_stops_the_start(home):
    with pytest.raises(SettingsError, match="webhook of bot"):
        async with notified(home, webhook="not a url"):
            pass


async def test_a_command_gets_the_prompt_and_no_secret_and_runs_once_at_a_time(
    home, tmp_path, monkeypatch, skip_ahead
):
    monkeypatch.setenv("SOME_PASSWORD", "zebra")
    script = "env >>seen; cat >>seen; echo $$ >pid; until [ -e go ]; do sleep 0.01; done"
    async with notified(home, command=shell(script), tool="claude") as client:
        home.receive(ZEBRA)
        first = await pid_in(tmp_path / "pid")
        home.receive(mail())
        await polled(client, "busy_skip")
        seen = (tmp_path / "seen").read_text()
        (tmp_path / "go").touch()
        await eventually(lambda: not is_alive(first))
        await eventually(lambda: skip_ahead(home, seconds=5) or _rounds(tmp_path) == 2)
    assert seen.count("/mailhold-round Mail is waiting") == 1
    assert "MAILHOLD_URL=http://127.0.0.1" in seen
    assert "zebra" not in seen
    assert "MAILHOLD_HOME" not in seen


def _rounds(folder):
    return (folder / "seen").read_text().count("Mail is waiting")


@pytest.mark.parametrize(
    ("wake", "said"),
    [
        ({"command": shell("exit 3")}, "status 3"),
        ({"command": "./missing"}, "could not start"),
        ({"command": "sleep 60", "timeout_seconds": 0.1}, "took over"),
    ],
)
async def test_a_commands_failure_is_reported(home, wake, said):
    async with notified(home, **wake) as client:
        home.receive(mail())
        await polled(client, "poll_error")
        assert said in (await client.get(ROUTE)).json()["last_error"]


async def test_a_command_that_cannot_be_stopped_is_not_joined_by_a_second(
    home, tmp_path, monkeypatch
):
    monkeypatch.setattr(command, "_SECONDS_TO_QUIT", 0)
    monkeypatch.setattr(command.Process, "_signal", lambda *_: None)
    script = "echo $$ >pid; until [ -e go ]; do sleep 0.01; done"
    async with notified(home, command=shell(script), timeout_seconds=0.1) as client:
        try:
            home.receive(mail())
            pid = await pid_in(tmp_path / "pid")
            await polled(client, "poll_error")
            home.receive(mail())
            await polled(client, "busy_skip")
        finally:
            (tmp_path / "go").touch()
        await eventually(lambda: not is_alive(pid))


@pytest.mark.parametrize("revoke", [False, True])
async def test_a_command_ends_with_the_service_or_the_token(home, tmp_path, revoke):
    async with notified(home, command=shell("echo $$ >pid; exec sleep 60")):
        home.receive(mail())
        pid = await pid_in(tmp_path / "pid")
        if revoke:
            home.store.write_now(agents.revoke, "bot", "test")
            await eventually(lambda: not is_alive(pid))
    await eventually(lambda: not is_alive(pid))


async def test_a_request_for_changes_wakes_the_agent_and_is_not_quoted(home, hook, skip_ahead):
    async with notified(home, webhook=hook.url) as client:
        letter = {"to": "pat@customer.test", "subject": "Hi", "body": "Long"}
        draft = (await client.post("/v1/drafts", json=letter)).json()
        await home.reviewer.ask_for_changes(draft["id"], OWNER, "Add a zebra")
        await polled(client, "enqueued")
        [found] = (await client.get("/v1/drafts?changes_asked=true")).json()["drafts"]
        await client.post(f"/v1/drafts/{found['id']}/revise", json={"body": found["comment"]})
        skip_ahead(home, hours=1)
        await polled(client, "empty")
    [(_, body)] = hook.calls
    assert "changes_asked=true" in body["prompt"]
    assert "zebra" not in str(body)
