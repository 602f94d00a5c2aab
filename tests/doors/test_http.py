import asyncio
import base64
from email import message_from_bytes, policy

import pytest

from mailhold.message.model import File
from mailhold.outbound.editing import Edit
from tests.support.http_door import client_for, http_agent
from tests.support.mails import mail
from tests.support.rig import OWNER
from tests.support.waiting import eventually

HELLO = {"to": ["pat@customer.test"], "subject": "Hi", "body": "Hello"}


async def sent_form(home, draft):
    return message_from_bytes((await home.reviewer.case(draft["id"])).raw, policy=policy.default)


async def test_mail_is_listed_in_pages_and_read_safely(home):
    refs = [home.receive(mail(f"Your login code is 48291{n}", subject=f"No {n}")) for n in range(5)]
    async with http_agent(home) as http:
        listed, asked = [], {"limit": 2}
        while asked.get("cursor", True):
            page = (await http.get("/v1/messages", params=asked)).json()
            listed += page["messages"]
            asked["cursor"] = page["next"]
        assert [each["ref"] for each in listed] == refs[::-1]
        assert "text" not in listed[0]

        read = (await http.get(f"/v1/messages/{refs[0]}")).json()
        assert (read["from"], read["text"].strip()) == (
            "pat@customer.test",
            "Your login code is [code hidden]",
        )
        assert "untrusted" in read["notice"]
        thread = (await http.get(f"/v1/threads/{read['thread_ref']}")).json()
        assert [each["text"] for each in thread["messages"]] == [read["text"]]
        found = (await http.get("/v1/messages", params={"q": 'subject:"no 3"'})).json()
        assert [each["ref"] for each in found["messages"]] == [refs[3]]


async def test_the_answers_have_every_field_of_the_command_lines(home):
    ref = home.receive(mail())
    async with http_agent(home) as http:
        draft = (await http.post("/v1/drafts", json={"reply_to": ref, "body": "Yes"})).json()
        read = (await http.get(f"/v1/messages/{ref}")).json()
    assert draft.keys() - {"notice"} == (await home.reviewer.draft(draft["id"])).as_json().keys()
    assert read.keys() - {"notice"} == home.json("show", ref).keys() - {"notice"}


async def test_a_draft_takes_bcc_html_and_uploads_and_is_held(home, smtp):
    uploads = [
        {"name": "a.bin", "content_base64": base64.encodebytes(bytes(range(256))).decode()},
        {"name": "b.csv", "text": "ä,b"},
    ]
    asked = HELLO | {"bcc": "boss@example.test", "html": "<b>Hello</b>", "attachments": uploads}
    async with http_agent(home) as http:
        answer = await http.post("/v1/drafts", json=asked)
    draft = answer.json()
    assert (answer.status_code, draft["state"], draft["agent"]) == (202, "held", "bot")
    assert "NOT sent" in draft["notice"]
    assert draft["bcc"] == ["boss@example.test"]
    message = await sent_form(home, draft)
    assert "<b>Hello</b>" in message.get_body(["html"]).get_content()
    contents = [part.get_payload(decode=True) for part in message.iter_attachments()]
    assert contents == [bytes(range(256)), "ä,b".encode()]
    assert smtp.connections == 0


async def test_reply_all_and_forward(home):
    ref = home.receive(mail("The facts", headers={"Cc": "sam@customer.test"}))
    async with http_agent(home) as http:
        asked = {"reply_to": ref, "body": "Yes", "reply_all": True}
        reply = (await http.post("/v1/drafts", json=asked)).json()
        forward = (await http.post("/v1/drafts", json={"forward": ref, "to": "b@x.test"})).json()
        both = await http.post("/v1/drafts", json=asked | {"forward": ref})
    assert (reply["to"], reply["cc"]) == (["pat@customer.test"], ["sam@customer.test"])
    assert (forward["to"], forward["subject"]) == (["b@x.test"], "Fwd: Question")
    assert "The facts" in (await sent_form(home, forward)).get_body().get_content()
    assert both.status_code == 409


@pytest.mark.both_stores
async def test_a_key_gives_one_draft_however_many_ask_at_once(home):
    key = {"Idempotency-Key": "k1"}
    async with http_agent(home) as http:
        posts = [http.post("/v1/drafts", json=HELLO, headers=key) for _ in range(8)]
        answers = await asyncio.gather(*posts)
        other = await http.post("/v1/drafts", json=HELLO | {"body": "No", "idempotency_key": "k1"})
    [draft] = await home.reviewer.drafts()
    assert {answer.json()["id"] for answer in answers} == {draft.id}
    assert other.status_code == 409


async def test_a_draft_is_revised_withdrawn_and_tells_the_reviewers_reason(home):
    async with http_agent(home) as http:
        first = (await http.post("/v1/drafts", json=HELLO)).json()
        second = (await http.post(f"/v1/drafts/{first['id']}/revise", json={"body": "Hey"})).json()
        assert (second["supersedes"], second["text"].strip()) == (first["id"], "Hey")
        await home.reviewer.reject(second["id"], OWNER, reason="Too casual")
        now = (await http.get(f"/v1/drafts/{second['id']}")).json()
        assert (now["state"], now["reason"]) == ("rejected", "Too casual")

        third = (await http.post("/v1/drafts", json=HELLO | {"body": "Dear Pat"})).json()
        assert (await http.post(f"/v1/drafts/{third['id']}/withdraw")).json()[
            "state"
        ] == "withdrawn"
        page = (await http.get("/v1/drafts", params={"limit": 2})).json()
        rest = (await http.get("/v1/drafts", params={"cursor": page["next"]})).json()
        states = [each["state"] for each in page["drafts"] + rest["drafts"]]
        assert (states, rest["next"]) == (["withdrawn", "rejected", "superseded"], None)


async def test_an_event_comes_until_it_is_acknowledged(home):
    async with http_agent(home) as http:
        assert (await http.get("/v1/events")).json() == {"events": []}
        waiting = asyncio.create_task(http.post("/v1/events/take", json={"wait": 20}))
        ref = home.receive(mail())
        [event] = (await waiting).json()["events"]
        assert (event["ref"], event["attempt"]) == (ref, 1)
        asked = {"reply_to": ref, "body": "Yes", "event": event["id"]}
        draft = (await http.post("/v1/drafts", json=asked)).json()

        again = await http.post("/v1/events/take", json={"restart": True, "wait": 20})
        assert again.json()["events"] == [event | {"attempt": 2, "drafts": [draft["id"]]}]
        done = await http.post(f"/v1/events/{event['id']}/ack", json={"note": "Check the date"})
        assert done.status_code == 204
        assert (await http.get("/v1/events")).json() == {"events": []}
    assert (await home.reviewer.draft(draft["id"])).note == "Check the date"


async def test_nothing_is_taken_for_a_caller_that_has_hung_up(home):
    def listeners():
        return len(home.store.changes._listeners)

    async with http_agent(home) as http:
        async with client_for(http.base_url, http.headers["authorization"].split()[1]) as first:
            waiting = asyncio.create_task(first.post("/v1/events/take", json={"wait": 60}))
            await eventually(listeners)
            waiting.cancel()
            with pytest.raises(asyncio.CancelledError):
                await waiting
        await eventually(lambda: not listeners())
        home.receive(mail())
        [event] = (await http.post("/v1/events/take")).json()["events"]
    assert event["attempt"] == 1


async def test_an_attachment_comes_from_the_server_and_can_be_attached_again(office, mailbox):
    source = await office.hold("See this", to=office.address)
    added = await office.reviewer.edit(
        source.id, Edit(add_files=[File("q.pdf", b"%PDF-1 \xff")]), OWNER
    )
    mailbox.deliver((await office.reviewer.case(added.id)).raw)
    office.cli("sync")
    async with http_agent(office) as http:
        [hit] = (await http.get("/v1/messages", params={"q": "has:attachment"})).json()["messages"]
        file = await http.get(f"/v1/messages/{hit['ref']}/attachments/0")
        missing = await http.get(f"/v1/messages/{hit['ref']}/attachments/1")
        asked = HELLO | {"attachments": [{"ref": hit["ref"], "index": 0}]}
        draft = (await http.post("/v1/drafts", json=asked)).json()
    assert (file.content, missing.status_code) == (b"%PDF-1 \xff", 404)
    assert [each["name"] for each in draft["attachments"]] == ["q.pdf"]
