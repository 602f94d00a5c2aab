"""One owner for each duty, and no write from an owner that has been replaced."""

import asyncio
import contextlib
import contextvars
import threading

import pytest

from mailhold import tasks
from mailhold.errors import Moved, StoreError
from mailhold.store import Store, audit, facts, folders, processes
from tests.support.cluster import frozen, id_of, silenced
from tests.support.dovecot import Mailbox
from tests.support.mails import mail
from tests.support.rig import account_entry
from tests.support.waiting import eventually

pytestmark = pytest.mark.on_postgres


@pytest.fixture
def boxes(home, dovecot, smtp):
    boxes = {f"box{n}": Mailbox(dovecot) for n in range(4)}
    entries = [account_entry(it.address, dovecot.imaps_port, smtp, n) for n, it in boxes.items()]
    home.configure(email={"accounts": entries})
    return boxes


async def comes_to(cluster, counts):
    async def check():
        status, shares = await cluster.first.reviewer.status(), await cluster.shares()
        is_so = sorted(map(len, shares.values())) == counts
        return is_so and all(account.ok for account in status.accounts) and shares

    return await eventually(check, timeout=40)


async def test_accounts_follow_processes_that_join_and_leave_and_each_mail_is_handled_once(
    cluster, boxes
):
    seen = []

    async def handler(event):
        seen.append(event.subject)

    def write(round):
        for name, box in boxes.items():
            box.deliver(mail(to=box.address, subject=f"{round} {name}"))

    async with cluster.service(handler=handler) as first:
        await comes_to(cluster, [4])
        write(1)
        async with cluster.service(handler=handler):
            write(2)
            shares = await comes_to(cluster, [2, 2])
            assert sorted(name for share in shares.values() for name in share) == sorted(boxes)
        write(3)
        assert await comes_to(cluster, [4]) == {id_of(first): sorted(boxes)}
        await eventually(lambda: len(seen) >= 12)
    assert sorted(seen) == [f"{round} {name}" for round in (1, 2, 3) for name in boxes]
    assert await cluster.shares() == {}


async def test_a_job_has_one_owner_and_does_not_run_again_for_having_moved(cluster, tmp_path):
    (tmp_path / "notes").mkdir()
    cluster.first.configure(dossiers={"export_to": str(tmp_path / "notes")})

    async def last_runs():
        return (await cluster.first.reviewer.status()).jobs

    async with contextlib.AsyncExitStack() as stack:
        async with cluster.service("jobs") as first:
            ran = await eventually(last_runs)
            second = await stack.enter_async_context(cluster.service("jobs"))
            assert await cluster.shares("jobs") == {id_of(first): ["export"], id_of(second): []}

        async def has_moved():
            return await cluster.shares("jobs") == {id_of(second): ["export"]}

        await eventually(has_moved)
        assert await last_runs() == ran


async def test_a_turn_is_kept_while_its_process_is_there_and_fenced_once_it_has_moved(cluster):
    mine, theirs = cluster.first.store, cluster.home().store

    async def take_over():
        async with theirs.alone("work", 20) as is_ours:
            assert is_ours
            await theirs.write(facts.put, "test", {"by": "them"})

    async def can_take():
        async with theirs.alone("work") as is_ours:
            return is_ours

    taking = take_over()
    async with mine.alone("work") as is_ours:
        assert is_ours and not await can_take()
        await mine.write(facts.put, "test", {"by": "me"})
        with silenced(mine):
            await asyncio.create_task(taking, context=contextvars.Context())
        for write in (mine.write, mine.write_together, mine.write_when_quiet):
            with pytest.raises(Moved):
                await asyncio.create_task(write(facts.put, "test", {"by": "me again"}))
    assert mine.read_now(facts.get, "test", "by") == "them"


async def test_a_watcher_whose_account_has_moved_advances_no_cursor(cluster, boxes, monkeypatch):
    async with cluster.service("inbound") as first:
        await comes_to(cluster, [4])
        store, box = first._store, boxes["box0"]

        def cursor():
            return store.read_now(folders.of_account, "box0")["INBOX"].cursor

        looks = []

        async def look_away(_):
            looks.append(1)

        # It has not noticed yet, as just after waking.
        monkeypatch.setattr("mailhold.cluster.roster.Roster._look", look_away)
        await eventually(lambda: looks)
        store.write_now(processes.give_up, id_of(first))
        before, logins = cursor(), box.logins()
        box.deliver(mail(to=box.address))
        await eventually(lambda: box.logins() > logins)
        assert cursor() == before


async def test_appends_from_several_processes_make_one_chain(cluster):
    stores = [cluster.first.store, cluster.home().store, cluster.home().store]
    appends = (it.write(audit.append, "test", f"by {n}") for n in range(40) for it in stores)
    assert sorted(await asyncio.gather(*appends)) == list(range(1, 121))
    assert (await stores[0].read(audit.verify)).problem is None


async def test_only_a_real_change_wakes_another_process(cluster):
    mine, theirs = cluster.first.store, cluster.home().store
    with theirs.changes.listen() as changed:
        await eventually(changed.is_set)
        changed.clear()
        assert mine._backend.write(lambda tx: facts.put(tx, "test", {"gone": None})) == (
            None,
            False,
        )
        await mine.write(facts.put, "test", {"new": 1})
        await eventually(changed.is_set)


async def test_a_part_that_fails_while_it_is_stopped_does_not_start_again():
    starts = []

    async def part():
        starts.append(1)
        try:
            await asyncio.Event().wait()
        finally:
            raise StoreError("The database is away.")

    task = asyncio.create_task(tasks.supervise("part", part))
    await eventually(lambda: starts)
    await tasks.cancel([task], patience=0.5)
    assert task.cancelled()


@pytest.mark.slow
async def test_the_accounts_of_a_killed_or_frozen_process_move(cluster, boxes):
    killed, asleep = (cluster.home().start(ready=False, roles="inbound") for _ in range(2))
    await comes_to(cluster, [2, 2])
    killed.kill()
    await comes_to(cluster, [4])
    seen = []

    async def handler(event):
        seen.append(event.subject)

    async with cluster.service("inbound", handler) as last:
        await comes_to(cluster, [2, 2])
        with frozen(asleep):
            for name, box in boxes.items():
                box.deliver(mail(to=box.address, subject=name))
            assert await comes_to(cluster, [4]) == {id_of(last): sorted(boxes)}
            await eventually(lambda: len(seen) == 4)
        await comes_to(cluster, [2, 2])
    assert sorted(seen) == sorted(boxes)


@pytest.mark.slow
async def test_a_process_that_froze_in_a_write_does_not_stop_the_others(cluster):
    is_inside, may_wake = threading.Event(), threading.Event()

    def freeze(tx):
        facts.put(tx, "test", {"by": "the frozen one"})
        is_inside.set()
        may_wake.wait(60)

    with contextlib.closing(Store(cluster.first.settings.store)) as other:
        writing = asyncio.create_task(other.write(freeze))
        await eventually(is_inside.is_set)
        try:
            await cluster.first.store.write(facts.put, "test", {"by": "the other"})
        finally:
            may_wake.set()
        with pytest.raises(StoreError):
            await writing
        assert other.read_now(facts.get, "test", "by") == "the other"
