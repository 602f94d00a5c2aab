"""Undo, corrections, proposals, old flags, the page, and what wakes an agent."""

import pytest

from mailhold.errors import Forbidden, NotFound, Refused
from mailhold.store import notifiers
from mailhold.triage.rules import load_rules
from tests.support.browser import client_of, read, texts
from tests.support.triaging import QUARANTINE, RULES, letter, promo, receipt


async def press(client, label, within):
    page = await read(client, "/triage")
    [form] = [f for f in page.css(f"{within} form") if texts(f, "button") == [label]]
    assert (await client.post(form.attributes["action"], data={"csrf": "x"})).status_code == 403
    done = await client.post(form.attributes["action"], data={"csrf": client.csrf})
    assert done.status_code == 303, done.text


async def test_undoing_a_run_puts_all_back_for_good(inbox):
    inbox.mailbox.append(letter("signed"), flags=["\\Flagged"])
    inbox.fill_one_of_each()
    before, run_id = inbox.everything(), (await inbox.run()).run_id
    inbox.home.configure(account={"access": "read-only"})
    with pytest.raises(Forbidden):
        await inbox.owner.undo_run(run_id, "owner")
    inbox.home.configure(account={"access": "organize"})
    assert len((await inbox.owner.undo_run(run_id, "owner")).refs) == 3
    assert (await inbox.run()).as_text() == ""
    assert inbox.everything() == before
    with pytest.raises(Refused, match="nothing left"):
        await inbox.owner.undo_run(run_id, "owner")
    with pytest.raises(NotFound):
        await inbox.owner.undo_run(10**30, "owner")


async def test_an_undo_says_which_mail_is_gone_and_puts_back_the_rest(inbox):
    inbox.fill(receipt("bought"), promo("sale"))
    run_id = (await inbox.run()).run_id
    inbox.mailbox.set_flags(1, ["\\Deleted"], QUARANTINE)
    undone = await inbox.owner.undo_run(run_id, "owner")
    assert (list(undone.failures), inbox.held_in()) == ([inbox.mail("sale").ref], ["bought"])


async def test_mail_moved_back_is_left_alone_and_its_rule_waits_for_the_owner(inbox):
    inbox.fill(promo("sale"))
    await inbox.run()
    inbox.mailbox.move(1, QUARANTINE, "INBOX")
    assert "Always keep mail from deals@ads.test" in (await inbox.run()).as_text()
    assert (await inbox.run()).as_text() == ""
    assert "brought back" in (await inbox.explain("sale")).outcome
    assert not load_rules(inbox.folder).keep
    [proposal] = await inbox.owner.proposals()
    (inbox.folder / "rules.md").unlink()
    with pytest.raises(Refused, match="is gone"):
        await inbox.owner.accept(proposal.id, "owner")
    inbox.rules(RULES)
    await inbox.owner.accept(proposal.id, "owner")
    inbox.fill(promo("next"))
    await inbox.run()
    assert inbox.held_in() == ["next", "sale"]
    assert "rule updated: yes" in (inbox.folder / "agent-notes.md").read_text()


async def test_three_like_observations_make_one_proposal_unless_a_mail_mattered(inbox):
    def from_both(*subjects):
        return [letter(s, sender=f"{who}@club.test") for s in subjects for who in ("dull", "keen")]

    inbox.fill(*from_both("a", "b", "c"), letter("sign", sender="keen@club.test"))
    await inbox.run()
    inbox.mailbox.move("1:4", "INBOX", "Archive")
    assert (await inbox.run()).proposals == []
    inbox.mailbox.move("5:6", "INBOX", "Archive")
    [proposal] = (await inbox.run()).proposals
    assert str(proposal) == "Archive mail from dull@club.test"
    await inbox.owner.decline(proposal.id, "owner")
    assert (await inbox.run()).proposals == await inbox.owner.proposals() == []
    with pytest.raises(Refused, match="declined"):
        await inbox.owner.accept(proposal.id, "owner")


async def test_old_flags_come_up_monthly_until_they_are_cleared(inbox, skip_ahead):
    inbox.fill(letter("sign1"), letter("sign2"))
    await inbox.run()
    inbox.mailbox.set_flags(1, [])
    for days, subjects in [(6, []), (2, ["sign2"]), (2, []), (30, ["sign2"])]:
        skip_ahead(inbox.home, days=days)
        assert [shown.subject for shown in (await inbox.run()).old_flags] == subjects
    assert inbox.held_in() == ["sign1", "sign2 \\Flagged"]


async def test_the_page_undoes_and_accepts(inbox):
    inbox.fill(letter("sign <b>now</b>"), receipt("bought"), promo("sale"))
    async with client_of(inbox.home) as client:
        assert "Triage has not run" in (await client.get("/triage")).text
        await inbox.run()
        assert texts(await read(client, "/triage"), "#attention h3") == ["sign <b>now</b>"]
        await press(client, "Put back", f"#r{inbox.mail('sale').ref}")
        assert inbox.held_in() == ["sale", "sign \\Flagged"]
        await press(client, "Add the rule", "#proposals")
        await press(client, "Undo this run", "main")
        page = await read(client, "/triage")
    assert inbox.held_in() == ["bought", "sale", "sign"]
    assert [rule.pattern for rule in load_rules(inbox.folder).keep] == ["deals@ads.test"]
    assert page.css("main form") == []
    assert "zebra" not in page.html


async def test_an_agent_is_not_woken_for_clutter_and_only_once_for_what_stays(inbox):
    async def waking(arrival):
        agent = await inbox.home.agents.with_token(token)
        refs = await agent.notifier.needing_work(await agent.boxes.waiting(False), arrival)
        return [subject for subject in inbox.stored() if inbox.mail(subject).ref in refs]

    await inbox.sync()
    token = inbox.home.token()
    inbox.fill(letter("hello"), promo("sale"))
    await inbox.sync()
    assert await waking(0) == ["hello", "sale"]
    inbox.home.configure(triage={"every_minutes": 30})
    assert await waking(0) == ["hello"]
    inbox.home.configure(limits={"max_removals_per_hour": 0})
    await inbox.run("share")
    inbox.fill(promo("later"))
    await inbox.sync()
    assert await waking(0) == ["hello", "later", "sale"]
    announced = inbox.home.store.read_now(notifiers.newest_arrival, ["support"], 0)
    assert await waking(announced) == ["later", "sale"]
