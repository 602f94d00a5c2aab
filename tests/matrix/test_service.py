import pytest

from tests.support.waiting import eventually

pytestmark = pytest.mark.peers


async def test_a_card_from_before_a_kill_sends_its_mail_once(home, chat, ann, bot, smtp):
    service = home.start(ready=False)
    await eventually(lambda: chat.front.asked("since="), timeout=90)
    draft = await home.hold("It ships today.")
    card = await chat.card(draft, offering="Approve")
    await chat.caught_up()
    service.kill()
    service.wait()

    await chat.press(card, "Approve")
    home.start(ready=False)
    await eventually(lambda: smtp.received, timeout=90)
    assert (await chat.card(draft, "Sent. Approved by")).id == card.id
    assert len(smtp.received) == len(chat.front.asked("/login")) == 1
