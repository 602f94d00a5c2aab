"""Requests for changes and rejections, for a Python handler and for an agent with a token."""

import asyncio
import contextlib

import pytest

from mailhold.app import service
from mailhold.approvals.card import status_of
from mailhold.errors import Refused
from mailhold.inbound import feed
from mailhold.message.compose import Letter
from mailhold.reviewer import Edit
from mailhold.sandbox import samples
from mailhold.store import agents, events
from tests.support.http_door import http_agent
from tests.support.mails import mail
from tests.support.mcp import call, mcp_agent
from tests.support.rig import OWNER, account_entry, mail_seen_by
from tests.support.waiting import eventually

PAT = "pat@customer.test"


@contextlib.asynccontextmanager
async def handled_by(home, handler):
    adapter = home.adapter()
    adapter.set_message_handler(handler)
    await adapter.connect()
    try:
        yield adapter
    finally:
        await adapter.disconnect()


def ask(home, draft, comment="Shorter"):
    return home.reviewer.ask_for_changes(draft.id, OWNER, comment)


async def settled(home):
    await eventually(lambda: not home.tamper("SELECT 1 FROM deliveries WHERE state = 'pending'"))
    return [(draft.state, draft.body.strip()) for draft in await home.reviewer.drafts()]


async def status(home, draft):
    return status_of(await home.reviewer.case(draft.id))


def take(agent, **options):
    return agent.events.take(10, with_feedback=True, **options)


async def listening(home, name="bot", **grant):
    agent = await home.agent(name, **grant)
    await take(agent)
    return agent


def write(agent, body="Long", **options):
    return agent.drafts.write(Letter(body=body, to=PAT, subject="Hi"), **options)


async def test_a_handler_revises_and_its_answer_to_a_rejection_is_dropped(home):
    heard = []

    def reply(event, feedback=None):
        heard.append((event.ref, feedback and (feedback.kind, feedback.comment, feedback.text)))
        return f"Take {len(heard)}"

    async with handled_by(home, reply):
        ref = home.receive(mail("A quoted zebra"))
        [first] = await home.drafts(1)
        await ask(home, first)
        [_, second] = await home.drafts(2)
        await home.reviewer.reject(second.id, OWNER, "No need")
        assert await settled(home) == [("superseded", "Take 1"), ("rejected", "Take 2")]
    assert heard == [
        (ref, None),
        (ref, ("changes", "Shorter", first.body)),
        (ref, ("rejection", "No need", second.body)),
    ]
    assert "zebra" in first.text
    assert "zebra" not in str(heard)
    assert (second.supersedes, second.parent_ref) == (first.id, ref)
    assert not await home.reviewer.unanswered()


async def test_a_persons_edit_of_a_mail_with_no_parent_can_be_revised(home):
    async def reply(event, *, feedback=None):
        return f"{feedback.text.strip()} to {feedback.to[0]}, {event}"

    async with handled_by(home, reply):
        edited = await home.reviewer.edit((await home.hold()).id, Edit(body="Mine"), OWNER)
        await ask(home, edited)
        assert (await settled(home))[-1] == ("held", f"Mine to {PAT}, None")


async def test_a_handler_that_knows_no_feedback_is_not_run_again(home):
    calls = []

    async def reply(event, **options):
        calls.append(options)
        return "Hello"

    async with handled_by(home, reply):
        home.receive(mail())
        [draft] = await home.drafts(1)
        with pytest.raises(Refused, match="parameter `feedback`"):
            await ask(home, draft)
        assert (await home.reviewer.draft(draft.id)).comment is None
        await home.reviewer.reject(draft.id, OWNER, "No")
        assert await settled(home) == [("rejected", "Hello")]
    assert calls == [{}]


async def test_a_request_ends_when_a_handler_without_feedback_takes_over(home):
    home.adapter().set_message_handler(lambda event, feedback=None: None)
    draft = await ask(home, await home.hold())
    async with handled_by(home, lambda event: "Again"):
        assert len(await settled(home)) == 1
    assert "takes no feedback" in await status(home, draft)


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (lambda _: None, "no new text"),
        (lambda feedback: feedback.text, "same text"),
        (lambda _: 1 / 0, "raised ZeroDivisionError"),
    ],
)
async def test_the_card_says_when_no_changes_come(home, monkeypatch, answer, why):
    monkeypatch.setattr(feed, "QUICK_RETRIES", (0, 0))
    answers = [answer]
    async with handled_by(home, lambda event, feedback=None: answers[-1](feedback)):
        draft = await ask(home, await home.hold("Long"))
        assert await settled(home) == [("held", "Long")]
        assert why in await status(home, draft)
        assert "has asked" not in await status(home, draft)
        assert not await home.reviewer.unanswered()

        answers.append(lambda _: "Short")
        await ask(home, draft)
        [_, revised] = await home.drafts(2)
    assert revised.reason is None


@pytest.mark.parametrize("step", ["approve", "edit", "undo"])
async def test_a_decision_made_meanwhile_stands(home, step):
    started, go_on = asyncio.Event(), asyncio.Event()

    async def reply(event, feedback=None):
        started.set()
        await go_on.wait()
        return "Too late"

    async with handled_by(home, reply):
        draft = await ask(home, await home.hold())
        await started.wait()
        if step == "edit":
            await home.reviewer.edit(draft.id, Edit(body="Mine"), OWNER)
        else:
            await home.approve(draft)
        if step == "undo":
            await home.reviewer.undo(draft.id, OWNER)
        go_on.set()
        assert "Too late" not in str(await settled(home))
    assert home.tamper("SELECT state, failures FROM deliveries") == [("done", 0)]


async def test_what_a_handler_sends_during_feedback_is_held_in_live_mode(home, smtp):
    home.go_live(allowed_recipients=["boss@example.test"])

    async def reply(event, feedback=None):
        await adapter.send("boss@example.test", feedback.kind, metadata={"subject": "Note"})
        if feedback.kind == "changes":
            await adapter.send(PAT, "Short", metadata={"subject": "Hello"})

    async with handled_by(home, reply) as adapter:
        await ask(home, await home.hold("Long"))
        [*_, revised] = await home.drafts(3)
        await home.reviewer.reject(revised.id, OWNER)
        assert await settled(home) == [
            ("superseded", "Long"),
            ("held", "changes"),
            ("rejected", "Short"),
            ("held", "rejection"),
        ]
    assert not mail_seen_by(smtp)


async def test_mail_that_names_no_event_is_held_too_while_feedback_is_in_hand(home):
    home.go_live(allowed_recipients=["boss@example.test"])
    agent = await listening(home)
    await home.reviewer.reject((await write(agent)).id, OWNER)
    await take(agent)
    async with home.courier():
        draft = await agent.drafts.write(Letter(body="So", to="boss@example.test", subject="So"))
    assert (draft.state, "feedback" in draft.reason) == ("held", True)


async def test_feedback_goes_to_its_own_agent_in_the_order_of_its_thread(home):
    agent, other = await listening(home), await listening(home, "other")
    first = home.receive(mail(message_id="<1@customer.test>"))
    draft = await ask(home, await write(agent, parent=first))
    home.receive(mail("More", headers={"In-Reply-To": "<1@customer.test>"}))
    for kind in ("mail", "changes", "mail"):
        [event] = await take(agent)
        assert (event.kind, event.thread_ref) == (kind, draft.thread_ref)
        await agent.events.acknowledge(event.id)
    for stranger in (other, await listening(home, "late")):
        assert {e.kind for e in await stranger.events.waiting(with_feedback=True)} <= {"mail"}


async def test_a_new_consumers_look_back_has_no_one_elses_feedback(home):
    await home.reviewer.reject((await write(await listening(home))).id, OWNER)
    home.store.write_now(events.register, "new", None, (await home.drafts(1))[0].created_at)
    assert home.tamper("SELECT consumer FROM deliveries") == [("bot",)]


async def test_a_request_comes_again_until_it_is_answered_and_never_after(home):
    agent = await home.agent()
    draft = await ask(home, await write(agent))
    [event], [again] = await take(agent), await take(agent, restart=True)
    assert (again.id, again.attempt, again.draft_id) == (event.id, 2, draft.id)
    await agent.drafts.revise(draft.id, Edit(body="Short"), event=event.id)
    assert await agent.events.waiting(with_feedback=True) == []
    assert await take(agent, restart=True) == []
    with pytest.raises(Refused, match="was replaced"):
        await write(agent, "Short, in other words", event=event.id)


async def test_a_second_comment_joins_the_first_and_neither_is_lost(home):
    agent = await listening(home)
    draft = await ask(home, await write(agent))
    [first] = await take(agent)
    await ask(home, draft, "Offer Tuesday")
    with pytest.raises(Refused, match="newer one"):
        await agent.drafts.revise(draft.id, Edit(body="Short"), event=first.id)
    await agent.events.acknowledge(first.id)
    assert [event.comment for event in await take(agent)] == ["Shorter\n\nOffer Tuesday"]


async def test_a_rejection_that_was_taken_back_is_not_told_and_mail_goes_first(home):
    agent = await listening(home)
    kept, retried = await write(agent, "One"), await write(agent, "Two")
    await home.reviewer.reject_all(OWNER)
    await home.reviewer.retry(retried.id, OWNER)
    ref = home.receive(mail())
    assert [(e.ref, e.draft_id) for e in await take(agent)] == [(ref, None), (None, kept.id)]


async def test_a_reply_written_anew_replaces_the_draft_in_question(home):
    agent, ref = await home.agent(), home.receive(mail())
    draft = await ask(home, await write(agent, parent=ref))
    aside = await agent.drafts.write(Letter(body="FYI", to="sam@example.test"), parent=ref)
    anew = await write(agent, "Short", parent=ref)
    assert (aside.supersedes, anew.supersedes) == (None, draft.id)


async def test_a_token_that_lost_the_account_hears_nothing_of_its_drafts(home, smtp):
    accounts = home.config["platforms"]["email"]["accounts"]
    accounts.append(account_entry("sales@example.test", 1, smtp, "sales"))
    home.configure()
    agent = await listening(home)
    before, after, asked = [await write(agent, body) for body in "abc"]
    await home.reviewer.reject(before.id, OWNER)
    await ask(home, asked)
    home.store.write_now(agents.add, agents.Grant("bot", ("sales",)), "test", replace=True)
    with pytest.raises(Refused, match="no longer draft"):
        await ask(home, after)
    await home.reviewer.reject(after.id, OWNER)
    assert await take(await home.agents.named("bot")) == []
    assert "no longer for this account" in await status(home, asked)


async def test_an_agent_that_can_never_hear_cannot_be_asked(home):
    by_smtp, gone = await home.agent("mailer"), await home.agent("gone")
    submitted = await by_smtp.drafts.submit(mail(sender=home.address, to=PAT), [PAT])
    orphan = await ask(home, await write(gone))
    home.store.write_now(agents.revoke, "gone", "test")
    assert "revoked" in await status(home, orphan)
    for draft, why in ((submitted, "SMTP"), (orphan, "revoked"), (await home.hold(), "no handler")):
        with pytest.raises(Refused, match=why):
            await ask(home, draft)


async def test_over_http_only_those_who_ask_for_feedback_get_it(home):
    async def taken(**asked):
        return (await client.post("/v1/events/take", json=asked)).json()["events"]

    async with http_agent(home) as client:
        await client.post("/v1/drafts", json={"to": PAT, "subject": "Hi", "body": "Long"})
        [draft] = await home.drafts(1)
        await taken()
        with pytest.raises(Refused, match='"feedback": true'):
            await ask(home, draft)
        await taken(feedback=True)
        await ask(home, draft)
        assert (await client.get("/v1/events")).json() == {"events": []}
        [event] = await taken(feedback=True)
        assert (event["kind"], event["ref"], event["comment"]) == ("changes", None, "Shorter")
        await client.post(f"/v1/events/{event['id']}/ack", json={"note": "It is short."})
        assert (await home.reviewer.draft(draft.id)).note == "It is short."
        assert "no new text" in await status(home, draft)
        await home.reviewer.reject(draft.id, OWNER)
        assert await taken() == []


async def test_over_mcp_a_request_is_listed_and_is_an_event(home):
    async with mcp_agent(home) as client:
        for body in ("Long", "Fine"):
            await call(client, "draft_mail", to=PAT, subject="Hi", body=body)
        draft = await ask(home, (await home.drafts(2))[0])
        [listed] = (await call(client, "list_drafts", changes_asked=True))["drafts"]
        assert (listed["comment"], "Revise" in listed["notice"]) == ("Shorter", True)
        [event] = (await call(client, "take_events"))["events"]
        answer = {"draft_id": event["draft_id"], "body": "Short", "event": event["id"]}
        assert (await call(client, "revise_draft", **answer))["supersedes"] == draft.id


async def test_the_demos_agent_answers_a_request(home):
    async with service(home.settings, samples.canned_agent):
        home.receive(samples.sample_mail()[0])
        await ask(home, (await home.drafts(1))[0], "shorter, and offer Tuesday")
        [_, revised] = await home.drafts(2)
    assert "Thank you for your patience. Would Tuesday suit you?\n" in revised.body
