"""A run or an undo that is cut short loses and doubles nothing, and the next run finishes it."""

import itertools
import multiprocessing
import re

import pytest

from mailhold.cli import main
from mailhold.errors import MailholdError
from tests.support.triaging import QUARANTINE, letter, promo

CHANGES = "CREATE|UID (STORE|MOVE|COPY|EXPUNGE)"
ONE_OF_EACH = (["hello", "sign \\Flagged"], ["bought"], ["sale"])


@pytest.mark.slow
async def test_a_connection_dropped_at_each_command_of_the_sync(inbox):
    for number in itertools.count():
        inbox.fill(letter(f"hello{number}"))
        inbox.imap.cut(number, after=True)
        report = await inbox.run(..., is_forced=True, batch=100)
        if not inbox.imap.was_cut:
            break
        assert report.stop or len(report.decided) > 0
    assert number > 10
    assert inbox.home.tamper("SELECT state FROM triage_entries") == [("done",)] * (number + 1)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["MOVE", "COPY"])
async def test_a_connection_dropped_at_each_command_after_the_sync(inbox, way):
    """Each command loses its answer, and each that changes mail is also lost on its way."""
    flagged, moved = [], []

    def fill():
        moved.append(f"sale{len(moved)}")
        # Flagging is the same either way.
        flagged.extend([f"sign{len(flagged)}"] * (way == "MOVE"))
        inbox.fill(promo(moved[-1]), *map(letter, flagged[-1:]))

    if way == "COPY":
        inbox.imap.hide_capability("MOVE")
    inbox.mailbox.append(letter("earlier"), QUARANTINE)
    fill()
    await inbox.run()
    commands = inbox.imap.commands[inbox.imap.commands.index("LOGOUT") + 1 :]
    changes = [at for at, command in enumerate(commands) if re.match(CHANGES, command)]
    # Up to the first change both ways are the same, and nobody waits for LOGOUT's answer.
    first = 0 if way == "MOVE" else changes[0]
    cuts = [(at, True) for at in range(first, commands.index("LOGOUT"))]
    cuts += [(at, False) for at in changes]
    for at, after in cuts:
        fill()
        # Each run first finishes what the cut before left, in a connection of its own.
        has_work_left = ("planned",) in inbox.home.tamper("SELECT state FROM triage_entries")
        inbox.imap.cut(at, after=after, logouts=1 + has_work_left)
        await inbox.run("connection", is_forced=True)
        assert inbox.imap.commands[-1].split()[0] == commands[at].split()[0]
    await inbox.run(is_forced=True)
    assert inbox.held_in() == sorted(f"{subject} \\Flagged" for subject in flagged)
    assert inbox.held_in(QUARANTINE) == sorted(["earlier", *moved])
    states = inbox.home.tamper("SELECT state FROM triage_entries")
    assert states == [("done",)] * len(flagged + moved)
    assert re.findall(r"Subject: (\w+)", "".join(await inbox.told_in_chat())) == flagged


@pytest.mark.slow
async def test_kill_9_at_each_kind_of_change(inbox):
    # So that the imports are paid for once.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["mailhold.cli.root", "mailhold.triage.run"])
    points = ["UID STORE .*Flagged", "UID MOVE", "UID COPY", "UID STORE .*Deleted"]
    inbox.fill_one_of_each()
    for point in points:
        if point == "UID COPY":
            inbox.imap.hide_capability("MOVE")
        process = processes.Process(target=main, args=[["--home", str(inbox.home.path), "triage"]])
        inbox.imap.cut(point, after=True, then=process.kill)
        process.start()
        process.join(60)
        assert process.exitcode == -9, point
    assert "Subject: sign" in (await inbox.run()).as_text()
    assert inbox.everything() == ONE_OF_EACH
    assert inbox.home.tamper("SELECT DISTINCT state FROM triage_entries") == [("done",)]


async def test_mail_moved_back_before_its_move_was_seen_is_a_correction(inbox):
    inbox.fill(promo("sale"))
    inbox.imap.cut("UID MOVE", after=True)
    await inbox.run("connection")
    inbox.mailbox.move(1, QUARANTINE, "INBOX")
    await inbox.run()
    assert inbox.everything() == (["sale"], [], [])
    assert (await inbox.explain("sale")).entry.state == "corrected"


async def test_a_keep_rule_added_after_a_crash_holds_for_what_had_not_moved(inbox):
    inbox.fill(promo("sale"))
    inbox.imap.cut("UID MOVE", after=False)
    await inbox.run("connection")
    inbox.rules("## Keep first\n### VIP domains\n- ads.test\n")
    await inbox.run()
    assert inbox.everything() == (["sale"], [], [])


@pytest.mark.parametrize("after", [False, True])
async def test_the_next_run_finishes_an_undo(inbox, after):
    inbox.imap.hide_capability("MOVE")
    inbox.fill_one_of_each()
    run_id = (await inbox.run()).run_id
    inbox.imap.cut("UID COPY", after=after)
    with pytest.raises(MailholdError):
        await inbox.owner.undo_run(run_id, "owner")
    assert (await inbox.run()).as_text() == ""
    assert inbox.everything() == (["bought", "hello", "sale", "sign"], [], [])
