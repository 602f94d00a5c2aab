import asyncio
import contextlib
import sqlite3

import pytest

from mailhold.approvals.chat.buttons import read_press
from tests.support.mails import mail
from tests.support.telegram import too_many_requests
from tests.support.waiting import eventually

GROUP = -4001


@pytest.mark.both_stores
async def test_mail_arrives_is_approved_in_chat_and_leaves_once(office, office_chat, mailbox, smtp):
    async def reply(event):
        return "It ships today."

    chat = office_chat
    async with office.connected(reply), office.courier(), chat.running():
        mailbox.deliver(mail("Where is order 7?", to=mailbox.address))
        [draft] = await office.drafts(1)
        card = await chat.card(draft, "Where is order 7?")
        assert smtp.connections == 0

        approve = card.data("Approve")
        assert read_press(approve).digest == draft.digest
        assert await chat.press(card, data=approve) == "Approved."
        await chat.card(draft, "Sent. Approved by telegram:1001.")
        assert "already sent" in await chat.press(card, data=approve)

    [received] = smtp.received
    assert b"It ships today." in received.raw
    assert card.buttons == {}


async def test_undo_holds_it_again_and_voids_the_old_buttons(home, chat):
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        old = dict(card.buttons)
        await chat.press(card, "Approve")
        await chat.press(await chat.card(draft, "Approved"), "Undo")
        await chat.card(draft, "Held")
        for data in old.values():
            assert "Look at it" in await chat.press(card, data=data)
        assert await chat.state(draft) == "held"
        assert await chat.press(card, "Approve") == "Approved."


async def test_only_an_approver_pressing_a_real_button_in_our_chat_counts(home, chat):
    draft, other = await home.hold("One"), await home.hold("Two")
    async with chat.running():
        card, other_card = await chat.card(draft), await chat.card(other)
        data = card.data("Approve")
        assert "Only listed" in await chat.press(card, "Approve", user=666)
        assert "Only listed" in await chat.press(card, "Approve", chat_id=GROUP)
        wrong_digest = data[:-43] + other_card.data("Approve")[-43:]
        for forged in (
            other_card.data("Approve"),
            wrong_digest,
            "r" + wrong_digest[1:],
            data.replace(draft.id, "0" * 12),
            data.replace(":1:", ":2:"),
            "z" + data[1:],
            "approve",
            "next",
            "",
        ):
            assert await chat.press(card, data=forged) != "Approved."
    assert await home.reviewer.drafts() == [draft, other]


async def test_a_press_that_beats_the_answer_to_our_post_counts(home, chat, telegram):
    draft = await home.hold()
    slow = telegram.stall("sendMessage", afterwards=True)
    async with chat.running():
        assert "Working" in await chat.press(await chat.card(draft), "Approve")
        slow.release()
        await home.reaches(draft, "approved")


async def test_a_press_is_answered_while_posting_is_rate_limited(home, chat, telegram):
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        limit = telegram.fail("sendMessage", too_many_requests(600))
        await home.hold("Another")
        await chat.health(False, "wait of 600 s")
        assert await chat.press(card, "Edit") == "Reply with the new text."
        assert await chat.press(card, "Approve") == "Approved."
    assert limit.reached == 1


@pytest.mark.on_sqlite
async def test_a_press_is_answered_while_the_store_is_busy(home, chat):
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        await chat.caught_up()
        with contextlib.closing(sqlite3.connect(home.store.path, check_same_thread=False)) as db:
            await asyncio.to_thread(db.execute, "BEGIN IMMEDIATE")
            assert "Working" in await chat.press(card, "Approve")
        await home.reaches(draft, "approved")


@pytest.mark.parametrize("fault", ["fail", "stall"])
async def test_a_lost_acknowledgement_loses_no_decision(home, chat, telegram, fault):
    draft = await home.hold()
    getattr(telegram, fault)("answerCallbackQuery")
    async with chat.running():
        telegram.press(await chat.card(draft), "Approve")
        telegram.press(await chat.card(draft, "Approved"), "Undo")
        await chat.card(draft, "Held")


async def test_an_edit_survives_a_restart_and_makes_a_new_card(home, chat, telegram):
    draft = await home.hold("We will look.")
    async with chat.running():
        card = await chat.card(draft)
        approve = card.data("Approve")
        await chat.press(card, "Edit")
        prompt = await chat.message("Reply with the new text")
    assert prompt.forces_reply and prompt.marked("pre") == ["We will look."]

    telegram.say("A stranger's words.", prompt, user=666)
    telegram.say("It ships today.", prompt)
    async with chat.running():
        _, edited = await home.drafts(2)
        new_card = await chat.card(edited, "- We will look.\n+ It ships today.")
        await chat.card(draft, "replaces it")
        assert card.buttons == {} and new_card.offers("Approve")
        assert "was replaced" in await chat.press(card, data=approve)

        again = telegram.say("Once more.", prompt)
        assert (await chat.message("was replaced")).reply_to == again
    assert [d.state for d in await home.reviewer.drafts()] == ["superseded", "held"]


async def test_a_reply_to_the_wrong_thing_gets_a_hint(home, chat, telegram):
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        await chat.press(card, "Edit")
        prompt = await chat.message("Reply with the new text")
        wrong = [("New text", card), ("New text", None), ("/cancel", prompt), (None, prompt)]
        said = [telegram.say(*reply) for reply in wrong]
        await eventually(lambda: [m.reply_to for m in telegram.showing("press Edit")] == said)
    assert await home.reviewer.drafts() == [draft]


@pytest.mark.parametrize("telegram", [GROUP], indirect=True)
async def test_talk_in_a_group_is_left_alone_and_a_reply_can_reject(home, chat, telegram):
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        telegram.say("Lunch?")
        telegram.say("/reject no", card, user=666)
        telegram.push({"message": {"message_id": 1, "of_a_new_kind": {}}})
        telegram.say("/reject@mailhold_bot Too curt.", card)
        rejected = await home.reaches(draft, "rejected")
        await chat.card(draft, "Too curt.")
    assert (rejected.decided_by, rejected.reason) == ("telegram:1001", "Too curt.")
    assert telegram.messages == [card]
