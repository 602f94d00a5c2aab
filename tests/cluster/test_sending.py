"""Any number of couriers, and still one send."""

import asyncio
import contextlib

import psycopg
import pytest
from structlog.testing import capture_logs

from mailhold.cluster.member import Member
from mailhold.errors import NotFound, Refused
from mailhold.outbound import outcomes
from mailhold.outbound.courier import Courier
from mailhold.outbound.states import Outcome, Step
from mailhold.store import claims, processes
from tests.support.cluster import frozen, silenced
from tests.support.postgres import Postgres
from tests.support.rig import OWNER, account_entry, mail_seen_by
from tests.support.waiting import eventually

pytestmark = pytest.mark.on_postgres


@pytest.fixture
def sleeper(cluster):
    """A courier whose every step the test takes."""
    home = cluster.home()
    home.store.presence.arrive()
    home.id = home.store.presence.id
    home.store.write_now(Member(home.id, home.settings).enrol)
    home.claim = lambda: home.store.write_now(claims.grant, home.settings, home.id)
    home.use = lambda claim: home.store.write_now(claims.use, home.settings, claim)
    home.report = lambda claim, step: home.store.write_now(
        outcomes.report, home.settings, claim, Outcome(step, "The answer")
    )
    return home


async def on_the_wire(home, sleeper):
    await home.approve(await home.hold())
    [claim] = sleeper.claim()
    sleeper.use(claim)
    return claim


async def test_three_couriers_send_each_mail_once_and_file_one_copy(
    cluster, home, smtp, dovecot, mailbox, monkeypatch
):
    monkeypatch.setattr("mailhold.outbound.sent.COPY_GRACE_SECONDS", 0)
    home.configure(email={"accounts": [account_entry(mailbox.address, dovecot.imaps_port, smtp)]})
    async with home.courier(), cluster.home().courier(), cluster.home().courier():
        held = [await home.hold(f"Mail {n}") for n in range(8)]
        await asyncio.gather(*map(home.approve, held))

        async def are_all_filed():
            return all(
                d.state == "sent" and not d.copy_due_at for d in await home.reviewer.drafts()
            )

        await eventually(are_all_filed)
    assert len({received.raw for received in smtp.received}) == len(smtp.received) == 8
    assert len(mailbox.messages("Sent")) == 8


async def test_a_locked_draft_is_skipped(home, sleeper):
    locked, free = [await home.approve(await home.hold(body)) for body in ("One", "Two")]
    with psycopg.connect(home.settings.store.reveal()) as other:
        other.execute("SELECT 1 FROM drafts WHERE id = %s FOR UPDATE", [locked.id])
        assert [claim.draft.id for claim in sleeper.claim()] == [free.id]
    assert [claim.draft.id for claim in sleeper.claim()] == [locked.id]


async def test_a_send_in_the_hands_of_a_running_process_is_left_alone(home, sleeper):
    claim = await on_the_wire(home, sleeper)
    async with home.courier():
        await home.courier_passes()
    assert (await home.reviewer.draft(claim.draft.id)).state == "sending"
    with pytest.raises(Refused, match="is running"):
        await home.reviewer.processes.confirm_dead(sleeper.id, "test")


async def test_a_silent_process_claims_nothing_and_loses_a_claim_it_had_not_used(
    home, sleeper, smtp
):
    draft = await home.approve(await home.hold())
    [claim] = sleeper.claim()
    with silenced(sleeper.store):
        await home.approve(await home.hold("Another"))
        assert sleeper.claim() == []
        async with home.courier():
            await home.reaches(draft, "sent")
            await home.courier_passes()
    with pytest.raises(Refused, match="no unused claim"):
        sleeper.use(claim)
    assert sleeper.report(claim, Step.DEFER).state == "sent"
    with capture_logs() as logged:
        await Courier(sleeper.settings, sleeper.store)._deliver(claim)
    assert [it["event"] for it in logged] == ["mail was taken over before it left this process"]
    assert len(mail_seen_by(smtp)) == 2


@pytest.mark.parametrize(
    ("step", "state"),
    [(Step.SEND, "sent"), (Step.DEFER, "failed"), (Step.FAIL, "failed"), (Step.DOUBT, "unknown")],
)
async def test_a_send_in_flight_cannot_be_retried_until_its_process_reports(
    home, sleeper, smtp, step, state
):
    claim = await on_the_wire(home, sleeper)
    with silenced(sleeper.store):
        async with home.courier():
            draft = await home.reaches(claim.draft, "unknown")
        with pytest.raises(Refused, match=f"confirm-dead {sleeper.id}"):
            await home.reviewer.resolve(draft.id, OWNER, was_sent=False)
        with pytest.raises(Refused):
            await home.reviewer.retry(draft.id, OWNER)
    reported = sleeper.report(claim, step)
    assert reported.state == state
    assert sleeper.report(claim, step).revision == reported.revision
    if state == "unknown":
        assert (await home.reviewer.resolve(draft.id, OWNER, was_sent=False)).state == "failed"
    assert smtp.connections == 0
    assert (await home.reviewer.verify_audit()).problem is None


async def test_or_until_a_person_confirms_it_dead(home, sleeper, smtp, skip_ahead):
    claim = await on_the_wire(home, sleeper)
    with silenced(sleeper.store):
        async with home.courier():
            draft = await home.reaches(claim.draft, "unknown")
        home.store.write_now(processes.call_roll)
        skip_ahead(home, hours=2)
        home.store.write_now(processes.call_roll)
        [listed] = home.json("processes", "list")
        assert (listed["id"], listed["state"], listed["carries"]) == (
            sleeper.id,
            "silent",
            [draft.id],
        )
        assert draft.id in home.cli("processes", "confirm-dead", sleeper.id).stdout
        with pytest.raises(NotFound):
            await home.reviewer.processes.confirm_dead(sleeper.id, "test")
        await home.reviewer.resolve(draft.id, OWNER, was_sent=False)
        assert (await home.reviewer.retry(draft.id, OWNER)).state == "held"
    assert "confirm-dead" in [entry.action for entry in await home.reviewer.audit()]
    # The person was wrong, and its word is still in time.
    assert sleeper.report(claim, Step.SEND).state == "sent"


async def test_mail_of_an_account_that_only_another_process_has_yet_does_not_lapse(
    cluster, home, sleeper, smtp
):
    draft = await home.approve(await home.hold())
    behind = cluster.home(account={"name": "older"})
    async with behind.courier():
        await behind.courier_passes()
    assert [claim.draft.id for claim in sleeper.claim()] == [draft.id]


async def test_but_it_does_if_no_courier_has_the_account(cluster, home):
    draft = await home.approve(await home.hold())
    async with cluster.service("approvals"), cluster.home(account={"name": "older"}).courier():
        assert "no longer in the settings" in (await home.reaches(draft, "held")).reason


async def test_a_program_in_live_mode_sends_for_itself_only_while_no_service_runs(
    cluster, home, smtp, monkeypatch
):
    monkeypatch.setattr("mailhold.outbound.live.LONGEST_WAIT", 5)
    home.go_live()
    adapter = home.adapter()
    try:
        async with adapter._store.alone("agent-default"):
            assert (await adapter.send("pat@customer.test", "One")).state == "sent"
            await eventually(lambda: not home.store.read_now(processes.listing))
            assert await adapter._store.write(lambda tx: "still its turn")
        monkeypatch.setattr("mailhold.outbound.live.LONGEST_WAIT", 0.3)
        async with cluster.service("doors"):
            assert (await adapter.send("pat@customer.test", "Two")).state == "approved"
            assert len(smtp.received) == 1
    finally:
        await adapter.disconnect()


@pytest.mark.slow
async def test_a_frozen_courier_wakes_and_says_what_became_of_its_mail(cluster, home, smtp):
    fault = smtp.stall("data", times=1)
    draft = await home.approve(await home.hold())
    process = cluster.home().start(ready=False, roles="courier")
    await eventually(lambda: fault.reached, timeout=60)
    async with home.courier():
        with frozen(process):
            await home.reaches(draft, "unknown")
            fault.release()
            assert (
                "confirm-dead"
                in home.cli("drafts", "resolve", draft.id, "--not-sent", expect=1).stderr
            )
            assert not smtp.received
        await home.reaches(draft, "sent")
        await home.courier_passes()
    assert len(mail_seen_by(smtp)) == 1


@pytest.mark.slow
async def test_nothing_is_sent_while_the_database_is_away(cluster, home, smtp):
    with contextlib.ExitStack() as stack:
        database = stack.enter_context(Postgres())
        home.configure(store={"url": database.url(database.new_database())})
        fault = smtp.stall("rcpt", times=1)
        draft = await home.approve(await home.hold())
        machine = cluster.home()
        machine.start(ready=False, roles="courier")
        await eventually(lambda: fault.reached and machine.readiness() == 200, timeout=60)
        database.stop(cleanly=False)
        await eventually(lambda: machine.readiness() == 503)
        fault.release()
        await eventually(lambda: "will try again" in machine.log())
        assert "DATA" not in smtp.commands
        database.start()
        await home.reaches(draft, "sent")
        await eventually(lambda: machine.readiness() == 200)
    assert len(smtp.received) == 1
    assert "store-secret" not in machine.log()
