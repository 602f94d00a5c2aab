import asyncio
import threading

import pytest

from mailhold.inbound import feed
from mailhold.outbound.states import State
from mailhold.store import locks
from tests.support.mails import mail
from tests.support.waiting import eventually

PAT = "pat@customer.test"


@pytest.fixture
async def live(home):
    adapters = []

    def start(**settings):
        home.go_live(**settings)
        adapters.append(home.adapter())
        return adapters[-1]

    yield start
    for adapter in adapters:
        await adapter.disconnect()


async def test_mail_past_the_hourly_cap_is_held_and_goes_unmarked_if_approved(
    home, smtp, live, skip_ahead
):
    adapter = live(max_per_hour=2)
    results = await asyncio.gather(*(adapter.send(PAT, f"Mail {n}") for n in range(5)))
    assert sorted(result.state for result in results) == ["held"] * 3 + ["sent"] * 2
    held, *_ = await home.reviewer.drafts([State.HELD])
    assert "max_per_hour" in held.reason
    await home.reaches(await home.approve(held), "sent")
    assert [b"Auto-Submitted" in received.raw for received in smtp.received] == [True, True, False]
    skip_ahead(home, minutes=61)
    assert (await adapter.send(PAT, "An hour later")).state == "sent"


@pytest.mark.parametrize("field", ["cc", "bcc"])
async def test_one_recipient_off_the_allowlist_holds_the_mail(home, smtp, live, field):
    adapter = live(allowed_recipients=["@customer.test"])
    result = await adapter.send(PAT, "Hi", metadata={field: ["x@notcustomer.test"]})
    assert (result.success, result.state, smtp.connections) == (True, "held", 0)
    assert "x@notcustomer.test" in (await home.reviewer.draft(result.draft_id)).reason
    assert (await adapter.send(PAT, "Hi")).state == "sent"


async def test_a_sixth_answer_to_one_mail_is_held(home, smtp, live):
    adapter, ref = live(), home.receive(mail())
    states = [(await adapter.send(PAT, f"Answer {n}", ref)).state for n in range(6)]
    assert states == ["sent"] * 5 + ["held"]
    assert b"Auto-Submitted: auto-replied" in smtp.received[0].raw


async def test_a_loop_with_ever_new_senders_is_stopped_by_its_thread(home, live):
    adapter, states = live(), []
    for n in range(11):
        ref = home.receive(
            mail(sender=f"t{n}@robot.test", headers={"References": "<r@robot.test>"})
        )
        states.append((await adapter.send("", "Thanks", ref)).state)
    assert states == ["sent"] * 10 + ["held"]


async def test_a_second_answer_to_a_redelivered_event_is_held(home, smtp, live):
    first, second = live(), live()
    answered = asyncio.Event()

    async def answer_then_hang(event):
        await first.send(event.sender, "First wording", event.ref)
        answered.set()
        await asyncio.Event().wait()

    first.set_message_handler(answer_then_hang)
    home.receive(mail())
    await first.connect()
    await answered.wait()
    await first.disconnect()

    second.set_message_handler(lambda event: "Second wording")
    await second.connect()
    assert [draft.state for draft in await home.drafts(2)] == ["sent", "held"]
    assert len(smtp.received) == 1


async def test_a_handler_that_timed_out_and_runs_on_does_not_answer_again(
    home, smtp, live, monkeypatch
):
    monkeypatch.setattr(feed, "SLOW_RETRIES", (0,) * 20)
    home.configure(handler={"timeout_seconds": 0.5})
    adapter, may_go_on, calls = live(), threading.Event(), []
    loop = asyncio.get_running_loop()

    def slow_the_first_time(event):
        calls.append(event)
        if len(calls) > 1:
            return "Prompt wording"
        may_go_on.wait(30)
        late = adapter.send(event.sender, "Late wording", event.ref)
        return asyncio.run_coroutine_threadsafe(late, loop).result()

    adapter.set_message_handler(slow_the_first_time)
    home.receive(mail())
    await adapter.connect()
    await home.reaches((await home.drafts(1))[0], "sent")
    may_go_on.set()
    assert [draft.state for draft in await home.drafts(2)] == ["sent", "held"]
    assert len(smtp.received) == 1


async def test_a_repeat_is_not_sent_again(smtp, live):
    adapter = live()
    assert await adapter.send(PAT, "Hi") == await adapter.send(PAT, "Hi")
    assert len(smtp.received) == 1


async def test_the_result_never_claims_more_than_happened(home, smtp, live):
    adapter = live()
    smtp.refuse("gone@customer.test")
    refused = await adapter.send("gone@customer.test", "Hi")
    smtp.drop("dot", times=1)
    doubtful = await adapter.send(PAT, "Doubtful")
    smtp.reply("mail", "451 Later", times=1)
    queued = await adapter.send(PAT, "Queued")
    assert [(r.success, r.message_id, r.state) for r in (refused, doubtful, queued)] == [
        (False, None, "failed"),
        (False, None, "unknown"),
        (False, None, "approved"),
    ]
    assert "550" in refused.error
    await eventually(lambda: b"Queued" in smtp.received[-1].raw)


@pytest.mark.on_sqlite
async def test_the_adapter_leaves_sending_to_a_courier_that_is_running(home, smtp, live):
    adapter = live()
    async with home.courier():
        await eventually(locks.beside(home.store.path, locks.COURIER).is_taken)
        assert (await adapter.send(PAT, "Hi")).state == "sent"
    assert len(smtp.received) == 1


def test_a_script_that_sends_and_exits_sends_once_each_time(home, smtp):
    home.go_live()
    adapter = home.adapter()
    for body in ("One", "Two"):
        assert asyncio.run(adapter.send(PAT, body)).state == "sent"
    assert len(smtp.received) == 2
