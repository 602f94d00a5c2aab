"""No approval sends twice. A doubtful outcome goes to a person and is never retried."""

import asyncio

import pytest

from mailhold.errors import Refused
from mailhold.outbound import courier, relay
from mailhold.reviewer import Reviewer
from mailhold.store import Store, claims
from tests.support.rig import OWNER, mail_seen_by
from tests.support.waiting import eventually


@pytest.mark.both_stores
async def test_of_many_clicks_at_once_from_several_connections_one_counts(home, smtp):
    draft = await home.hold()
    reviewers = [Reviewer(home.settings, Store(home.settings.store)) for _ in range(6)]
    async with home.courier(), home.courier(Store(home.settings.store)):
        clicks = [reviewer.approve(draft.id, draft.digest, OWNER) for reviewer in reviewers]
        results = await asyncio.gather(*clicks, return_exceptions=True)
        await home.reaches(draft, "sent")
        with pytest.raises(Refused, match="already sent"):
            await home.approve(draft)
        await home.courier_passes()
    assert sorted(type(result).__name__ for result in results) == ["Draft"] + ["Refused"] * 5
    assert len(mail_seen_by(smtp)) == 1


@pytest.mark.both_stores
async def test_a_click_replayed_after_an_undo_does_nothing(home):
    draft = await home.hold()
    await home.reviewer.approve(draft.id, draft.digest, OWNER, round=1)
    await home.reviewer.undo(draft.id, OWNER, round=1)
    with pytest.raises(Refused, match="come back for review"):
        await home.reviewer.approve(draft.id, draft.digest, OWNER, round=1)


@pytest.mark.both_stores
async def test_a_claim_works_once(home, smtp):
    await home.approve(await home.hold())
    [claim] = await home.store.write(claims.grant, home.settings)
    assert await home.store.write(claims.grant, home.settings) == []
    both = [relay.release(claim, home.settings, home.store) for _ in range(2)]
    assert sorted(outcome.step for outcome in await asyncio.gather(*both)) == ["defer", "send"]
    assert len(smtp.received) == 1


@pytest.mark.parametrize("fault", ["drop", "stall"])
@pytest.mark.both_stores
async def test_a_server_that_takes_the_mail_and_never_answers_leaves_unknown(
    home, smtp, monkeypatch, skip_ahead, fault
):
    getattr(smtp, fault)("dot", times=1)
    async with home.courier():
        with monkeypatch.context() as patch:
            patch.setattr(relay, "FINAL_DOT_SECONDS", 0.5)
            draft = await home.reaches(await home.approve(await home.hold()), "unknown")
        skip_ahead(home, hours=1)
        await home.courier_passes()
        with pytest.raises(Refused, match="may or may not"):
            await home.reviewer.retry(draft.id, OWNER)
    assert (await home.reviewer.draft(draft.id)).state == "unknown"
    assert len(mail_seen_by(smtp)) == 1


@pytest.mark.parametrize(("was_sent", "state"), [(True, "sent"), (False, "failed")])
async def test_a_person_resolves_an_unknown_outcome_and_that_sends_nothing(
    home, smtp, was_sent, state
):
    smtp.drop("dot", times=1)
    async with home.courier():
        draft = await home.reaches(await home.approve(await home.hold()), "unknown")
        assert (await home.reviewer.resolve(draft.id, OWNER, was_sent=was_sent)).state == state
        await home.courier_passes()
    assert len(mail_seen_by(smtp)) == 1


@pytest.mark.parametrize("said_not_sent", [False, True])
@pytest.mark.both_stores
async def test_our_copy_in_sent_settles_an_unknown_outcome(home, smtp, said_not_sent):
    smtp.drop("dot")
    async with home.courier():
        draft = await home.reaches(await home.approve(await home.hold()), "unknown")
    if said_not_sent:
        await home.reviewer.resolve(draft.id, OWNER, was_sent=False)
        await home.approve(await home.reviewer.retry(draft.id, OWNER))
    home.receive(smtp.received[0].raw, in_sent=True)
    assert (await home.reviewer.draft(draft.id)).state == "sent"


async def test_a_copy_that_turns_up_before_the_connection_breaks_settles_it_too(
    home, smtp, monkeypatch
):
    monkeypatch.setattr(courier, "GRACE_SECONDS", 0)
    smtp.stall("dot")
    async with home.courier():
        draft = await home.approve(await home.hold())
        [received] = await eventually(lambda: smtp.received)
        home.receive(received.raw, in_sent=True)
    assert (await home.reviewer.draft(draft.id)).state == "sent"


@pytest.mark.parametrize(("stage", "state"), [("rcpt", "approved"), ("dot", "unknown")])
async def test_a_stop_in_mid_send_is_doubtful_only_past_data(home, smtp, monkeypatch, stage, state):
    monkeypatch.setattr(courier, "GRACE_SECONDS", 0)
    fault = smtp.stall(stage)
    async with home.courier():
        draft = await home.approve(await home.hold())
        await eventually(lambda: fault.reached)
    assert (await home.reviewer.draft(draft.id)).state == state


async def test_a_stop_waits_for_an_answer_that_is_about_to_come(home, smtp):
    fault = smtp.stall("dot")
    async with home.courier() as task:
        draft = await home.approve(await home.hold())
        await eventually(lambda: fault.reached)
        task.cancel()
        fault.release()
        await asyncio.wait([task])
    assert (await home.reviewer.draft(draft.id)).state == "sent"


@pytest.mark.parametrize(("stage", "state"), [("rcpt", "sent"), ("dot", "unknown")])
async def test_kill_9_in_mid_send_never_sends_twice(home, smtp, stage, state):
    fault = smtp.stall(stage, times=1)
    draft = await home.approve(await home.hold())
    service = home.start(ready=False)
    await eventually(lambda: fault.reached, timeout=60)
    assert (await home.reviewer.draft(draft.id)).state == "sending"
    service.kill()
    service.wait()

    async with home.courier():
        await home.reaches(draft, state)
        await home.courier_passes()
    assert len(mail_seen_by(smtp)) == 1
