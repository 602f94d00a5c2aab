import json

import pytest

from mailhold.approvals.chat import runner
from mailhold.approvals.chat.pace import Pace
from mailhold.store import health
from tests.support.tasks import running
from tests.support.telegram import Telegram
from tests.support.waiting import eventually

QUICK = Pace(interval=0, retry=0.01, gather=0.05)


class Chat:
    """The channel of one home, and ways to wait for what it does."""

    def __init__(self, home, telegram):
        self.home, self.telegram = home, telegram
        home.configure(approvals={"telegram": telegram.settings()})

    def running(self, pace=QUICK):
        return running(runner.run(self.home.reviewer, "telegram", pace))

    async def card(self, draft, saying=""):
        def found():
            card = self.telegram.card(draft.id)
            return card if card and saying in card.text else None

        return await eventually(found)

    async def message(self, saying):
        return (await eventually(lambda: self.telegram.showing(saying)))[-1]

    async def press(self, *args, **options):
        """Press a button and return the bot's answer."""
        press = self.telegram.press(*args, **options)
        return await eventually(lambda: press.answer)

    async def caught_up(self):
        """Cards go in order, so once a new draft has one, all before it were dealt with."""
        marker = await self.home.hold(f"Marker {len(self.telegram.calls)}", subject="Marker")
        self.telegram.messages.remove(await self.card(marker))

    async def health(self, ok, saying=""):
        def found():
            reports = self.home.store.read_now(health.everything)
            return [r for r in reports if (r.name, r.ok) == ("telegram", ok) and saying in r.detail]

        return (await eventually(found))[0].detail

    async def state(self, draft):
        return (await self.home.reviewer.draft(draft.id)).state


@pytest.fixture
def telegram(request):
    """Whatever a test does, the channel must keep previews off and stay within the limits."""
    with Telegram(getattr(request, "param", 1001), rate=None) as it:
        yield it
    for parameters in it.called("sendMessage") + it.called("editMessageText"):
        assert json.loads(parameters["link_preview_options"]) == {"is_disabled": True}
    harmless = ("not found", "not modified", "Too Many Requests", "too old")
    assert [why for why in it.refusals if not any(part in why for part in harmless)] == []


@pytest.fixture
def chat(home, telegram):
    return Chat(home, telegram)


@pytest.fixture
def office_chat(office, telegram):
    return Chat(office, telegram)
