"""`mailhold loops`, after a sync, an import and inside `run`."""

import asyncio

import pytest

from mailhold.store import drafts, folders, health
from tests.support.exports import cli, mboxrd
from tests.support.open_mail import synced
from tests.support.threads import KIM, PAT, Thread, with_alias_and_second_account
from tests.support.waiting import until

__all__ = ["cli"]


def stored_states(home):
    """Without a read, which would take in new mail itself."""
    return [state for (state,) in home.tamper("SELECT state FROM loops ORDER BY since")]


def append(mailbox, *mails):
    for each in mails:
        mailbox.append(each.raw, "Sent" if each.in_sent else "INBOX", received_at=each.at)


@pytest.mark.parametrize("words", [["loops"], ["loops", "--json"], ["loops", "suggestions"]])
def test_there_is_no_answer_before_a_sync_or_a_day_after_the_last(cli, home, skip_ahead, words):
    refused = cli(*words, expect=1)
    assert (refused.out, "never been synced" in refused.err) == ("", True)
    synced(home)
    skip_ahead(home, hours=23)
    assert cli(*words).err == ""
    skip_ahead(home, hours=2)
    refused = cli(*words, expect=1)
    assert (refused.out, "was last synced on" in refused.err) == ("", True)


def fail_since_before_the_last_pass(home):
    home.store.write_now(health.report, health.ACCOUNT, "support", False, "Sent cannot be read.")
    home.tamper("UPDATE health SET since = since - 3600")


def leave_recent_mail_unfetched(home):
    inbox = folders.Folder("support", "INBOX", folders.Role.INBOX, 1, left_to=9)
    home.store.write_now(folders.restart, inbox, None)


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (with_alias_and_second_account, "'home' has never been synced"),
        (fail_since_before_the_last_pass, "Sent cannot be read."),
        (leave_recent_mail_unfetched, "has not fetched all of its recent mail"),
    ],
)
def test_mail_that_is_partly_stale_never_reads_as_nothing_open(cli, home, spoil, warning):
    synced(home)
    assert cli("loops").out == "No loop is open.\n"
    spoil(home)
    shown = cli("loops")
    assert warning in shown.err
    assert "there may be some" in shown.out


def test_a_sync_that_fails_is_reported_at_once(cli, home):
    synced(home)
    cli("sync", expect=1)
    assert "'support' has failed since" in cli("loops").err


@pytest.mark.both_stores
def test_the_owner_works_through_the_list(cli, home):
    synced(home)
    Thread(home, "Price \x1b[2J[red]").theirs()
    Thread(home, "Plan").ours("I will send the plan. When suits you?", 90, to=KIM)
    owed, awaited = cli("loops", "--json").json
    [promise] = cli("loops", "suggestions", "--json").json
    listed = cli("loops").out
    assert "[red]" in listed and "\x1b" not in listed and "1 possible commitment" in listed
    assert cli("loops", "--with", "customer.test", "--json").json == [owed]

    cli("loops", "confirm", promise["id"])
    cli("loops", "done", owed["id"].upper())
    assert "UNTIL" in cli("loops", "snooze", awaited["id"], "soon", expect=2).err
    cli("loops", "snooze", awaited["id"], "3d")
    assert [each["quote"] for each in cli("loops", "--json").json] == ["I will send the plan."]
    cli("loops", "drop", promise["id"])
    cli("loops", "reopen", owed["id"])
    states = {each["id"]: each["state"] for each in cli("loops", "--all", "--json").json}
    assert states == {owed["id"]: "open", awaited["id"]: "snoozed", promise["id"]: "dropped"}

    cli("loops", "mute", PAT)
    assert PAT in cli("loops", "mute").out
    cli("loops", "unmute", PAT)
    assert "is not muted" in cli("loops", "unmute", PAT, expect=1).err


def test_an_import_opens_and_closes_loops(cli, home, tmp_path):
    question, answer = Thread().theirs().ours().mails
    for each, flags, state in ((question, [], "open"), (answer, ["--sent"], "closed")):
        (tmp_path / "mail.eml").write_bytes(each.raw)
        cli("import", tmp_path / "mail.eml", *flags)
        assert stored_states(home) == [state]
    assert "never been synced" in cli("loops").err


@pytest.mark.parametrize("flags", [[], ["--sent"]])
def test_imported_mail_marks_a_draft_that_it_overtakes(cli, home, tmp_path, flags):
    thread = Thread().theirs()
    parent = thread.mails[0].store(home)
    draft = asyncio.run(home.hold(reply_to=parent))
    (thread.ours if flags else thread.theirs)(hours=50)
    (tmp_path / "box").write_bytes(mboxrd([thread.mails[1].raw]))
    cli("import", tmp_path / "box", *flags)
    marked = home.store.read_now(drafts.get, draft.id)
    assert (marked.state, [each.code for each in marked.warnings]) == ("held", ["stale"])


@pytest.mark.slow
def test_from_a_first_sync_to_the_running_service(office, mailbox):
    owed = Thread(subject="Price").theirs(to=mailbox.address)
    awaited = Thread(subject="Plan").ours("Which day?", 80, sender=mailbox.address, to=KIM)
    answered = Thread().theirs(to=mailbox.address).ours(sender=mailbox.address)
    old = Thread().theirs(hours=40 * 24, to=mailbox.address)
    append(mailbox, *owed.mails, *awaited.mails, *answered.mails, *old.mails)
    assert office.json("sync")["new"] == 5
    assert stored_states(office) == ["open", "open"]
    found = office.json("loops")
    assert [(e["kind"], e["subject"], e["counterparty"], e["since"]) for e in found] == [
        ("needs-reply", "Price", PAT, owed.mails[0].at.isoformat()),
        ("waiting-on-them", "Plan", KIM, awaited.mails[0].at.isoformat()),
    ]

    office.start()
    mailbox.deliver(awaited.theirs("Monday.", 0, sender=KIM, to=mailbox.address).mails[-1].raw)
    until(lambda: stored_states(office) == ["open", "closed", "open"])
    asyncio.run(office.approve(asyncio.run(office.hold("Yes.", reply_to=found[0]["ref"]))))
    until(lambda: stored_states(office) == ["closed", "closed", "open"])
    assert office.json("loops") == []
