"""What the campaign found: a clock that is set back must not hold mail up."""

from mailhold.errors import MailholdError
from mailhold.inbound import feed
from mailhold.store import claims, clock_changes, events
from tests.support.mails import mail
from tests.support.waiting import eventually


async def test_an_approved_mail_leaves_although_the_clock_went_back(home, smtp, skip_ahead):
    draft = await home.approve(await home.hold())
    skip_ahead(home, hours=-30)
    async with home.courier():
        await home.reaches(draft, "sent")
    assert len(smtp.received) == 1


async def test_the_undo_window_stays_as_long_as_it_was(home, skip_ahead):
    home.configure(approvals={"undo_seconds": 600})
    draft = await home.approve(await home.hold())

    def granted_after(seconds):
        skip_ahead(home, seconds=seconds)
        for _ in range(10):
            home.store.write_now(clock_changes.restart_waits)
        return [claim.draft.id for claim in home.store.write_now(claims.grant, home.settings)]

    assert [granted_after(seconds) for seconds in (-90, 570, 31)] == [[], [], [draft.id]]


async def test_a_copy_for_sent_is_still_filed(office, mailbox, skip_ahead):
    async with office.courier():
        await office.reaches(await office.approve(await office.hold()), "sent")
        skip_ahead(office, hours=-30)
        await eventually(lambda: mailbox.messages("Sent"))


def test_a_mail_that_the_agent_failed_on_comes_again(home, skip_ahead):
    home.store.write_now(events.register, "bot")
    home.receive(mail())
    [delivery] = home.store.write_now(events.take, "bot", 1)
    home.store.write_now(feed.record_failure, delivery, MailholdError("The disk is full."))
    skip_ahead(home, hours=-30)
    assert [it.event_id for it in home.store.write_now(events.take, "bot", 1)] == [
        delivery.event_id
    ]
