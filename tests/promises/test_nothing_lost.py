"""Mail that arrives while we are down, or as we crash, still reaches the agent."""

import asyncio
import email
import random
import time
from collections import Counter

import pytest

from mailhold.outbound.states import State
from tests.support.mails import mail
from tests.support.waiting import eventually

# Words its answer differently each time, as a model does.
FICKLE_HANDLER = """
import asyncio, uuid

async def reply(event):
    await asyncio.sleep(0.01)
    return f"Answer {uuid.uuid4().hex}"
"""


@pytest.mark.both_stores
async def test_mail_from_downtime_is_handled_and_history_is_not(office, mailbox):
    handled = []
    # The server's clock is ahead of ours, so the date cannot be what makes it history.
    mailbox.append(mail(subject="before first contact"), received_at=time.time() + 600)
    async with office.connected(lambda event: handled.append(event.subject)):
        pass
    mailbox.deliver(mail(subject="while down"))
    mailbox.append(mail(subject="read elsewhere meanwhile"), flags=["\\Seen"])
    async with office.connected(lambda event: handled.append(event.subject)):
        mailbox.deliver(mail(subject="afterwards"))
        await eventually(lambda: len(handled) >= 3)
        await eventually(lambda: len(office.tamper("SELECT ref FROM messages")) == 4)
    assert sorted(handled) == ["afterwards", "read elsewhere meanwhile", "while down"]
    assert len(office.tamper("SELECT * FROM events")) == 3


async def test_mail_stored_by_a_process_with_no_agent_waits_for_the_agent(office, mailbox):
    handled = []
    async with office.connected(handled.append):
        pass
    async with office.connected():
        mailbox.deliver(mail())
        [waiting] = await eventually(office.reviewer.unanswered)
        assert waiting.pending
    async with office.connected(handled.append):
        await eventually(lambda: handled)


@pytest.mark.slow
async def test_kill_9_again_and_again_loses_and_doubles_nothing(office, mailbox, smtp):
    chance, expected = random.Random(7), []

    async def approve_everything():
        for draft in await office.reviewer.drafts([State.HELD]):
            await office.approve(draft)

    async def progress_reaches(goal):
        await approve_everything()
        return (await office.reviewer.status()).revision >= goal

    for crash in range(5):
        service = await asyncio.to_thread(office.start, FICKLE_HANDLER, ready=crash == 0)
        goal = (await office.reviewer.status()).revision + chance.randint(1, 30)
        ids = [f"<{crash}-{n}@customer.test>" for n in range(10)]
        mailbox.deliver_all([mail(message_id=message_id) for message_id in ids])
        expected += ids
        await eventually(lambda goal=goal: progress_reaches(goal), timeout=60)
        service.kill()
        service.wait()

    async def all_settled():
        await approve_everything()
        counts = (await office.reviewer.status()).drafts
        return counts[State.SENT] + counts[State.UNKNOWN] >= len(expected)

    office.start(FICKLE_HANDLER, ready=False)
    await eventually(all_settled, timeout=60)
    drafts = await office.reviewer.drafts()
    parents = [(await office.reviewer.mail(d.parent_ref)).message.message_id for d in drafts]
    assert sorted(parents) == sorted(expected)

    def ids_in(raws):
        return Counter(email.message_from_bytes(raw)["Message-ID"] for raw in raws)

    sent = Counter(draft.message_id for draft in drafts if draft.state == "sent")
    received = ids_in(mail.raw for mail in smtp.received)
    assert set(received.values()) == {1}
    assert set(sent) <= set(received) <= {draft.message_id for draft in drafts}
    await eventually(lambda: not office.tamper("SELECT id FROM drafts WHERE copy_due_at > 0"))
    assert ids_in(raw for raw, _ in mailbox.messages("Sent")) == sent
    assert (await office.reviewer.verify_audit()).problem is None
