"""Several channels on one store."""

import asyncio
import contextlib

import pytest

from tests.support.chats.fixtures import open_chat

STAND_INS = ("telegram", "slack", "discord")


@pytest.fixture(
    params=[STAND_INS, pytest.param((*STAND_INS, "matrix"), marks=pytest.mark.peers)],
    ids=["stand-ins", "with-matrix"],
)
async def chats(request, home):
    async with contextlib.AsyncExitStack() as stack:
        opened = [await stack.enter_async_context(open_chat(n, request)) for n in request.param]
        for chat in opened:
            chat.join(home)
        yield opened
        assert [breach for chat in opened for breach in await chat.breaches()] == []


@contextlib.asynccontextmanager
async def all_running(chats):
    async with contextlib.AsyncExitStack() as stack:
        for chat in chats:
            await stack.enter_async_context(chat.running())
        yield


async def test_clicks_at_one_moment_send_one_mail_and_all_cards_agree(home, chats, smtp):
    drafts = [await home.hold(f"Text {number}") for number in range(3)]
    async with all_running(chats), home.courier():
        for draft in drafts:
            cards = [await chat.card(draft, offering="Approve") for chat in chats]
            clicks = [
                chat.press(card, "Approve", user)
                for chat, card in zip(chats, cards, strict=True)
                for user in (chat.ann, chat.bo)
            ]
            await asyncio.gather(*clicks, home.approve(draft), return_exceptions=True)
            winner = (await home.reaches(draft, "sent")).decided_by.partition(":")[0]
            for chat in chats:
                card = await chat.card(draft, "Sent. Approved by")
                assert winner in card.text.partition("Approved by")[2] and card.buttons == []
            actions = [entry.action for entry in await home.reviewer.audit(draft.id)]
            assert actions.count("approve") == 1
    assert len(smtp.received) == len(drafts)


async def test_channels_in_trouble_delay_no_other_and_catch_up(home, chats, smtp):
    well, limited, down, *wrong = chats
    for chat in wrong:
        home.configure(approvals={chat.name: chat.wrong_login()})
    async with all_running(chats), home.courier():
        await down.health(True)
        with down.outage(), limited.rate_limit():
            draft = await home.hold()
            await well.card(draft)
            for chat in (limited, down, *wrong):
                await chat.health(False)
        cards = [await chat.card(draft) for chat in (limited, down)]
        await limited.press(cards[0], "Approve")
        await down.card(draft, "Sent.")
    assert len(smtp.received) == 1


async def test_one_person_on_every_channel_counts_once(home, chats):
    first, *others = chats
    people = [
        {"name": name, "ids": [chat.login(getattr(chat, name)) for chat in chats]}
        for name in ("ann", "bo")
    ]
    home.configure(approvals={"two_people": "always", "people": people})
    draft = await home.hold()
    async with all_running(chats):
        await first.press(await first.card(draft, "two people"), "Approve")
        for chat in others:
            await chat.press(await chat.card(draft, "needs a second person"), "Approve")
            await chat.told("ann has approved this draft already")
        assert await first.state(draft) == "held"
        await others[-1].press(await others[-1].card(draft), "Approve", others[-1].bo)
        approved = await home.reaches(draft, "approved")
    assert (approved.first_approver, approved.decided_by) == (
        first.login(),
        chats[-1].login(chats[-1].bo),
    )
