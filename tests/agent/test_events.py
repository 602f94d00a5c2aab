"""The feed, as an agent in another process takes it."""

import asyncio

import pytest
from structlog.testing import capture_logs

from mailhold.errors import NotFound, UnknownToken
from mailhold.message.compose import Letter
from tests.support.mails import mail
from tests.support.rig import OWNER


async def refs(taking):
    return [event.ref for event in await taking]


async def test_it_starts_when_the_token_was_made(home):
    home.receive(mail("Before"))
    agent, after = await home.agent(), home.receive(mail("After"))
    assert await refs(agent.events.take(10)) == [after]


async def test_an_agent_that_never_takes_is_owed_nothing(home):
    await home.agent()
    home.receive(mail())
    assert not (await home.reviewer.unanswered())[0].pending


async def test_one_event_of_a_thread_at_a_time_until_each_is_acknowledged(home):
    agent = await home.agent()
    first = home.receive(mail(message_id="<1@customer.test>"))
    second = home.receive(mail(headers={"In-Reply-To": "<1@customer.test>"}))
    other = home.receive(mail())
    one, two = await agent.events.take(10)
    assert (one.ref, two.ref, await agent.events.take(10)) == (first, other, [])
    assert await refs(agent.events.waiting()) == [first, second, other]
    assert await refs(agent.events.waiting(after=one.id, limit=1)) == [second]
    waiting = asyncio.create_task(agent.events.take(10, wait=30))
    await agent.events.acknowledge(one.id)
    assert await refs(waiting) == [second]


async def test_after_a_restart_it_comes_again_with_the_drafts_already_made(home):
    agent, ref = await home.agent(), home.receive(mail())
    [event] = await agent.events.take(10)
    draft = await agent.drafts.write(Letter(body="Hi"), parent=ref, event=event.id)
    [again] = await agent.events.take(10, restart=True)
    assert (again.id, again.attempt, again.drafts) == (event.id, 2, (draft.id,))


async def test_what_is_never_acknowledged_is_set_aside_reported_and_tried_again(home, skip_ahead):
    agent, ref = await home.agent(), home.receive(mail())
    await agent.events.take(10)
    skip_ahead(home, seconds=301)
    assert await agent.events.take(10) == []
    assert "took over 300 s" in (await home.reviewer.unanswered())[0].reason
    skip_ahead(home, seconds=61)
    assert await refs(agent.events.take(10)) == [ref]
    assert await refs(agent.events.take(10, restart=True)) == [ref]


async def test_a_failure_is_tried_again_after_a_pause(home, skip_ahead):
    agent, ref = await home.agent(), home.receive(mail())
    [event] = await agent.events.take(10)
    await agent.events.fail(event.id, "The model is down")
    assert await refs(agent.events.take(10, wait=30)) == [ref]


async def test_the_reason_for_a_failure_reaches_the_reviewer_and_not_the_log(home, skip_ahead):
    agent, _ = await home.agent(), home.receive(mail("A private matter"))
    with capture_logs() as logs:
        for _ in range(3):
            [event] = await agent.events.take(10)
            await agent.events.fail(event.id, "I cannot answer 'A private matter'")
            skip_ahead(home, seconds=5)
    assert "mail set aside" in str(logs) and "private matter" not in str(logs)
    assert "private matter" in (await home.reviewer.unanswered())[0].reason


async def test_a_note_reaches_the_reviewer_and_no_recipient(home):
    agent, answered = await home.agent(), home.receive(mail())
    home.receive(mail("Spam"))
    first, second = await agent.events.take(10)
    draft = await agent.drafts.write(Letter(body="Hi"), parent=answered, event=first.id)
    await agent.events.acknowledge(first.id, "I promised no date.")
    await agent.events.acknowledge(second.id, "It is spam." * 1000)
    case, [skipped] = await home.reviewer.case(draft.id), await home.reviewer.unanswered()
    assert (case.draft.note, case.draft.digest) == ("I promised no date.", draft.digest)
    assert b"promised" not in case.raw
    assert skipped.note.startswith("It is spam.") and len(skipped.note) == 1000
    assert (await home.reviewer.verify_audit()).problem is None


async def test_another_agents_event_is_out_of_reach(home):
    agent, other = await home.agent(), await home.agent("other")
    home.receive(mail())
    [event] = await agent.events.take(10)
    with pytest.raises(NotFound):
        await other.events.acknowledge(event.id)


async def test_revoking_ends_a_wait_and_replacing_keeps_what_is_owed(home):
    agent, ref = await home.agent(), home.receive(mail())
    await agent.events.take(10)
    token = await home.reviewer.add_agent(agent.grant, OWNER, replace=True)
    agent = await home.agents.with_token(token)
    assert await refs(agent.events.waiting()) == [ref]
    waiting = asyncio.create_task(agent.events.take(10, wait=30))
    await home.reviewer.revoke_agent("bot", OWNER)
    with pytest.raises(UnknownToken):
        await waiting
