"""Every channel takes each decision, from an approver alone, and writes the outcome back."""

import asyncio

from mailhold.message.compose import Letter
from mailhold.outbound.editing import Edit
from mailhold.reviewer import Reviewer
from tests.support.mails import mail
from tests.support.waiting import eventually

KEY = "The key is AKIAQ3EGZ7XW4TKJ2MNP, as you asked."


async def test_an_approval_sends_once_and_the_card_says_so(home, chat, smtp):
    draft = await home.hold("It ships today.")
    async with chat.running(), home.courier():
        card = await chat.card(draft)
        await chat.press(card, "Approve")
        sent = await chat.card(draft, "Sent. Approved by")
        await chat.press(card, "Approve", chat.bo)
        await chat.told("already sent")
    assert (await home.reviewer.draft(draft.id)).decided_by == chat.login()
    assert (sent.id, sent.buttons, len(smtp.received)) == (card.id, [], 1)


async def test_a_stranger_decides_nothing(home, chat):
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        await chat.press(card, "Approve", chat.stranger)
        await chat.press(card, "Reject", chat.stranger)
        await chat.command("pause", chat.stranger)
        await chat.caught_up()
    assert await home.reviewer.draft(draft.id) == draft
    assert (await home.reviewer.status()).paused_by is None


async def test_undo_holds_it_again_and_voids_the_old_approve(home, chat):
    draft = await home.hold()
    async with chat.running():
        old = await chat.card(draft)
        await chat.press(old, "Approve")
        await chat.press(await chat.card(draft, "Approved", offering="Undo"), "Undo")
        new = await chat.card(draft, "Held", offering="Approve")
        await chat.press(old, "Approve", chat.bo)
        await chat.caught_up()
        assert await chat.state(draft) == "held"
        await chat.press(new, "Approve")
        await home.reaches(draft, "approved")


async def test_an_edit_makes_a_new_card_that_shows_the_difference(home, chat):
    draft = await home.hold("We will look.")
    async with chat.running():
        await chat.write(await chat.card(draft), "Edit", "It ships <today> & *fast*.\nBye")
        _, edited = await home.drafts(2)
        card = await chat.card(edited, "- We will look.", offering="Approve")
        assert (await chat.card(draft, "replaces it")).buttons == []
    assert edited.body.rstrip() == "It ships <today> & *fast*.\nBye"
    assert "+ It ships <today> & *fast*." in card.text


async def test_a_rejection_keeps_its_reason_and_can_be_reviewed_again(home, chat):
    draft = await home.hold()
    async with chat.running():
        await chat.reject(await chat.card(draft), "Too curt.")
        card = await chat.card(draft, "Too curt.", offering="Review again")
        assert (await home.reviewer.draft(draft.id)).reason == "Too curt."
        await chat.press(card, "Review again")
        await chat.reject(await chat.card(draft, "Held", offering="Reject"))
        assert (await home.reaches(draft, "rejected")).reason is None


async def test_changes_are_asked_of_the_agent_and_its_new_card_shows_why(home, chat):
    agent = await home.agent()
    await agent.events.subscribe()
    draft = await agent.drafts.write(Letter(body="Some time?"), parent=home.receive(mail()))
    async with chat.running():
        await chat.write(await chat.card(draft), "Ask for changes", "Shorter, and offer Tuesday")
        await chat.card(draft, "Shorter, and offer Tuesday")
        revised = await agent.drafts.revise(draft.id, Edit(body="Tuesday?"))
        card = await chat.card(revised, "+ Tuesday?", offering="Approve")
    assert "Shorter, and offer Tuesday" in card.text


async def test_a_grave_warning_takes_a_second_step_by_the_same_person(home, chat):
    draft = await home.hold(KEY)
    async with chat.running():
        card = await chat.card(draft, "Grave warning")
        await chat.press(card, "Approve")
        question = await chat.message("Not approved yet.")
        await chat.press(question, "all the same", chat.bo)
        await chat.told("for someone else")
        assert await chat.state(draft) == "held"
        await chat.press(question, "all the same")
        await home.reaches(draft, "approved")
        assert (await chat.message("is over")).buttons == []


async def test_a_draft_that_has_gone_stale_gets_a_new_card_before_it_can_leave(home, chat):
    first = mail("Can you come on Monday?", headers={"Message-ID": "<one@customer.test>"})
    draft = await home.hold("Yes, Monday.", reply_to=home.receive(first))
    async with chat.running():
        old = await chat.card(draft)
        home.receive(mail("Cancel that.", headers={"In-Reply-To": "<one@customer.test>"}))
        await chat.press(old, "Approve")
        assert (await chat.message("out of date")).buttons == []
        new = await chat.card(draft, offering="Approve")
        now = await home.reviewer.draft(draft.id)
        assert (now.state, now.warnings[-1].code) == ("held", "stale")
        await chat.press(new, "Approve")
        await home.reaches(draft, "approved")


async def test_a_doubtful_send_is_announced_and_resolved(home, chat, smtp):
    smtp.drop("dot")
    draft = await home.hold()
    async with chat.running(), home.courier():
        await chat.press(await chat.card(draft), "Approve")
        await chat.message("may or may not have left", 2)
        await chat.press(await chat.card(draft, offering="It arrived"), "It arrived")
        await chat.card(draft, "Sent.")


async def test_pause_waiting_and_resume_are_commands(home, chat):
    async def paused_by():
        return (await home.reviewer.status()).paused_by

    draft = await home.hold(subject="About order 7")
    async with chat.running():
        await chat.card(draft)
        await chat.command("pause")
        assert await eventually(paused_by) == chat.login()
        await chat.command("waiting")
        listing = await chat.message("Waiting for a decision: 1 draft")
        assert all(words in listing.text for words in (draft.id, "About order 7", "paused"))
        await chat.command("resume", chat.bo)
        await chat.message("resumed")
        assert await paused_by() is None


async def test_an_account_has_its_own_room_and_approvers(home, chat):
    own = {
        "channels": [f"{chat.name}:{chat.other_place}"],
        "approvers": [chat.login(chat.stranger)],
    }
    home.configure(account={"approvals": own})
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        await chat.press(card, "Approve")
        await chat.command("waiting")
        await chat.message("Waiting for a decision: 0 drafts")
        await chat.press(card, "Approve", chat.stranger)
        approved = await home.reaches(draft, "approved")
    assert approved.decided_by == chat.login(chat.stranger)
    assert [it.place for it in await chat.cards(draft)] == [chat.other_place]


async def test_a_pause_that_is_under_way_when_its_chat_is_handed_over_still_counts(
    home, chat, monkeypatch
):
    pause, has_begun, may_go_on = Reviewer.pause, asyncio.Event(), asyncio.Event()

    async def slowly(*args):
        has_begun.set()
        await may_go_on.wait()
        return await pause(*args)

    monkeypatch.setattr(Reviewer, "pause", slowly)
    async with chat.running() as task:
        typing = asyncio.create_task(chat.command("pause"))
        await eventually(has_begun.is_set)
        task.cancel()
        asyncio.get_running_loop().call_later(0.2, may_go_on.set)
        await asyncio.wait([task])
        typing.cancel()
    assert (await home.reviewer.status()).paused_by == chat.login()
