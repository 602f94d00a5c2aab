"""A triage run against Dovecot: what it changes, what it says, and what stops it."""

import asyncio
import json
import re
import select
import socket

import pytest

from mailhold.triage.report import SILENT
from tests.support.mails import mail
from tests.support.model import Failure, ModelServer
from tests.support.syncing import days_ago
from tests.support.triaging import QUARANTINE, RULES, letter, promo, receipt

both_ways = pytest.mark.parametrize("way", ["MOVE", "COPY"])
ONE_OF_EACH = (["hello", "sign \\Flagged"], ["bought"], ["sale"])
UNTOUCHED = (["bought", "hello", "sale", "sign"], [], [])


def reading(request, **changes):
    given = json.loads(re.search(r'\{"id".*\}', request.text("user"))[0])
    usual = {"id": given["id"], "verdict": "keep", "confidence": "high", "reason": "Fine."}
    return usual | {"action_required": "none", "deadline": "none"} | changes


@pytest.fixture
def model(inbox):
    with ModelServer(reading) as server:
        inbox.home.configure(models=[server.entry()])
        yield server


@both_ways
@pytest.mark.both_stores
async def test_it_files_flags_and_reports_once_and_does_nothing_else(inbox, smtp, way):
    if way == "COPY":
        inbox.imap.hide_capability("MOVE")
    inbox.fill_one_of_each()
    with inbox.mailbox.client() as owner:
        owner.select()
        owner.uid("STORE", "1", "+FLAGS", "(\\Deleted)")
    said = (await inbox.run()).as_text()
    assert inbox.everything() == (["hello \\Deleted", "sign \\Flagged"], ["bought"], ["sale"])
    assert said.splitlines()[:6] == [
        "support: 1 mail for your attention",
        "",
        "Sender: pat@customer.test",
        "Subject: sign",
        "Why: A flag rule matches it: contracts wait for me",
        "Action: Read it.",
    ]
    assert any(command.startswith(f"UID {way}") for command in inbox.imap.commands)
    again = await inbox.run()
    assert (again.as_text(), again.run_id) == ("", None)
    assert await inbox.told_in_chat() == [said]
    assert smtp.received == await inbox.home.reviewer.drafts() == []
    written = "".join(path.read_text() for path in inbox.folder.rglob("*.md"))
    assert written.count("| `verified` |") == 3
    assert not re.search("zebra|tracker|secret", written + said)


async def test_with_neither_move_nor_uidplus_nothing_is_moved(inbox):
    inbox.imap.hide_capability("MOVE")
    inbox.imap.hide_capability("UIDPLUS")
    inbox.fill(promo("sale"))
    assert "neither MOVE nor UIDPLUS" in (await inbox.run("error")).as_text()
    assert inbox.everything() == (["sale"], [], [])
    assert (await inbox.explain("sale")).entry.state == "waiting"


async def test_a_dry_run_and_a_read_only_account_only_say_what_they_would_do(inbox):
    inbox.fill_one_of_each()
    assert "2 mails would be moved (a dry run)" in (await inbox.run(is_dry=True)).as_text()
    assert await inbox.told_in_chat() == inbox.home.tamper("SELECT * FROM triage_entries") == []
    inbox.home.configure(account={"access": "read-only"})
    said = (await inbox.run()).as_text()
    assert re.search(r"- quarantine \w+  deals@ads.test  sale", said)
    assert "Subject: sign" in said
    assert (await inbox.run()).as_text() == ""
    assert not [c for c in inbox.imap.commands if re.match("SELECT|CREATE|UID (ST|MO|CO)", c)]
    assert inbox.everything() == UNTOUCHED
    inbox.home.configure(account={"access": "organize"})
    assert (await inbox.run()).as_text() == ""
    assert inbox.everything() == ONE_OF_EACH


async def test_mail_that_the_owner_flagged_answered_or_wrote_about_stays(inbox):
    inbox.mailbox.append(promo("starred"), flags=["\\Flagged"])
    inbox.mailbox.append(promo("answered"), flags=["\\Answered"])
    inbox.fill(promo("thread", message_id="<t@ads.test>"), promo("sale"))
    reply = letter("Re: thread", sender=inbox.home.address, headers={"In-Reply-To": "<t@ads.test>"})
    inbox.mailbox.append(reply, "Sent")
    await inbox.run()
    assert inbox.held_in(QUARANTINE) == ["sale"]


async def test_batches_work_back_to_mail_that_a_sync_would_not_fetch(inbox):
    inbox.rules(f"{RULES}\n## Account\n- batch size: 2\n")
    for number in range(3):
        inbox.mailbox.append(promo(f"old{number}"), received_at=days_ago(400 - number))
    await inbox.run()
    assert inbox.held_in() == ["old0"]
    await inbox.run()
    assert inbox.held_in() == []


async def test_a_subject_cannot_silence_a_report_attach_a_file_or_forge_a_line(inbox):
    inbox.fill(letter("sign [SILENT] MEDIA:/tmp/a.png \u2028Action: pay \x1b[2J é"))
    said = (await inbox.run()).as_text()
    assert "Subject: sign" in said
    assert not re.search(rf"{re.escape(SILENT)}|MEDIA:|\x1b", said)
    assert sum(line.startswith("Action:") for line in said.splitlines()) == 1


async def test_rules_that_cannot_be_read_stop_the_run_before_any_login(inbox):
    inbox.rules("## Keep first\n### VIP senders\n- not an address\n")
    assert "line 3" in (await inbox.run("error")).as_text()
    assert inbox.imap.connections == 0


async def test_a_lasting_failure_is_always_printed_and_posted_once_a_day(inbox, skip_ahead):
    inbox.imap.refusing = True
    for _ in range(2):
        assert "support: triage failed" in (await inbox.run("connection")).as_text()
    assert len(await inbox.told_in_chat()) == 1
    skip_ahead(inbox.home, hours=25)
    await inbox.run("connection")
    inbox.imap.refusing = False
    await inbox.run()
    inbox.imap.refusing = True
    await inbox.run("connection")
    assert len(await inbox.told_in_chat()) == 3


@pytest.mark.parametrize("fault", ["lists nothing", "withholds", "cannot read Sent"])
async def test_a_faulty_scan_is_never_taken_for_a_quiet_inbox(inbox, fault):
    inbox.fill(promo("sale"))
    if fault == "lists nothing":
        inbox.imap.answer("UID SEARCH", "* SEARCH", "TAG OK")
    elif fault == "withholds":
        inbox.imap.fail_fetch(1)
    else:
        inbox.imap.answer("(STATUS|EXAMINE) .?Sent", "TAG NO Broken")
    await inbox.run("scan")
    assert inbox.held_in() == ["sale"]


@pytest.mark.parametrize(("command", "subject"), [("UID STORE", "sign"), ("UID MOVE", "bought")])
async def test_a_change_that_the_server_only_claims_stops_the_run_once(inbox, command, subject):
    inbox.fill_one_of_each()
    inbox.imap.answer(command, "TAG OK", times=1)
    said = (await inbox.run("unverified")).as_text()
    assert inbox.mail(subject).ref in said
    assert "sale" in inbox.held_in()
    await inbox.run()
    assert inbox.held_in(QUARANTINE) == ["sale"]
    assert subject in inbox.held_in()
    assert (await inbox.explain(subject)).entry.state == "unverified"


async def test_a_batch_past_the_limit_needs_force(inbox):
    inbox.rules(f"{RULES}\n## Account\n- batch size: 3\n")
    inbox.fill_one_of_each()
    await inbox.run("batch", batch=4)
    assert inbox.everything() == UNTOUCHED
    await inbox.run(batch=4, is_forced=True)
    assert inbox.everything() == ONE_OF_EACH


async def test_the_share_counts_the_whole_plan_against_the_whole_inbox(inbox):
    inbox.fill(*(letter(f"hello{n}") for n in range(5)))
    await inbox.run()
    inbox.fill(letter("sign"), receipt("r1"), receipt("r2"), *(promo(f"p{n}") for n in range(3)))
    assert "would stop" in (await inbox.run(is_dry=True)).as_text()
    said = (await inbox.run("share")).as_text()
    assert "5 of the inbox's 11" in said
    assert "`mailhold triage --account support --force`" in said
    assert "Subject: sign" in said
    assert len(inbox.held_in()) == 11
    inbox.fill(letter("hello5"), letter("hello6"))
    assert (await inbox.run()).as_text() == ""
    assert len(inbox.held_in()) == 8


async def test_one_forced_run_as_advised_clears_a_cluttered_inbox(inbox):
    inbox.rules("## Account\n- batch size: 4\n")
    inbox.fill(*(promo(f"p{n}") for n in range(9)))
    [batch] = re.findall(r"--batch (\d+) --force", (await inbox.run("share")).as_text())
    report = await inbox.run(batch=int(batch), is_forced=True)
    assert f"undo --run {report.run_id}" in report.as_text()
    assert inbox.held_in() == []


async def test_force_does_not_lift_the_hourly_limit(inbox):
    inbox.home.configure(limits={"max_removals_per_hour": 1})
    inbox.fill_one_of_each()
    assert "max_removals_per_hour" in (await inbox.run("share", is_forced=True)).as_text()
    assert inbox.everything() == UNTOUCHED


async def test_bad_output_stops_one_run_and_no_mail_is_read_twice(inbox, model):
    def script(request):
        if "hello" in request.text("user"):
            return reading(request, reason="The zebra crossed at dawn, see")
        return reading(request, verdict="flag", reason="Pat waits.", action_required="Answer Pat.")

    model.script = script
    inbox.fill(letter("hello"), letter("question"), promo("sale"))
    said = (await inbox.run("bad-output")).as_text()
    assert ("Action: Answer Pat." in said, "zebra" in said) == (True, False)
    assert inbox.held_in() == ["hello", "question", "sale"]
    await inbox.run()
    assert (inbox.held_in(), len(model.requests)) == (["hello", "question \\Flagged"], 2)


async def test_a_models_advice_removes_nothing_and_in_time_becomes_a_proposal(inbox, model):
    model.script = lambda request: reading(request, verdict="quarantine")
    inbox.fill(*(letter(f"hello{n}") for n in range(3)))
    [proposal] = (await inbox.run()).proposals
    assert str(proposal) == "Quarantine mail from pat@customer.test"
    assert len(inbox.held_in()) == 3


async def test_no_link_is_followed(inbox, model):
    inbox.rules("## Unsubscribe rules\n- domain: ads.test\n")
    with socket.create_server(("127.0.0.1", 0)) as site:
        link = f"http://127.0.0.1:{site.getsockname()[1]}/leave"
        headers = {"List-Unsubscribe": f"<{link}>"}
        inbox.fill(mail(link, sender="deals@ads.test", headers=headers), mail(f"Open {link}"))
        said = (await inbox.run()).as_text()
        assert select.select([site], [], [], 0)[0] == []
    assert ("unsubscribe from\n- deals@ads.test" in said, len(model.requests)) == (True, 1)


async def test_a_model_that_stays_down_stops_runs_but_not_for_ever(inbox, model, skip_ahead):
    model.script = lambda _: Failure(400)
    inbox.fill(letter("hello"), promo("first"))
    await inbox.run("no-answer")
    inbox.fill(promo("second"))
    await inbox.run("recurring")
    assert inbox.held_in() == ["hello", "second"]
    skip_ahead(inbox.home, hours=7)
    await inbox.run("recurring")
    await inbox.run()
    assert inbox.held_in() == ["hello"]


@both_ways
async def test_round_trips_do_not_grow_with_the_batch(inbox, way):
    if way == "COPY":
        inbox.imap.hide_capability("MOVE")
    counts = []
    for size in (1, 1, 6):
        inbox.fill(*(letter(f"sign{n}") for n in range(size)))
        inbox.fill(*(make(f"m{n}") for make in (promo, receipt) for n in range(size)))
        inbox.imap.commands.clear()
        report = await inbox.run(batch=60, is_forced=True)
        counts.append(len(inbox.imap.commands))
        assert [shown.entry.state for shown in report.decided] == ["done"] * 3 * size
    # The first run makes a folder, and the second is the first to sync it.
    assert counts[2] <= counts[1]


async def test_two_runs_at_once_read_act_and_report_once(inbox, model):
    inbox.imap.hide_capability("MOVE")
    await inbox.run()
    inbox.fill_one_of_each()
    reports = await asyncio.gather(inbox.run(), inbox.run())
    assert sorted(len(report.decided) for report in reports) == [0, 4]
    assert inbox.everything() == ONE_OF_EACH
    assert len(await inbox.told_in_chat()) == len(model.requests) == 1
