"""If any running process has the switch on, the whole cluster holds."""

import pytest

from mailhold import holding
from mailhold.cluster.member import Member
from mailhold.cluster.roles import EVERY_ROLE
from mailhold.store import processes
from tests.support.cluster import id_of, silenced
from tests.support.waiting import eventually

pytestmark = pytest.mark.on_postgres

OFF = {"suppress_outbound": False}


async def state_of_a_mail_from(home, body):
    adapter = home.adapter()
    try:
        return (await adapter.send("pat@customer.test", body)).state
    finally:
        await adapter.disconnect()


async def test_one_process_holds_them_all_and_its_leaving_does_not_go_live(cluster, smtp):
    live = cluster.home(email=OFF)
    async with cluster.service("courier", email=OFF):
        assert await state_of_a_mail_from(live, "One") == "sent"
        async with cluster.service("doors") as cautious, cluster.service("doors", email=OFF):
            assert await state_of_a_mail_from(live, "Two") == "held"
            status = await live.reviewer.status()
            assert status.mode == "approval"
            assert f"the switch is on in {id_of(cautious)} (pid" in status.mode_note
        status = await live.reviewer.status()
        assert (status.mode, "has since ended" in status.mode_note) == ("approval", True)
        async with cluster.service("doors", email=OFF):
            assert (await live.reviewer.status()).mode == "live"
    assert len(smtp.received) == 1


@pytest.mark.parametrize("ending", ["confirmed", "forgotten"])
async def test_a_silent_process_holds_until_it_is_given_up(cluster, home, skip_ahead, ending):
    live, me = cluster.home(email=OFF), home.store.presence.id
    home.store.write_now(Member(me, home.settings, EVERY_ROLE).enrol)
    with silenced(home.store):
        async with cluster.service("doors", email=OFF):
            status = await live.reviewer.status()
            assert status.mode == "approval"
            assert "which is silent" in status.mode_note
        if ending == "confirmed":
            await live.reviewer.processes.confirm_dead(me, "test")
        else:
            skip_ahead(live, minutes=11)
        holding.declare(live.settings, live.store)
        assert (await live.reviewer.status()).mode == "live"


async def test_one_that_was_given_up_and_wakes_holds_again(cluster):
    live = cluster.home(email=OFF)

    def give_up_and_go_live(tx, process):
        processes.give_up(tx, process)
        holding.record(tx, False)

    async def holds():
        return (await live.reviewer.status()).mode == "approval"

    async with cluster.service("doors") as cautious:
        live.store.write_now(give_up_and_go_live, id_of(cautious))
        await eventually(holds)
    assert [entry.action for entry in await live.reviewer.audit()][-2:] == [
        "switch-off",
        "switch-on",
    ]
