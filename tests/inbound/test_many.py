"""What many mailboxes and many waiting agents cost the store. Counted, never timed."""

import asyncio
import contextlib
import resource
from collections import Counter

import pytest
from sqlalchemy import event
from structlog.testing import capture_logs

from mailhold import clock
from mailhold.errors import StoreError
from mailhold.inbound import backfill, open_files, rounds, turns
from mailhold.inbound.feed import Feed
from mailhold.inbound.mailroom import Mailroom
from mailhold.operations import conditions
from mailhold.organize import upkeep
from mailhold.store import events, facts, folders, health, lookout
from tests.support.dovecot import Mailbox
from tests.support.mails import mail
from tests.support.rig import account_entry
from tests.support.syncing import aged
from tests.support.tasks import running
from tests.support.waiting import eventually


@pytest.fixture
def count(monkeypatch):
    """Counts a store's transactions by the function that they ran, and its statements."""

    def start(store):
        counted = Counter()

        def wrap(kind):
            run = getattr(store, kind)

            async def counting(function, *args, **options):
                def noted(tx, *args, **options):
                    event.listen(tx, "after_cursor_execute", note_statement)
                    return function(tx, *args, **options)

                result = await run(noted, *args, **options)
                counted.update([kind, function.__name__])
                return result

            monkeypatch.setattr(store, kind, counting)

        def note_statement(*_):
            counted["statements"] += 1

        wrap("read")
        wrap("write")
        return counted

    return start


def add_accounts(home, addresses):
    first = home.config["platforms"]["email"]["accounts"][0]
    more = [{**first, "name": f"box{n}", "address": it} for n, it in enumerate(addresses)]
    home.configure(email={"accounts": [first, *more]})


def addresses(count):
    return [f"box{n}@example.test" for n in range(count)]


async def change_something(home, times, is_noticed):
    for number in range(1, times + 1):
        await asyncio.to_thread(home.store.write_now, facts.put, "test", {"number": number})
        await eventually(lambda number=number: is_noticed(number))


@contextlib.asynccontextmanager
async def watching(home):
    mailroom = Mailroom(home.settings, home.store)
    await mailroom.start()
    try:
        await eventually(mailroom.has_caught_up)
        yield
    finally:
        await mailroom.stop()


@pytest.fixture
def glances(monkeypatch):
    """By account, the looks that found nothing."""
    counted, found_level = Counter(), rounds.Rounds.found_level

    def note(self, account):
        counted[account] += 1
        found_level(self, account)

    monkeypatch.setattr(rounds.Rounds, "found_level", note)
    return counted


async def pass_rounds(glances, accounts, times):
    glances.clear()
    await eventually(lambda: len(glances) == accounts and min(glances.values()) >= times)


@pytest.mark.both_stores
async def test_idle_mailboxes_share_one_read_a_round_and_one_write_in_minutes(
    office, dovecot, count, glances, monkeypatch
):
    add_accounts(office, [Mailbox(dovecot).address for _ in range(11)])
    office.configure(email={"poll_interval": 0.15})
    counted = count(office.store)
    async with watching(office):
        await pass_rounds(glances, 12, 2)
        counted.clear()
        began = asyncio.get_running_loop().time()
        await pass_rounds(glances, 12, 3)
        most_rounds = (asyncio.get_running_loop().time() - began) / 0.15 + 2
        assert counted["write"] == 0
        assert counted["read"] == counted["of_accounts"] <= most_rounds

        now, names = clock.now, [account.name for account in office.settings.accounts]
        later = clock.after(600) - now()
        monkeypatch.setattr(clock, "now", lambda: now() + later)
        await eventually(lambda: not office.store.read_now(folders.with_old_synced_at, names))
        assert counted["write"] == counted["note_all_synced"] < 12


@pytest.mark.on_postgres
async def test_connections_to_the_database_do_not_grow_with_mailboxes(office, dovecot, postgres):
    add_accounts(office, [Mailbox(dovecot).address for _ in range(15)])
    query = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s"
    database = office.config["store"]["url"].rpartition("/")[2]
    async with watching(office):
        # One writer, three readers, the listener and the presence.
        assert 0 < postgres.administer(query, [database])[0][0] <= 6


@pytest.mark.parametrize("many", [100, 0])
async def test_a_glance_misses_no_change_on_the_server_or_in_the_store(
    archive, mailbox, glances, monkeypatch, many
):
    monkeypatch.setattr(rounds, "MANY_MAILBOXES", many)
    home = archive.home
    home.configure(email={"poll_interval": 0.03})
    async with watching(home):
        mailbox.append(mail(subject="in"))
        await eventually(lambda: archive.stored() == ["in"])

        await pass_rounds(glances, 1, 2)
        mailbox.set_flags(1, ["\\Seen"])
        await eventually(lambda: not archive.whereabouts("in").is_unread)

        await pass_rounds(glances, 1, 2)
        mailbox.append(mail(subject="out"), "Sent")
        await eventually(lambda: "out" in archive.stored())

        await pass_rounds(glances, 1, 2)
        mailbox.append(mail(subject="filed"), "Archive/2031")
        await eventually(lambda: "filed" in archive.stored())

        await pass_rounds(glances, 1, 2)
        await home.store.write(health.forget)
        await eventually(lambda: home.store.read_now(health.accounts_up, ["support"]))

        await pass_rounds(glances, 1, 2)
        archive.imap.answer(r"UID FETCH .*BODY", "TAG NO Not now", times=1)
        mailbox.append(mail(subject="withheld"))
        await eventually(lambda: "withheld" in archive.stored())


async def test_looks_are_spread_over_the_interval_and_none_is_late(home):
    spread, now = rounds.Rounds(home.store), asyncio.get_running_loop().time
    waits = [spread.next_look(f"box{n}", 1500) - now() for n in range(150)]
    assert Counter(round(wait, -2) for wait in waits) == dict.fromkeys(range(100, 1501, 100), 10)


async def test_history_is_fetched_in_turns_and_recent_mail_waits_for_no_older(
    office, dovecot, smtp, monkeypatch
):
    async def whole(*arguments):
        trickling.append(arguments[1])
        await may_end.wait()
        await fetch_whole(*arguments)

    def known():
        return office.store.read_now(folders.of_accounts, ["a", "b", "c"]).values()

    trickling, may_end, fetch_whole = [], asyncio.Event(), backfill.whole
    monkeypatch.setattr(backfill, "whole", whole)
    monkeypatch.setattr(turns, "OLDER_AT_ONCE", 1)
    entries = [account_entry(Mailbox(dovecot).address, dovecot.imaps_port, smtp, n) for n in "abc"]
    for entry in entries:
        dovecot.seed(entry["address"], [aged("old", 400), aged("recent", 3)])
    office.configure(email={"accounts": entries, "poll_interval": 0.1})
    async with watching(office):
        await eventually(lambda: trickling and not any(it["INBOX"].lacks_recent for it in known()))
        assert len(trickling) == 1
        may_end.set()
        await eventually(lambda: not any(it["INBOX"].has_backlog for it in known()))
    assert sorted(trickling) == ["a", "b", "c"]


@pytest.mark.both_stores
async def test_a_mail_for_one_waiting_agent_costs_the_others_nothing(home, count):
    add_accounts(home, addresses(20))
    agents = [await home.agent(f"bot{n}", accounts=[f"box{n}"]) for n in range(20)]
    counted = count(home.store)
    waiting = [asyncio.create_task(agent.events.take(1, wait=60)) for agent in agents]
    await eventually(lambda: counted["_look"] >= 20)
    await change_something(home, 1, lambda _: counted["of_feeds"])
    counted.clear()
    ref = await asyncio.to_thread(home.receive, mail(), account="box7")
    assert [it.ref for it in await asyncio.wait_for(waiting.pop(7), 20)] == [ref]
    assert counted["write"] == 1
    assert counted["read"] < 10
    assert not any(task.done() for task in waiting)
    for task in waiting:
        task.cancel()
    await asyncio.wait(waiting)


async def test_an_arrival_takes_no_statement_for_an_agent_of_another_account(home, count):
    add_accounts(home, addresses(20))
    counted, ref, costs = count(home.store), home.receive(mail()), []
    for n in range(20):
        home.store.write_now(events.register, f"bot{n}", [f"box{n}"])
        counted.clear()
        await home.store.write(events.record, events.EventKind.ASK, {ref: None})
        costs.append(counted["statements"])
    assert costs[0] == costs[-1] > 0


async def test_changes_that_concern_nobody_make_the_feed_and_upkeep_write_nothing(home, count):
    add_accounts(home, addresses(9))
    home.store.write_now(events.register, "bot")
    counted = count(home.store)
    async with contextlib.AsyncExitStack() as stack:
        await stack.enter_async_context(running(Feed(home.store, "bot", None, 4).run()))
        for account in home.settings.accounts:
            await stack.enter_async_context(running(upkeep.run(account, home.store)))
        await eventually(lambda: counted["_work"] == 10 and counted["_look"])
        counted.clear()
        await change_something(home, 3, lambda n: min(counted["of_upkeep"], counted["_look"]) >= n)
        assert counted["write"] == counted["_work"] == 0


async def test_a_courier_writes_only_when_a_draft_can_move(home, smtp, count):
    fault = smtp.stall("dot")
    drafts = [await home.approve(await home.hold(f"Mail {n}")) for n in range(3)]
    counted = count(home.store)
    async with home.courier():
        await eventually(lambda: fault.reached == 2)
        for _ in range(3):
            looks = counted["_plan_without_writing"]
            home.store.changes.announce()
            await eventually(lambda looks=looks: counted["_plan_without_writing"] > looks)
        assert counted["_plan"] == 1
        fault.release()
        await home.reaches(drafts[2], "sent")


async def test_a_change_between_a_waiters_read_and_its_wait_is_not_lost(home):
    def numbers(tx, keys):
        return {key: facts.get(tx, "test", key) for key in keys}

    with (
        lookout.posted(home.store, numbers, "number") as late,
        lookout.posted(home.store, numbers, "number") as punctual,
    ):
        await home.store.write(facts.put, "test", {"number": 1})
        await asyncio.wait_for(punctual.wait(None), 20)
        await asyncio.wait_for(late.wait(None), 20)


async def test_a_lookout_that_cannot_read_wakes_its_waiters(home):
    def fail(*_):
        raise StoreError("The database is away.")

    with lookout.posted(home.store, fail, "bot") as post:
        home.store.changes.announce()
        await asyncio.wait_for(post.wait(None), 20)


async def test_alerts_take_as_many_statements_for_many_accounts_as_for_one(home, count):
    counted, costs = count(home.store), []
    for more in (0, 20):
        add_accounts(home, addresses(more))
        counted.clear()
        await home.store.read(conditions.of_accounts, home.settings)
        costs.append(counted["statements"])
    assert costs[0] == costs[1] > 0


@pytest.mark.parametrize(("hard", "is_enough"), [(524288, True), (1100, False)])
def test_the_limit_of_open_files_is_raised_or_its_lack_is_told(monkeypatch, hard, is_enough):
    limits = [(1024, hard)]
    monkeypatch.setattr(resource, "getrlimit", lambda _: limits[-1])
    monkeypatch.setattr(resource, "setrlimit", lambda _, new: limits.append(new))
    with capture_logs() as logs:
        open_files.make_room(1)
        assert len(limits) == 1
        open_files.make_room(2000)
    assert limits[-1][0] > 4000 if is_enough else limits[-1] == (hard, hard)
    assert ["ulimit -n" in entry["event"] for entry in logs] == ([] if is_enough else [True])


async def test_logins_take_turns_by_server_and_a_slow_one_gives_way(home, monkeypatch):
    async def log_in(server):
        async with logins.login(server):
            began.append(server.port)
            await asyncio.Event().wait()

    monkeypatch.setattr(turns, "LOGINS_AT_ONCE", 2)
    monkeypatch.setattr(turns, "LONGEST_LOGIN_TURN", 0.05)
    logins, began, imap = turns.Turns(), [], home.settings.account().imap
    one, other = (imap.model_copy(update={"port": port}) for port in (1, 2))
    trying = [asyncio.create_task(log_in(server)) for server in (one, one, one, other)]
    await eventually(lambda: len(began) == 4)
    assert began == [1, 1, 2, 1]
    for task in trying:
        task.cancel()
    await asyncio.wait(trying)
