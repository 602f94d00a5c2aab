"""From the store to the handler."""

import asyncio
import contextlib
import sys
import threading

import pytest
from structlog.testing import capture_logs

from mailhold.errors import Refused
from mailhold.inbound import feed
from mailhold.store import events
from tests.support.mails import mail
from tests.support.rig import OWNER
from tests.support.waiting import eventually

SAME_THREAD = {"References": "<root@customer.test>"}


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(feed, "QUICK_RETRIES", (0, 0))


@contextlib.asynccontextmanager
async def handling(home, handler):
    adapter = home.adapter()
    adapter.set_message_handler(handler)
    await adapter.connect()
    try:
        yield adapter
    finally:
        await adapter.disconnect()


def listed(home, words):
    async def check():
        return [item for item in await home.reviewer.unanswered() if words in item.reason]

    return eventually(check)


async def test_the_event_carries_the_mail(home):
    seen = []
    async with handling(home, seen.append):
        ref = home.receive(mail("Hi", sender="Pat <pat@customer.test>", message_id="<q@x.test>"))
        [event] = await eventually(lambda: seen)
    assert (event.ref, event.account, event.message_id) == (ref, "support", "<q@x.test>")
    assert (event.sender, event.sender_name) == ("pat@customer.test", "Pat")
    assert (event.subject, event.text.strip(), event.flags) == ("Question", "Hi", ())


async def test_a_thread_goes_in_order_while_other_threads_go_on(home):
    started, release = [], asyncio.Event()

    async def handler(event):
        started.append(event.subject)
        if event.subject == "first":
            await release.wait()

    async with handling(home, handler):
        for subject in ("first", "second", "third"):
            home.receive(mail(subject=subject, headers=SAME_THREAD))
        home.receive(mail(subject="other"))
        await eventually(lambda: "other" in started)
        assert started == ["first", "other"]
        release.set()
        await eventually(lambda: len(started) == 4)
    assert started[2:] == ["second", "third"]


async def test_no_more_handlers_run_at_once_than_allowed(home):
    home.configure(handler={"concurrency": 2})
    running, counts = set(), []

    async def handler(event):
        running.add(event.ref)
        counts.append(len(running))
        await eventually(lambda: 2 in counts)
        await asyncio.sleep(0)
        running.discard(event.ref)

    home.store.write_now(events.register, "default")
    for _ in range(6):
        home.receive(mail())
    async with handling(home, handler):
        await eventually(lambda: len(counts) == 6)
    assert max(counts) == 2


async def raises(event):
    raise KeyError(event.text)


async def exits(event):
    sys.exit(3)


async def cancels_itself(event):
    raise asyncio.CancelledError


async def hangs(event):
    await asyncio.Event().wait()


async def returns_a_dict(event):
    return {"text": "Hello"}


@pytest.mark.parametrize("misbehave", [raises, exits, cancels_itself, hangs, returns_a_dict])
async def test_mail_that_the_handler_fails_on_is_set_aside_and_blocks_nothing(home, misbehave):
    home.configure(handler={"timeout_seconds": 0.3})

    async def handler(event):
        return await misbehave(event) if event.subject == "bad" else "Thanks"

    with capture_logs() as logs:
        async with handling(home, handler):
            bad = home.receive(mail("A private matter", subject="bad", headers=SAME_THREAD))
            good = home.receive(mail(headers=SAME_THREAD))
            [draft] = await home.drafts(1)
            [item] = await listed(home, "Set aside")
    assert (draft.parent_ref, item.mail.ref, item.failed) == (good, bad, True)
    assert (await home.reviewer.status()).set_aside == 1
    assert "mail set aside" in str(logs) and "private matter" not in str(logs) + item.reason


async def test_a_plain_function_that_blocks_holds_up_no_other_mail(home):
    release = threading.Event()

    def handler(event):
        return release.wait() and None if event.subject == "slow" else "Thanks"

    async with handling(home, handler):
        home.receive(mail(subject="slow"))
        home.receive(mail())
        await home.drafts(1)
    release.set()


async def test_set_aside_mail_is_tried_again_later(home, skip_ahead):
    outage = [True]

    async def handler(event):
        if outage:
            raise ConnectionError
        return "Thanks"

    async with handling(home, handler):
        home.receive(mail())
        await listed(home, "tried again")
        outage.clear()
        skip_ahead(home, seconds=61)
        await home.drafts(1)
    assert await home.reviewer.unanswered() == []


async def test_a_reply_past_the_held_limit_is_not_lost(home, skip_ahead):
    home.configure(limits={"max_held_per_agent": 1})
    first = await home.hold()
    async with handling(home, lambda event: "Thanks"):
        ref = home.receive(mail())
        await listed(home, "max_held_per_agent")
        await home.reviewer.reject(first.id, OWNER)
        skip_ahead(home, seconds=61)
        assert (await home.drafts(2))[1].parent_ref == ref


async def test_a_reply_and_its_acknowledgement_are_one_commit(home, monkeypatch):
    monkeypatch.setattr(feed.Feed, "_settle", lambda *args: None)
    async with handling(home, lambda event: "Thanks"):
        home.receive(mail())
        await home.drafts(1)
    assert home.tamper("SELECT state FROM deliveries") == [("done",)]


async def test_a_new_consumer_starts_from_now_and_can_be_asked_about_the_rest(home):
    early = home.receive(mail(subject="early"))
    await listed(home, "No agent was connected")
    with pytest.raises(Refused, match="No agent"):
        await home.reviewer.ask_agent(early, OWNER)
    async with handling(home, lambda event: "Thanks"):
        late = home.receive(mail(subject="late"))
        assert [draft.parent_ref for draft in await home.drafts(1)] == [late]
        await home.reviewer.ask_agent(early, OWNER)
        assert (await home.drafts(2))[1].parent_ref == early
    assert await home.reviewer.unanswered() == []


async def test_mail_that_the_agent_passes_over_is_listed_until_dismissed(home):
    async with handling(home, lambda event: None):
        ref = home.receive(mail())
        await listed(home, "chose not to reply")
    await home.reviewer.dismiss(ref)
    assert await home.reviewer.unanswered() == []


async def test_a_reply_by_message_id_means_the_mail_in_hand(home):
    async def handler(event):
        await adapter.send("", "Thanks", event.message_id)

    async with handling(home, handler) as adapter:
        for sender in ("a@customer.test", "b@customer.test"):
            home.receive(mail(sender=sender, message_id="<reused@customer.test>"))
        drafts = await home.drafts(2)
    assert [draft.to for draft in drafts] == [("a@customer.test",), ("b@customer.test",)]


def test_mail_that_kills_the_process_is_set_aside_and_takes_no_other_with_it(home):
    store = home.store
    store.write_now(events.register, "default")
    poison, _ = home.receive(mail()), home.receive(mail())
    finished = []
    for _ in range(events.SET_ASIDE_AT + 1):
        store.write_now(events.release, "default", crashed=True)
        taken = store.write_now(events.take, "default", 10)
        if poison not in [delivery.mail.ref for delivery in taken]:
            finished += taken
            store.write_now(events.acknowledge, "default", [d.event_id for d in taken])
    assert len(finished) == 1
    assert home.tamper("SELECT state FROM deliveries ORDER BY event_id") == [
        ("set-aside",),
        ("done",),
    ]
