"""The plugin's parts that need no Hermes, against the real HTTP door."""

import ast
import asyncio
import json
import sys
from pathlib import Path

import pytest

from mailhold.doors.hermes import plugin
from mailhold.doors.hermes.plugin import feed, tools
from mailhold.doors.hermes.plugin.door import Door
from mailhold.doors.hermes.plugin.turns import Turn, Turns
from mailhold.store import errands
from mailhold.store.events import EventKind
from tests.support.http_door import http_door
from tests.support.mails import mail
from tests.support.open_mail import earlier, synced
from tests.support.rig import OWNER
from tests.support.tasks import running
from tests.support.waiting import eventually


@pytest.fixture
async def door(home, tmp_path):
    async with http_door(home) as url:
        (tmp_path / "door.json").write_text(json.dumps({"url": url, "token": home.token()}))
        yield Door(tmp_path / "door.json")


@pytest.fixture
def turns():
    return Turns()


@pytest.fixture
def use(door, turns):
    async def call(name, /, **arguments):
        [tool] = [tool for tool in tools.TOOLS if tool.name == f"mailhold_{name}"]
        said = await asyncio.to_thread(tools.call, tool, door, turns, arguments, task_id="task")
        return json.loads(said)

    return call


async def begin(door, turns):
    [event] = (await door.post("/events/take", {"restart": True, "feedback": True}))["events"]
    turn = Turn(event)
    turns.by_ticket = {turn.ticket: turn}
    turns.began(task_id="task", user_message=turn.prompt)
    return turn


def test_it_imports_only_the_standard_library():
    imported = set()
    for file in Path(plugin.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    assert "http.client" in imported
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names


async def test_the_tools_read_search_and_draft(home, use, smtp):
    ref = home.receive(mail("Where is the zebra?"))
    [hit] = (await use("search_mail", query="zebra"))["messages"]
    assert hit["ref"] == ref
    [read] = (await use("read_thread", thread_ref=hit["thread_ref"]))["messages"]
    assert "zebra" in read["new_text"]

    file = {"name": "a.csv", "text": "1,2"}
    first = await use("draft_reply", ref=ref, body="Here.", attachments=[file], cc=None)
    assert ("NOT sent" in first["notice"], first["attachments"][0]["name"]) == (True, "a.csv")
    second = await use("revise_draft", draft_id=first["id"], body="There.")
    assert (await use("get_draft", draft_id=second["id"]))["text"].strip() == "There."
    assert (await use("withdraw_draft", draft_id=second["id"]))["state"] == "withdrawn"
    forward = await use("draft_forward", ref=ref, to="sam@example.test")
    assert (forward["state"], forward["subject"]) == ("held", "Fwd: Question")
    assert smtp.connections == 0


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("read_mail", {}, "needs ref"),
        ("read_mail", {"ref": 7}, "must be of type string"),
        ("read_mail", {"ref": ""}, "empty"),
        ("get_draft", {"draft_id": "a b?c"}, "no draft 'a b?c'"),
        ("draft_mail", {"to": [], "subject": "", "body": "", "bbc": "a@b.test"}, "It takes"),
    ],
)
async def test_a_wrong_call_is_explained(use, name, arguments, said):
    assert said in (await use(name, **arguments))["error"]


async def test_a_second_attempt_repeats_nothing_and_may_add_the_rest(home, door, turns, use):
    ref = home.receive(mail())
    await begin(door, turns)
    forward = await use("draft_forward", ref=ref, to=["sam@example.test"], body="One.")
    await begin(door, turns)
    again = await use("draft_forward", ref=ref, to=["Sam <sam@example.test>"], body="Two.")
    reply = await use("draft_reply", ref=ref, body="One.")
    await begin(door, turns)
    assert (await use("draft_reply", ref=ref, body="Two."))["id"] == reply["id"]
    assert again["id"] == forward["id"] != reply["id"]
    assert len(await home.reviewer.drafts()) == 2


async def test_only_a_finished_turn_counts_as_handled(home, door, turns, use, tmp_path):
    ref = home.receive(mail())
    turn = await begin(door, turns)
    turns.ended(task_id="a chat's task", completed=True)
    assert "failed" in turn.failure
    turns.ended(task_id="task", completed=True, interrupted=True)
    assert "interrupted" in turn.failure
    turns.ended(task_id="task", completed=True)
    assert turn.failure is None
    turns.model_answered(task_id="task", assistant_content_chars=0)
    assert "no answer" in turn.failure

    turns.model_answered(task_id="task", assistant_content_chars=5)
    (tmp_path / "door.json").rename(tmp_path / "away")
    await use("draft_reply", ref=ref, body="Hello")
    assert "did not get through" in turn.failure
    (tmp_path / "away").rename(tmp_path / "door.json")
    await use("draft_reply", ref=ref, body="Hello")
    assert turn.failure is None


async def test_a_turn_past_the_time_limit_is_not_joined_by_its_threads_next(home, door):
    first = "<first@customer.test>"
    refs = [home.receive(mail(message_id=first)), home.receive(mail(headers={"References": first}))]
    played, may_end = [], asyncio.Event()

    async def play(turn):
        played.append(turn.event["ref"])
        await may_end.wait()
        turn.task_id, turn.completed = "task", True

    async with running(feed.Feed(door, play, lambda: True).run()):
        await eventually(lambda: played)
        home.tamper("UPDATE deliveries SET due_at = 0 WHERE running")
        other = home.receive(mail(subject="Other", sender="sam@customer.test"))
        await eventually(lambda: len(played) > 1)
        assert home.tamper("SELECT count(*) FROM deliveries WHERE attempts > 0") == [(3,)]
        assert played == [refs[0], other]
        may_end.set()
        await eventually(lambda: not home.tamper("SELECT 1 FROM deliveries WHERE state != 'done'"))
    assert played == [refs[0], other, refs[1]]


async def test_a_request_is_answered_by_one_revision_and_a_rejection_by_none(
    home, door, turns, use
):
    ref = home.receive(mail())
    turn = await begin(door, turns)
    first = await use("draft_reply", ref=ref, body="Long")
    await door.post(f"/events/{turn.event['id']}/ack", {})
    for comment in ("See @file:a.txt", "Shorter"):
        await home.reviewer.ask_for_changes(first["id"], OWNER, comment)

    turn = await begin(door, turns)
    assert "@file" not in turn.prompt
    assert (await use("get_draft", draft_id=first["id"]))["comment"] == "See @file:a.txt\n\nShorter"
    second = await use("draft_reply", ref=ref, body="Short")
    assert second["supersedes"] == first["id"]
    await home.reviewer.reject(second["id"], OWNER)

    assert (await begin(door, turns)).is_rejection
    assert "Nothing was written" in (await use("draft_reply", ref=ref, body="Again"))["error"]
    assert len(await home.reviewer.drafts()) == 2


async def test_a_nudge_is_a_turn_that_drafts_to_the_recipients(home, door, turns, use):
    home.go_live()
    ref = home.receive(mail("Well?", sender=home.address, to="sam@example.test"), in_sent=True)
    await door.post("/events/take", {"feedback": True})
    await home.store.write(errands.give, home.settings, EventKind.NUDGE, ref, str(OWNER))
    assert "wants a nudge" in (await begin(door, turns)).prompt
    draft = await use("draft_reply", ref=ref, body="Any news?")
    assert (draft["state"], draft["to"]) == ("held", ["sam@example.test"])


async def test_the_tools_tell_what_is_open(home, use):
    synced(home)
    ref = earlier(home)
    [loop] = (await use("list_loops"))["loops"]
    [owed] = (await use("get_dossier", name="pat@customer.test"))["owed"]
    assert (loop["ref"], owed["loops"]) == (ref, [loop])
