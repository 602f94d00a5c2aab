"""`mailhold triage` and the commands around it, and the same as a job of `run`."""

import re

import pytest
import yaml

from mailhold.app import service
from tests.support.telegram import Telegram
from tests.support.triaging import QUARANTINE, promo
from tests.support.waiting import eventually


def test_from_a_quiet_run_to_an_accepted_rule(cli, inbox):
    inbox.fill(promo("sale"))
    assert "would be moved" in cli("triage", "--dry-run").out
    assert cli("triage").out == "[SILENT]\n"
    [run] = cli("triage", "runs", "--json").json
    ref = run["mails"][0]["ref"]
    assert re.search("quarantined.*List-Unsubscribe", cli("triage", "explain", ref).out, re.S)
    assert "The last is 1." in cli("triage", "undo", expect=2).err
    cli("triage", "--dry-run", "undo", ref, expect=2)
    assert inbox.held_in() == []
    assert cli("triage", "undo", ref, "--json").json == {"undone": [ref], "failed": {}}
    assert "nothing to undo" in cli("triage", "undo", ref, expect=1).err
    assert "Always keep mail from deals@ads.test" in cli("triage", "proposals").out
    assert "rules.md, line" in cli("triage", "accept", 1).out
    assert "no proposal" in cli("triage", "decline", 2, expect=1).err
    assert "no mail" in cli("triage", "explain", "nothing", expect=1).err


def test_one_accounts_failure_is_said_and_does_not_stop_another(cli, inbox):
    accounts = inbox.home.config["platforms"]["email"]["accounts"]
    accounts.insert(0, {**accounts[0], "name": "broken", "address": "broken@example.test"})
    inbox.home.configure()
    (inbox.folder.parent / "broken").mkdir()
    (inbox.folder.parent / "broken" / "rules.md").write_text("## Flag rules\n- sender: nobody\n")
    inbox.fill(promo("sale"))
    said = cli("triage", expect=1).out
    assert (said.startswith("broken: triage failed"), "SILENT" in said) == (True, False)
    assert inbox.held_in(QUARANTINE) == ["sale"]
    assert cli("triage", "--account", "support").out == "[SILENT]\n"
    assert cli("triage", "--account", "other", expect=1).out.startswith("Triage failed: No account")
    inbox.home.configure(triage={"accounts": ["other"]})
    assert "must name accounts" in cli("triage", expect=2).out


def test_the_skill_names_this_home(cli, home):
    text = cli("triage", "skill").out
    assert yaml.safe_load(text.split("---")[1])["name"] == "mailhold-triage"
    assert f"\nmailhold --home {home.path} triage\n" in text


@pytest.mark.slow
async def test_run_does_it_on_a_schedule_and_tells_the_chat(inbox):
    inbox.fill_one_of_each()
    with Telegram(rate=None) as telegram:
        inbox.home.configure(
            triage={"every_minutes": 30}, approvals={"telegram": telegram.settings()}
        )

        async def reports():
            return [m.text for m in telegram.messages if "attention" in m.text]

        async with service(inbox.home.settings):
            [posted] = await eventually(reports, 60)
    assert ("Subject: sign" in posted, "zebra" in posted) == (True, False)
    assert inbox.everything() == (["hello", "sign \\Flagged"], ["bought"], ["sale"])
