import asyncio
import base64
import json
import re
from email.message import EmailMessage
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from mailhold.doors.mcp.files import LARGEST_BYTES
from mailhold.doors.mcp.results import THREAD_CHARACTERS
from mailhold.doors.mcp.tools import TOOLS
from tests.support.mails import mail
from tests.support.mcp import call, mcp_agent, refusal
from tests.support.rig import OWNER, mail_seen_by

HELLO = {"to": "pat@customer.test", "subject": "Hi", "body": "Hello"}
WRITERS = ("draft_mail", "draft_reply", "draft_forward", "revise_draft")


async def tools_of(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize(
    ("transport", "mode"), [("stdio", "legacy"), ("http", "legacy"), ("http", "auto")]
)
async def test_a_reply_is_held_until_a_person_approves_it(home, smtp, transport, mode):
    home.receive(mail("Wo bleibt Größe 7?", headers={"Cc": "sam@customer.test"}))
    async with mcp_agent(home, transport, mode=mode) as client, home.courier():
        [hit] = (await call(client, "list_mail"))["messages"]
        assert (await call(client, "search_mail", query="bleibt"))["messages"][0]["ref"] == hit[
            "ref"
        ]
        read = await call(client, "read_mail", ref=hit["ref"])
        assert "Größe 7" in read["text"]
        assert "untrusted" in read["notice"]

        reply = {"ref": hit["ref"], "body": "Soon", "reply_all": True}
        draft = await call(client, "draft_reply", **reply)
        assert (draft["to"], draft["cc"]) == (["pat@customer.test"], ["sam@customer.test"])
        assert (await call(client, "draft_reply", **reply))["id"] == draft["id"]
        forward = await call(client, "draft_forward", ref=hit["ref"], to="b@x.test")
        new = await call(client, "draft_mail", **HELLO, attachments=[{"name": "a", "text": "b"}])
        for each in (draft, forward, new):
            assert each["notice"].startswith("Held and NOT sent.")
        await home.courier_passes()
        assert not mail_seen_by(smtp)

        await home.reaches(await home.approve(await home.reviewer.draft(draft["id"])), "sent")
        assert (await call(client, "get_draft", draft_id=draft["id"]))["notice"] == "Sent."
        assert len(mail_seen_by(smtp)) == 1


async def test_a_draft_is_revised_withdrawn_or_rejected_with_a_reason(home):
    async with mcp_agent(home) as client:
        first = await call(client, "draft_mail", **HELLO, cc='["a@x.test"]', html=None)
        second = await call(client, "revise_draft", draft_id=first["id"], body="Better")
        assert (second["supersedes"], second["cc"]) == (first["id"], ["a@x.test"])
        await home.reviewer.reject(second["id"], OWNER, "Too short")
        rejected = await call(client, "get_draft", id=second["id"])
        assert (rejected["text"].strip(), rejected["reason"]) == ("Better", "Too short")
        third = await call(client, "draft_mail", **HELLO | {"body": "Third"})
        assert "NOT sent" in (await call(client, "withdraw_draft", draft_id=third["id"]))["notice"]
        page = await call(client, "list_drafts", limit=2)
        rest = await call(client, "list_drafts", cursor=page["next"])
        only = await call(client, "list_drafts", state="rejected")
    states = [draft["state"] for draft in page["drafts"] + rest["drafts"]]
    assert states == ["withdrawn", "rejected", "superseded"]
    assert [draft["id"] for draft in only["drafts"]] == [second["id"]]


async def test_a_long_thread_is_cut_and_says_so(home):
    ref = home.receive(mail("First", message_id="<1@x.test>"))
    for body in ("Short", *(f"{word} words go on\n" * 1000 for word in ("Many", "More", "Most"))):
        home.receive(mail(body, subject="Re: Question", headers={"In-Reply-To": "<1@x.test>"}))
    async with mcp_agent(home) as client:
        thread = await call(client, "read_thread", ref=ref, limit=4)
        whole = await call(client, "read_thread", thread_ref=thread["thread_ref"])
    assert (thread["has_older_mail"], len(whole["messages"])) == (True, 5)
    assert ["cut" in each for each in thread["messages"]] == [False, True, True, True]
    assert sum(len(each["new_text"]) for each in thread["messages"]) <= THREAD_CHARACTERS


async def test_mail_is_listed_by_box_and_in_pages(home):
    read, unread = home.receive(mail(), flags=["\\seen"]), home.receive(mail())
    sent = home.receive(mail(sender=home.address), in_sent=True, flags=["\\seen"])
    async with mcp_agent(home) as client:

        async def refs(**asked):
            return {each["ref"] for each in (await call(client, "list_mail", **asked))["messages"]}

        assert await refs(box="inbox") == {read, unread}
        assert await refs(box="sent") == {sent}
        assert await refs(unread_only=True) == {unread}
        cursor = (await call(client, "list_mail", limit=2))["next"]
        assert await refs(limit=2) ^ await refs(cursor=cursor) == {read, unread, sent}


@pytest.mark.both_stores
async def test_an_event_is_awaited_and_settled(home):
    async with mcp_agent(home) as client:
        assert (await call(client, "take_events"))["events"] == []
        waiting = asyncio.create_task(call(client, "take_events", wait=30))
        ref = home.receive(mail())
        [event] = (await waiting)["events"]
        draft = await call(client, "draft_reply", ref=ref, body="Yes", event=event["id"])
        [again] = (await call(client, "take_events", restart=True))["events"]
        assert again["drafts"] == [draft["id"]]
        await call(client, "fail_event", event=event["id"], reason="No time")
        assert len(await (await home.agents.named("bot")).events.waiting()) == 1
        await call(client, "acknowledge_event", event=event["id"])
        assert await (await home.agents.named("bot")).events.waiting() == []


async def test_attachments_come_as_text_image_or_file(office, mailbox):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = (
        "pat@customer.test",
        office.address,
        "Files",
    )
    message.set_content("See these")
    png = b"\x89PNG\r\n\x1a\n" + bytes(20)
    for name, kind, content in [
        ("a.csv", "text/csv", "Größe,7".encode()),
        ("b.png", "image/png", png),
        ("c.png", "image/png", b"\0 no image"),
        ("d.bin", "application/octet-stream", bytes(LARGEST_BYTES + 1)),
    ]:
        message.add_attachment(content, *kind.split("/"), filename=name)
    mailbox.deliver(message.as_bytes(policy=message.policy.clone(linesep="\r\n")))
    office.cli("sync")
    async with mcp_agent(office) as client:
        [hit] = (await call(client, "list_mail"))["messages"]
        ref = hit["ref"]
        assert (await call(client, "read_attachment", ref=ref))["text"] == "Größe,7"
        image, other = [
            (await client.call_tool("read_attachment", {"ref": ref, "index": index})).content[1]
            for index in (1, 2)
        ]
        assert "at most" in await refusal(client, "read_attachment", ref=ref, index=3)
        assert "0 to 3" in await refusal(client, "read_attachment", ref=ref, index=4)
        draft = await call(client, "draft_mail", **HELLO, attachments=[{"ref": ref, "index": 3}])
    assert (image.type, base64.b64decode(image.data)) == ("image", png)
    assert other.resource.mime_type == "application/octet-stream"
    assert draft["attachments"][0]["size"] == LARGEST_BYTES + 1


async def test_annotations_say_what_a_tool_does_while_mail_is_held(home):
    async with mcp_agent(home) as client:
        tools = await tools_of(client)
    hints = {name: tool.annotations for name, tool in tools.items()}
    assert {name for name in hints if hints[name].read_only_hint} == {
        *("list_mail", "search_mail", "read_mail", "read_thread", "read_attachment"),
        *("get_draft", "list_drafts", "get_status", "list_loops", "get_dossier"),
    }
    destructive = {name for name in hints if hints[name].destructive_hint}
    assert destructive == {"revise_draft", "withdraw_draft"}
    assert all("NOT sent" in tools[name].description for name in WRITERS)
    for tool in tools.values():
        Draft202012Validator.check_schema(tool.input_schema)
        assert "$ref" not in json.dumps(tool.input_schema)


async def test_in_live_mode_the_tools_say_that_they_send(home, smtp):
    home.go_live()
    async with mcp_agent(home) as client, home.courier():
        tools = await tools_of(client)
        assert (await call(client, "get_status"))["mode"] == "live"
        assert (await call(client, "draft_mail", **HELLO))["notice"] == "Sent."
    assert len(smtp.received) == 1
    for name in WRITERS:
        assert tools[name].annotations.destructive_hint
        assert "SENDS" in tools[name].description


def test_the_manual_names_every_tool_and_its_json_parses():
    page = (Path(__file__).parents[2] / "website/docs/agents/mcp.md").read_text()
    assert [name for name in TOOLS if f"`{name}`" not in page] == []
    examples = [json.loads(text) for text in re.findall(r"```json\n(.*?)```", page, re.S)]
    assert examples
