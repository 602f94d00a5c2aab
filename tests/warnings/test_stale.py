from datetime import timedelta

import pytest

from mailhold import clock
from mailhold.errors import Refused
from tests.support.mails import mail
from tests.warnings.judging import PAT

FIRST = "<first@customer.test>"
IN_THREAD = {"In-Reply-To": FIRST}


@pytest.fixture
def parent(home):
    return home.receive(mail(message_id=FIRST))


async def codes_now(home, draft):
    return [warning.code for warning in (await home.reviewer.draft(draft.id)).warnings]


async def test_newer_mail_marks_a_held_draft_once_and_approval_waits_for_a_second_look(
    home, parent
):
    draft = await home.hold(reply_to=parent)
    for text in ("Never mind.", "Really."):
        home.receive(mail(text, headers=IN_THREAD))
        marked = await home.reviewer.draft(draft.id)
        assert (marked.round, marked.warnings[0].code) == (2, "stale")
    assert PAT not in marked.warnings[0].detail
    with pytest.raises(Refused, match="Newer mail"):
        await home.approve(draft)
    assert (await home.approve(draft)).state == "approved"


async def test_a_draft_that_starts_stale_is_approved_at_once(home, parent):
    home.receive(mail("Also this.", headers=IN_THREAD))
    draft = await home.hold(reply_to=parent)
    assert await codes_now(home, draft) == ["stale"]
    assert (await home.approve(draft)).state == "approved"


async def test_the_owners_answer_counts_and_their_forward_does_not(home, parent):
    draft = await home.hold(reply_to=parent)
    home.receive(mail(sender=home.address, to="kim@example.test", headers=IN_THREAD), in_sent=True)
    assert await codes_now(home, draft) == []
    home.receive(mail(sender=home.address, to=PAT, headers=IN_THREAD), in_sent=True)
    assert await codes_now(home, draft) == ["stale"]


async def test_machines_older_mail_and_the_drafts_own_copy_do_not_count(home):
    parent = home.receive(mail(message_id=FIRST, headers={"References": "<0@customer.test>"}))
    draft = await home.hold(reply_to=parent)
    home.receive(mail("Away.", headers={**IN_THREAD, "Auto-Submitted": "auto-replied"}))
    bounce = {**IN_THREAD, "Return-Path": "<>", "X-Failed-Recipients": PAT}
    home.receive(mail("No such user.", sender="mailer-daemon@customer.test", headers=bounce))
    home.receive(mail("The start.", message_id="<0@customer.test>"))
    old = mail("Long ago.", headers={"References": "<0@customer.test>"})
    home.receive(old, received_at=clock.now() - timedelta(days=3))
    copy = mail(sender=home.address, to=PAT, message_id=draft.message_id, headers=IN_THREAD)
    home.receive(copy, in_sent=True)
    assert await codes_now(home, draft) == []
    assert (await home.approve(draft)).state == "approved"


@pytest.mark.both_stores
async def test_another_answer_counts_once_approved_and_marks_the_rest_once_sent(home, parent):
    one, two, three = [await home.hold(text, reply_to=parent) for text in ("A", "B", "C")]
    await home.approve(one)
    with pytest.raises(Refused, match="already been answered"):
        await home.approve(two)
    async with home.courier():
        await home.reaches(one, "sent")
    assert await codes_now(home, three) == ["stale"]
    assert (await home.approve(two)).state == "approved"


async def test_an_answer_to_an_earlier_mail_does_not_answer_this_one(home, parent):
    early = await home.hold("A", reply_to=parent)
    await home.approve(early)
    late = await home.hold("B", reply_to=home.receive(mail("And?", headers=IN_THREAD)))
    async with home.courier():
        await home.reaches(early, "sent")
    assert await codes_now(home, late) == []
