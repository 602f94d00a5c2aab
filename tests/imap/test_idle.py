import asyncio

import pytest

from mailhold.imap import ImapError
from tests.support.mails import mail
from tests.support.waiting import eventually

FOR_EVER = 600


async def idling(session, quirks):
    waiting = asyncio.create_task(session.wait_for_mail(FOR_EVER))
    await eventually(lambda: quirks.commands[-1] == "IDLE")
    return waiting


async def test_new_mail_wakes_the_wait(session, mailbox, quirks):
    waiting = await idling(session, quirks)
    mailbox.deliver(mail())
    await asyncio.wait_for(waiting, 20)
    assert await session.uids() == [1]
    assert quirks.commands[-3:] == ["IDLE", "DONE", "UID SEARCH UID 1:*"]


async def test_a_quiet_wait_may_outlast_the_timeout(log_in, quirks):
    async with log_in(timeout=0.7) as session:
        await session.examine("INBOX")
        await session.wait_for_mail(1)
        assert quirks.commands[-2:] == ["IDLE", "DONE"]


async def test_mail_announced_during_another_command_is_not_missed(session, mailbox, quirks):
    mailbox.append(mail())
    uids = await session.uids()
    mailbox.append(mail())
    await session.fetch(uids)
    await asyncio.wait_for(session.wait_for_mail(FOR_EVER), 5)
    assert "IDLE" not in quirks.commands


async def test_mail_that_came_while_another_folder_was_open_is_not_missed(session, mailbox):
    await session.examine("Sent")
    mailbox.append(mail())
    await session.examine("INBOX")
    await asyncio.wait_for(session.wait_for_mail(FOR_EVER), 5)
    assert await session.uids() == [1]


async def test_old_news_does_not_spin_the_watcher(log_in, mailbox, quirks):
    mailbox.append(mail())
    quirks.rewrite(rb"\A\* SEARCH", b"* 1 EXISTS\r\n* SEARCH")
    async with log_in() as session:
        await session.examine("INBOX")
        await session.wait_for_mail(0)
        await session.uids()
        await session.wait_for_mail(0)
    assert quirks.commands.count("IDLE") == 2


async def test_a_flood_of_changes_then_mail_with_the_same_count(log_in, quirks):
    quirks.rewrite(rb"\* 0 EXISTS", b"* 5000 EXISTS")
    async with log_in() as session:
        await session.examine("INBOX")
        waiting = await idling(session, quirks)
        flood = [f"* {n} FETCH (FLAGS (\\Seen))" for n in range(1, 5001)]
        quirks.push(*flood, "* 1 EXPUNGE", "* 5000 EXISTS")
        await asyncio.wait_for(waiting, 20)
        assert quirks.commands[-1] == "DONE"


async def test_another_command_ends_the_wait(session, quirks):
    waiting = await idling(session, quirks)
    assert (await asyncio.wait_for(session.status("Sent"), 20)).exists == 0
    assert waiting.done()


async def test_goodbye_during_idle(session, quirks):
    waiting = await idling(session, quirks)
    quirks.push("* BYE Shutting down")
    with pytest.raises(ImapError, match="Shutting down"):
        await waiting


async def test_a_drop_during_idle(session, quirks):
    waiting = await idling(session, quirks)
    quirks.cut()
    with pytest.raises(ImapError, match="closed"):
        await waiting


@pytest.mark.parametrize("unanswered", ["IDLE", "DONE"])
async def test_a_half_open_connection_is_noticed(log_in, quirks, unanswered):
    quirks.answer(unanswered)
    async with log_in(timeout=0.7) as session:
        await session.examine("INBOX")
        with pytest.raises(ImapError, match="silent"):
            await asyncio.wait_for(session.wait_for_mail(0.01), 10)
    assert quirks.commands[-1] == unanswered


async def test_a_server_that_refuses_idle(session, quirks):
    quirks.answer("IDLE", "TAG BAD Unknown command")
    await session.wait_for_mail(FOR_EVER)
    assert not session.can_idle
    assert await session.uids() == []


async def test_a_server_without_idle(log_in, quirks):
    quirks.hide_capability("IDLE")
    async with log_in() as session:
        await session.examine("INBOX")
        await session.wait_for_mail(0.01)
        assert not session.can_idle
    assert "IDLE" not in quirks.commands
