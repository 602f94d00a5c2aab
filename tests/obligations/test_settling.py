"""A need to reply and its obligation are one thing, wherever the owner settles it."""

import asyncio
from dataclasses import replace

import pytest

from mailhold.followups import loops
from mailhold.followups.agenda import read_agenda
from tests.support.judging import apply, create, open_rows, skip, take
from tests.support.open_mail import earlier, synced
from tests.support.threads import Thread, open_loops, with_alias_and_second_account


def judged(home, ref):
    take(home)
    apply(home, create(ref))
    return ref


def loop_id(home):
    [loop] = asyncio.run(open_loops(home))
    return loop.id


def owed(home):
    """For each thread, how many obligations and loops."""
    asyncio.run(loops.catch_up(home.settings, home.store))
    agenda = home.store.read_now(read_agenda, home.settings)
    return [(len(entry.obligations), len(entry.loops)) for entry in agenda.owed]


@pytest.mark.parametrize(
    ("noun", "verb", "reopened_as"),
    [
        ("loops", "done", "obligations"),
        ("loops", "drop", "loops"),
        ("loops", "snooze", "obligations"),
        ("obligations", "done", "obligations"),
        ("obligations", "ignore", "loops"),
        ("obligations", "snooze", "loops"),
    ],
)
def test_either_command_settles_both_and_takes_both_back(home, cli, noun, verb, reopened_as):
    names = {"obligations": judged(home, earlier(home)), "loops": loop_id(home)}
    assert "goes with it" in cli(noun, verb, names[noun]).out
    assert owed(home) == []
    cli(reopened_as, "reopen", names[reopened_as])
    assert owed(home) == [(1, 1)]


def test_an_obligation_that_is_done_early_does_not_come_back_as_a_loop(home, cli, skip_ahead):
    cli("obligations", "done", judged(home, earlier(home, days=0)))
    skip_ahead(home, days=2)
    assert owed(home) == []


def test_a_loop_that_is_done_does_not_come_back_as_an_obligation(home, cli):
    thread = Thread(with_alias_and_second_account(home)).theirs(account="home")
    replace(thread.mails[0], account=None).store(home)
    cli("loops", "done", loop_id(home))
    judged(home, thread.refs[0])
    assert owed(home) == []
    judged(home, thread.theirs("And the price?", hours=0).refs[1])
    assert owed(home) == [(1, 0)]


@pytest.mark.parametrize(("is_a_reminder", "left"), [(True, []), (False, [(0, 1)])])
def test_newer_mail_goes_with_an_obligation_only_once_judged(home, cli, is_a_reminder, left):
    thread = Thread(home).theirs()
    judged(home, thread.refs[0])
    thread.theirs("And this?", hours=50)
    take(home)
    if is_a_reminder:
        apply(home, skip(thread.refs[1]))
    cli("obligations", "done", thread.refs[0])
    assert owed(home) == left


def test_reopening_does_not_ask_again_for_a_reply_that_was_sent(home, cli):
    thread = Thread(home).theirs()
    cli("obligations", "done", judged(home, thread.refs[0]))
    thread.ours()
    cli("obligations", "reopen", thread.refs[0])
    assert owed(home) == [(1, 0)]


def test_a_judge_closes_no_loop_and_not_twice_what_the_owner_reopened(home, cli):
    ref = judged(home, earlier(home))
    closing = {"source_id": ref, "decision": "MARK_DONE"}
    take(home, "review")
    assert (apply(home, closing, pass_="review")["done"], owed(home)) == (1, [(0, 1)])
    cli("obligations", "reopen", ref)
    take(home, "review")
    assert (apply(home, closing, pass_="review")["done"], len(open_rows(home))) == (0, 1)


def test_slack_that_cannot_be_read_is_said_in_every_list(home, cli):
    home.configure(obligations={"slack": {"token": "xoxb-of-a-bot", "api_url": home.url}})
    synced(home)
    cli("obligations", "slack", expect=2)
    for command in (["obligations"], ["dossier", "uncategorized"], ["digest"]):
        done = cli(*command)
        assert "Slack could not be read" in done.out + done.err


def test_a_judge_is_told_of_a_stale_sync_and_the_owner_of_a_stalled_judge(home, skip_ahead):
    home.configure(obligations={"judge": True}, models=[{"base_url": home.url, "name": "m"}])
    synced(home)
    earlier(home, days=0)
    assert take(home)["collected"] == [{"name": "email", "exit": 0, "error": None}]
    assert home.store.read_now(read_agenda, home.settings).freshness.problems == ()
    skip_ahead(home, hours=25)
    assert take(home)["collected"] == [{"name": "email", "exit": 1, "error": "SyncStale"}]
    assert (
        "not been judged" in home.store.read_now(read_agenda, home.settings).freshness.problems[1]
    )
