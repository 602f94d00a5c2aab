"""A run or an undo that is cut short loses and doubles nothing, and the next run finishes it."""

import re
import subprocess

import pytest

from mailhold.errors import MailholdError
from tests.support.rig import COMMAND
from tests.support.triaging import QUARANTINE, promo

CHANGES = "CREATE|UID (STORE|MOVE|COPY|EXPUNGE)"


def expected(tags):
    return (
        sorted(
            f"{name}{tag}{flag}"
            for tag in tags
            for name, flag in [("hello", ""), ("sign", " \\Flagged")]
        ),
        sorted(f"bought{tag}" for tag in tags),
        sorted(f"sale{tag}" for tag in tags),
    )


async def check_finished(inbox, tags):
    assert inbox.everything() == expected(tags)
    assert inbox.home.tamper("SELECT state, count(*) FROM triage_entries GROUP BY 1") == [
        ("done", 4 * len(tags))
    ]
    told = re.findall(r"Subject: sign(\d+)", "".join(await inbox.told_in_chat()))
    assert sorted(map(int, told)) == list(tags)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["MOVE", "COPY"])
async def test_a_connection_dropped_at_every_command(inbox, way):
    """Each command is cut off unanswered, and each that changes mail also before it arrives."""
    if way == "COPY":
        inbox.imap.hide_capability("MOVE")
    for tag in range(2):
        inbox.fill_one_of_each(tag)
        inbox.imap.commands.clear()
        await inbox.run()
    commands = inbox.imap.commands[:]
    # The sync is the same either way.
    first = 0 if way == "MOVE" else commands.index("LOGOUT")
    cuts = [(at, True) for at in range(first, len(commands))]
    cuts += [(at, False) for at, command in enumerate(commands) if re.match(CHANGES, command)]
    for tag, (at, after) in enumerate(cuts, 2):
        inbox.fill_one_of_each(tag)
        inbox.imap.cut(at, after=after)
        report = await inbox.run(...)
        assert inbox.imap.was_cut, commands[at]
        if report.stop:
            await inbox.run()
    await check_finished(inbox, range(len(cuts) + 2))


@pytest.mark.slow
def test_kill_9_at_each_kind_of_change(inbox):
    points = ["UID STORE .*Flagged", "UID MOVE", "UID COPY", "UID STORE .*Deleted", "UID EXPUNGE"]
    inbox.fill_one_of_each(0)
    for point in points:
        if point == "UID COPY":
            inbox.imap.hide_capability("MOVE")
        process = subprocess.Popen([*COMMAND, "--home", inbox.home.path, "triage"])
        inbox.imap.cut(point, after=True, then=process.kill)
        assert process.wait(60) == -9, point
    assert "Subject: sign0" in inbox.home.cli("triage").stdout
    assert inbox.everything() == expected([0])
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
