"""The owner and the server go on changing the mailbox during a run, and after it."""

import pytest

from mailhold.triage.acting import Hands
from tests.support.syncing import days_ago
from tests.support.triaging import QUARANTINE, promo, receipt


@pytest.fixture
def after_the_plan(monkeypatch):
    def arrange(happening):
        carry_out = Hands.carry_out

        async def delayed(hands, planned):
            monkeypatch.setattr(Hands, "carry_out", carry_out)
            await happening()
            await carry_out(hands, planned)

        monkeypatch.setattr(Hands, "carry_out", delayed)

    return arrange


async def test_what_the_owner_moves_or_marks_after_the_plan_is_left_so(inbox, after_the_plan):
    async def owner_acts():
        inbox.mailbox.move(1, "INBOX", "Archive")
        await inbox.sync()
        inbox.mailbox.move(2, "INBOX", "Archive")
        with inbox.mailbox.client() as owner:
            owner.select()
            owner.uid("STORE", "3", "+FLAGS", "(\\Flagged)")
            owner.uid("STORE", "4", "+FLAGS", "(\\Deleted)")

    inbox.imap.hide_capability("MOVE")
    inbox.mailbox.append(receipt("earlier"), "Archive")
    inbox.fill(*map(promo, ("synced", "unsynced", "starred", "deleted", "sale")))
    after_the_plan(owner_acts)
    await inbox.run(is_forced=True)
    assert inbox.everything() == (
        ["deleted \\Deleted", "starred \\Flagged"],
        ["earlier", "synced", "unsynced"],
        ["sale"],
    )
    assert (await inbox.explain("starred")).outcome == "kept"


async def test_a_new_uidvalidity_after_the_plan_only_delays_the_work(inbox, after_the_plan):
    async def rebuild():
        inbox.mailbox.reset_uidvalidity()

    twice = promo("twice")
    inbox.fill(twice, twice)
    after_the_plan(rebuild)
    await inbox.run()
    await inbox.run()
    assert inbox.everything() == ([], [], ["twice", "twice"])


async def test_undoing_a_run_respects_what_the_owner_has_done_since(inbox):
    copied = promo("copied")
    inbox.mailbox.append(copied, "Archive")
    inbox.fill(promo("back", sender="liked@ads.test"), promo("filed"), copied)
    inbox.mailbox.append(promo("old"), received_at=days_ago(400))
    run_id = (await inbox.run(is_forced=True)).run_id
    inbox.mailbox.move(1, QUARANTINE, "INBOX")
    inbox.mailbox.move(2, QUARANTINE, "Archive")
    undone = await inbox.owner.undo_run(run_id, "owner")
    filed = inbox.mail("filed").ref
    assert list(undone.failures) == [filed]
    assert inbox.everything() == (["back", "copied", "old"], ["copied", "filed"], [])
    assert [each.sender for each in await inbox.owner.proposals()] == ["liked@ads.test"]
    await inbox.owner.undo_mail(filed, "owner")
    assert "filed" in inbox.held_in()


async def test_on_gmail_an_undo_takes_the_label_off_and_nothing_out_of_all_mail(inbox):
    inbox.imap.rewrite(rb"\\Archive\b", rb"\\All")
    inbox.mailbox.append(sale := promo("sale"), "Archive")
    inbox.fill(sale, receipt("bought"))
    undone = await inbox.owner.undo_run((await inbox.run()).run_id, "owner")
    assert (len(undone.refs), undone.failures) == (2, {})
    assert inbox.everything() == (["bought", "sale"], ["bought", "sale"], [])
