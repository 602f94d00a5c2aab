"""Every channel outlives restarts and its service's bad days, and loses no draft to them."""

import logging

from mailhold.doctor.finding import Result
from tests.support.chats.base import login_check
from tests.support.rig import OWNER


async def test_after_a_restart_old_cards_work_and_none_is_posted_again(home, chat):
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        await chat.caught_up()
    later = await home.hold("Held while the channel was away.")
    async with chat.running():
        await chat.card(later)
        await chat.press(card, "Approve")
        assert (await chat.card(draft, "Approved")).id == card.id
    assert len(await chat.cards(draft)) == 1


async def test_an_outage_shows_in_status_and_only_delays_cards(home, chat):
    before = await home.hold("Before")
    async with chat.running():
        await chat.card(before)
        await chat.caught_up()
        with chat.outage():
            during = await home.hold("During")
            await home.reviewer.reject(before.id, OWNER)
            await chat.health(False)
        await chat.card(before, "Rejected")
        card = await chat.card(during)
        await chat.health(True)
        await chat.press(card, "Approve")
        await home.reaches(during, "approved")
    assert len(await chat.cards(during)) == 1


async def test_a_rate_limit_is_obeyed_shows_in_status_and_holds_up_no_decision(home, chat):
    first = await home.hold("First")
    async with chat.running():
        card = await chat.card(first)
        with chat.rate_limit():
            second = await home.hold("Second")
            await chat.health(False, "rate limit")
            await chat.press(card, "Approve")
            await home.reaches(first, "approved")
        await chat.card(second)
        await chat.health(True)
    assert len(await chat.cards(second)) == 1


async def test_a_deleted_card_comes_again_when_it_is_needed(home, chat):
    draft = await home.hold()
    async with chat.running():
        await chat.card(draft)
        await home.reviewer.reject(draft.id, OWNER)
        await chat.delete(await chat.card(draft, "Rejected"))
        await home.reviewer.retry(draft.id, OWNER)
        await chat.press(await chat.card(draft, "Held"), "Approve")
        await home.reaches(draft, "approved")


async def test_a_wrong_login_says_what_to_fix_in_status_and_doctor(home, chat):
    well = await login_check(home)
    assert well.result is Result.OK and await chat.messages() == []

    home.configure(approvals={chat.name: chat.wrong_login()})
    unwell = await login_check(home)
    assert unwell.result is Result.FAILED and f"approvals.{chat.name}." in unwell.detail
    async with chat.running(pace=None):
        await chat.health(False, f"approvals.{chat.name}.")


async def test_no_secret_and_no_mail_reaches_a_log(home, chat, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    draft = await home.hold("PRIVATE words")
    async with chat.running():
        await chat.press(await chat.card(draft), "Approve")
        await chat.card(draft, "Approved")
        with chat.outage():
            await home.hold("PRIVATE too")
            status = await chat.health(False)
    secrets = [it for name, it in chat.settings().items() if "token" in name or name == "password"]
    written = " ".join([caplog.text, *capsys.readouterr(), status])
    assert secrets and [it for it in (*secrets, "PRIVATE") if it in written] == []
