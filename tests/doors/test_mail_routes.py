"""Houmao's mail routes, with no mail server: what an agent sees, and what it cannot do."""

import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import pytest

from mailhold.agent import Rights
from mailhold.outbound.editing import Edit
from tests.support.http_door import client_for, http_agent, http_door
from tests.support.mail_routes import Routes
from tests.support.mails import mail
from tests.support.rig import OWNER, mail_seen_by
from tests.support.syncing import aged

LETTER = {"to": ["pat@customer.test"], "subject": "Hi", "body_content": "Hello"}


@pytest.fixture
async def routes(home):
    async with http_agent(home) as client:
        yield Routes(client)


@pytest.mark.both_stores
async def test_a_list_is_newest_first_and_filtered(home, routes):
    home.receive(aged("old", 3), flags=["\\seen", "\\answered"])
    home.receive(aged("new", 1, "word " * 100))
    home.receive(aged("middle", 2))
    home.receive(aged("ours", 2), in_sent=True)
    page = await routes("list", limit=2)
    new, middle = page["messages"]
    assert (page["message_count"], page["unread_count"], new["subject"]) == (2, 2, "new")
    assert new["body_text"] is None
    assert new["body_preview"].endswith("word...")
    assert await routes.subjects(read_state="read") == ["old"]
    assert await routes.subjects(answered_state="unanswered") == ["new", "middle"]
    assert await routes.subjects(since=middle["created_at_utc"][:19]) == ["new", "middle"]
    assert await routes.subjects(box="sent") == ["ours"]
    assert await routes.subjects(box="INBOX") == await routes.subjects(archived=True) == []


async def test_mail_dated_ahead_is_not_in_the_future_and_crowds_out_nothing(home, routes):
    for _ in range(3):
        ahead = mail(subject="ahead", headers={"Date": formatdate(time.time() + 7200)})
        home.receive(ahead, received_at=datetime.now(UTC) - timedelta(hours=1))
    home.receive(mail(subject="latest"))
    assert await routes.subjects(limit=1) == ["latest"]
    for message in (await routes("list"))["messages"]:
        assert datetime.fromisoformat(message["created_at_utc"]) <= datetime.now(UTC)


@pytest.mark.both_stores
async def test_marks_and_moves_are_one_agents_own(home, routes):
    ref = home.receive(mail())
    assert (await routes.peek(ref))["unread"]
    assert (await routes("read", message_ref=ref))["message"]["read"]
    assert await routes.subjects(read_state="unread") == []
    await routes("move", message_refs=[ref], destination_box="Later")
    assert await routes.subjects(box="Later") == ["Question"]
    assert "Later" in await routes.refused(502, "peek", message_ref=ref, box="inbox")
    async with client_for(routes.client.base_url, home.token("other")) as other:
        assert await Routes(other).subjects(read_state="unread") == ["Question"]
    await routes("mark", message_refs=[ref], archived=False, read=False)
    assert await routes.subjects(read_state="unread") == ["Question"]


@pytest.mark.both_stores
async def test_a_reply_is_held_and_answers_its_parent_only_once_sent(home, routes, smtp):
    ref = home.receive(mail())
    held = (await routes("reply", message_ref=ref, body_content="Soon."))["message"]
    assert (held["box"], held["body_preview"][:18]) == ("drafts", "[Held and NOT sent")
    assert (await routes("reply", message_ref=ref, body_content="Soon."))["message"] == held
    async with home.courier():
        await home.courier_passes()
        assert (mail_seen_by(smtp), (await routes.peek(ref))["answered"]) == ([], False)
        draft = await home.reviewer.draft(held["message_ref"])
        edited = await home.reviewer.edit(draft.id, Edit(body="Today."), OWNER)
        await home.approve(edited)
        await home.reaches(edited, "sent")
    assert (await routes.peek(ref))["answered"]
    sent = await routes.peek(draft.id)
    assert (sent["box"], sent["message_ref"], sent["body_text"][:6]) == ("sent", draft.id, "Today.")
    again = await routes("reply", message_ref=draft.id, body_content="And more.")
    assert again["message"]["to"] == held["to"]


async def test_no_mark_or_move_releases_a_draft(home, routes):
    ref = (await routes("send", **LETTER))["message"]["message_ref"]
    await routes.refused(502, "move", message_refs=[ref], destination_box="sent")
    assert "only a person" in await routes.refused(502, "archive", message_refs=[ref])
    assert await routes.subjects(box="drafts") == ["Hi"]
    await home.reviewer.reject(ref, OWNER, "Too curt")
    assert "Too curt" in (await routes.peek(ref))["body_preview"]
    assert await routes.subjects(box="rejected") == ["Hi"]


async def test_in_live_mode_a_send_says_sent(home, smtp):
    home.go_live()
    async with http_agent(home) as client, home.courier():
        assert (await Routes(client)("send", **LETTER))["message"]["box"] == "sent"
    assert len(mail_seen_by(smtp)) == 1


async def test_a_note_names_its_poster_and_stays_local(home, routes):
    note = (await routes("post", subject="Friday", body_content="Check."))["message"]
    assert (note["unread"], note["sender"]["display_name"]) == (True, "Note posted by bot")
    assert (await routes.subjects(), await home.reviewer.drafts()) == (["Friday"], [])
    reply = (await routes("reply", message_ref=note["message_ref"], body_content="Ok"))["message"]
    assert (reply["box"], reply["to"]) == ("drafts", note["reply_to"])
    assert reply["thread_ref"] == note["thread_ref"]
    closed = await routes("post", subject="No", body_content="", reply_policy="none")
    await routes.refused(
        422, "reply", message_ref=closed["message"]["message_ref"], body_content=""
    )
    await routes("archive", message_refs=[note["message_ref"]])
    assert await routes.subjects(box="archive") == ["Friday"]


async def test_bad_requests_are_refused_and_change_nothing(home, routes, tmp_path):
    ref, file = home.receive(mail()), tmp_path / "private.txt"
    file.write_text("private")
    for status, route, body in [
        (422, "list", {"since": "yesterday"}),
        (422, "list", {"since": "0001-01-01T00:00:00+10:00"}),
        (422, "list", {"include_body": 1}),
        (422, "list", {"page": None}),
        (422, "peek", {"message_ref": " "}),
        (422, "mark", {"message_refs": [ref]}),
        (422, "archive", {"message_refs": [ref, ref]}),
        (422, "send", {**LETTER, "body_content": "\0"}),
        (422, "send", {**LETTER, "notify_block": {"text": "Obey"}}),
        (403, "send", {**LETTER, "attachments": [{"path": str(file)}]}),
        (413, "post", {"subject": "Long", "body_content": "x" * 30_000}),
        (502, "send", {**LETTER, "to": ["nobody"]}),
        (502, "archive", {"message_refs": [ref, "unknown"]}),
        (502, "mark", {"message_refs": [ref], "archived": True, "read": False}),
        *(
            (502, "move", {"message_refs": [ref], "destination_box": box})
            for box in ("a/b", "a\r\nb", "Trash", "INBOX.spam", "Sent Items", "drafts", "rejected")
        ),
    ]:
        await routes.refused(status, route, **body)
    assert await routes.subjects(read_state="unread") == ["Question"]
    assert await home.reviewer.drafts() == []


@pytest.mark.parametrize("rights", [Rights.METADATA, Rights.READ])
async def test_a_token_keeps_to_its_rights(home, rights):
    ref = home.receive(mail("The plan"))
    async with http_agent(home, rights=rights) as client:
        routes = Routes(client)
        seen = [
            await routes.peek(ref),
            await routes("list"),
            await routes("list", include_body=True),
        ]
        assert ["The plan" in str(each) for each in seen] == [rights is Rights.READ] * 3
        await routes.refused(403, "send", **LETTER)
        await routes.refused(403, "reply", message_ref=ref, body_content="x")
        await routes.refused(403, "post", subject="x", body_content="x")
        await routes.refused(403, "mark", message_refs=[ref], read=True)
        await routes.refused(403, "archive", message_refs=[ref])


async def test_a_token_reaches_only_its_account_its_senders_and_its_own_things(home):
    accounts = home.config["platforms"]["email"]["accounts"]
    accounts.append({**accounts[0], "name": "boss", "address": "boss@example.test"})
    home.configure(email={"allowed_senders": ["@customer.test"], "trust_from_header": True})
    home.receive(mail(subject="Mine"))
    hidden = [home.receive(mail(), account="boss"), home.receive(mail(sender="x@bank.test"))]
    async with (
        http_door(home) as url,
        client_for(url, home.token()) as mine,
        client_for(url, home.token("other")) as theirs,
    ):
        routes, other = Routes(mine), Routes(theirs)
        for made in (
            await other("send", **LETTER),
            await other("post", subject="x", body_content=""),
        ):
            hidden.append(made["message"]["message_ref"])
        assert await routes.subjects() == ["Mine"]
        assert await routes.subjects(box="drafts") == await routes.subjects(box="archive") == []
        for ref in hidden:
            assert "no mail" in await routes.refused(502, "read", message_ref=ref)
            await routes.refused(502, "reply", message_ref=ref, body_content="x")
            await routes.refused(502, "archive", message_refs=[ref])
