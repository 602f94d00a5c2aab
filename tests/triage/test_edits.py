"""What an edit of rules.md does to decided mail, and an edit that went wrong."""

import pytest

from mailhold.triage.edits import Edit
from mailhold.triage.rules import RulesError
from tests.support.triage_facts import rules
from tests.support.triaging import RULES, letter, promo

WHOLE = "## Archive\n- a@x.test\n## Keep\n- b@x.test\n- c@x.test\n"


async def test_a_new_rule_reaches_kept_mail_unless_the_owner_has_moved_it(inbox):
    inbox.rules("## Keep\n- ads.test\n")
    inbox.fill(letter("returned"), letter("dull"), letter("sign"), promo("sale"))
    await inbox.run()
    inbox.mailbox.move(1, "INBOX", "Archive")
    inbox.mailbox.move(1, "Archive", "INBOX")
    inbox.rules(f"{RULES}- pat@customer.test\n## Account\n- batch size: 1\n")
    dry = await inbox.run(is_dry=True, batch=9)
    assert [shown.subject for shown in dry.decided] == ["sign", "dull"]
    await inbox.run()
    assert "new rule" in (await inbox.explain("dull")).outcome
    await inbox.run()
    assert inbox.everything() == (["returned", "sale", "sign \\Flagged"], ["dull"], [])


async def test_rules_that_vanish_stop_every_run_until_one_is_forced(inbox):
    await inbox.run()
    inbox.fill(promo("sign"))
    (inbox.folder / "rules.md").unlink()
    for _ in range(2):
        assert "is gone" in (await inbox.run("error")).as_text()
    assert inbox.held_in() == ["sign"]
    assert "1 mail moved" in (await inbox.run(is_forced=True)).as_text()
    await inbox.run()


@pytest.mark.parametrize(
    ("before", "now", "is_cut"),
    [
        (WHOLE, "## Archive\n- a@x.test\n", True),
        (WHOLE, "## Archive\n- a@x.te", True),
        ("# Rules\n## Account\n- promotional action: keep\n", "# Rules\n", True),
        (WHOLE, WHOLE.replace("- c@x.test\n", ""), False),
        (WHOLE, "## Archive\n- b@x.test\n", False),
        (WHOLE + "## Quarantine\n- d@x.test\n", WHOLE, False),
    ],
)
def test_a_file_that_was_cut_short_is_told_from_an_edit(tmp_path, before, now, is_cut):
    edit = Edit(before, now, rules(before), rules(now))
    if is_cut:
        with pytest.raises(RulesError, match="lost its end"):
            edit.require_whole(tmp_path)
    else:
        assert edit.require_whole(tmp_path) is None
