"""Each alert is told once, and its end once."""

import shutil
from types import SimpleNamespace

import pytest

from mailhold.approvals.chat import runner
from mailhold.approvals.chat.siren import Siren
from mailhold.errors import StoreError
from mailhold.operations.alerts import Alerts
from mailhold.outbound.states import Step
from mailhold.store import claims, drafts, health, notices
from tests.support.chats.base import QUICK
from tests.support.rig import OWNER
from tests.support.tasks import running


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    it = SimpleNamespace(free=2**40)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: it)
    return it


@pytest.fixture
def look(home, wall):
    """Each look is a new start of the service. Returns the headlines so far."""

    async def after(seconds=0, *, is_up=None):
        wall.skip(seconds=seconds)
        home.store.write_now(health.forget)
        if is_up is not None:
            home.store.write_now(health.report, health.ACCOUNT, "support", is_up, "No route.")
        await Alerts(home.settings, home.store, Siren()).look()
        return [
            notice.text[1].text.strip(" .:") for notice in home.store.read_now(notices.after, 0)
        ]

    return after


async def test_a_blip_is_not_told(look):
    for seconds, is_up in ((0, False), (200, False), (10, True), (70, True), (600, False)):
        assert await look(seconds, is_up=is_up) == []


async def test_an_account_that_comes_and_goes_is_told_of_once(look):
    down = ["An account is down"]
    await look(is_up=False)
    assert await look(301, is_up=False) == down
    for seconds, is_up in ((9, True), (9, False), (600, None), (600, False), (9, True)):
        assert await look(seconds, is_up=is_up) == down
    for _ in range(2):
        assert await look(61, is_up=True) == [*down, "An account has recovered"]


async def attempted(home, step):
    await home.approve(await home.hold())
    [claim] = home.store.write_now(claims.grant, home.settings)
    return home.store.write_now(drafts.move, claim.draft, step, "test", error="No answer.")


async def test_an_unknown_send_is_left_to_its_card_and_only_its_end_is_told(home, look):
    draft = await attempted(home, Step.DOUBT)
    assert await look() == await look(900) == []
    await home.reviewer.resolve(draft.id, OWNER, was_sent=True)
    assert await look() == await look() == ["No mail is in doubt any more"]


async def test_a_server_that_takes_no_mail_is_told_of(home, look):
    await attempted(home, Step.DEFER)
    assert await look() == []
    assert await look(301) == ["Approved mail cannot leave"]


@pytest.mark.on_sqlite
async def test_a_disk_at_the_threshold_does_not_flap(look, disk):
    for mebibytes in (499, 510, 510, 499):
        disk.free = mebibytes * 2**20
        assert await look(100) == ["The disk is nearly full"]
    disk.free = 2**30
    await look()
    assert await look(61) == ["The disk is nearly full", "The disk has room again"]


@pytest.mark.on_sqlite
async def test_a_full_disk_is_told_with_no_write(home, any_chat, disk, monkeypatch, skip_ahead):
    def full(*_, **__):
        raise StoreError("database or disk is full")

    any_chat.join(home)
    alerts = Alerts(home.settings, home.store, siren := Siren())
    async with running(runner.run(home.reviewer, any_chat.name, QUICK, siren)):
        await any_chat.card(await home.hold())
        with monkeypatch.context() as patch:
            patch.setattr(home.store, "_write", full)
            disk.free = 0
            await alerts.look()
            await any_chat.message("The disk is nearly full")
            await alerts.look()
        disk.free = 2**40
        await alerts.look()
        skip_ahead(home, seconds=61)
        await alerts.look()
        await any_chat.message("The disk has room again")
    assert len(await any_chat.showing("The disk is nearly full")) == 1
