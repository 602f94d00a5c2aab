from dataclasses import replace
from email import message_from_bytes
from email.message import EmailMessage

import pytest

from mailhold.agent.drafting import shown_to_agent
from mailhold.errors import NotFound, Refused
from mailhold.message.compose import Letter
from mailhold.message.model import Attachment
from mailhold.outbound.editing import Edit
from tests.support.mails import mail
from tests.support.rig import OWNER, mail_seen_by
from tests.support.waiting import eventually

HELLO = Letter(to="pat@customer.test", subject="Hi", body="Hello")


async def test_a_draft_shows_its_agent_no_more_of_the_parent_than_the_safe_read(home):
    words = "See https://shop.test/reset/s3cr3t"
    agent, ref = await home.agent(), home.receive(mail(words, subject=words))
    draft = await agent.drafts.write(Letter(body="Thanks"), parent=ref)
    assert "s3cr3t" in draft.text and "s3cr3t" in draft.subject
    forwarded = replace(draft, attachments=(Attachment(words, 1, "text/plain"),))
    assert "s3cr3t" not in str(shown_to_agent(forwarded))
    assert "s3cr3t" not in str([shown_to_agent(draft), await agent.boxes.peek(draft.id)])
    assert "NOT sent" in shown_to_agent(draft)["notice"]


async def test_a_revision_supersedes_once_and_voids_the_old_approval(home):
    agent = await home.agent()
    first = await agent.drafts.write(HELLO)
    second = await agent.drafts.revise(first.id, Edit(body="Good day"))
    assert (second.state, second.body, second.supersedes) == ("held", "Good day", first.id)
    assert (await agent.drafts.revise(first.id, Edit(body="Good day"))).id == second.id
    with pytest.raises(Refused, match="replaced"):
        await agent.drafts.revise(first.id, Edit(body="Other"))
    with pytest.raises(Refused, match="replaced"):
        await home.approve(first)
    third = await agent.drafts.revise(second.id, Edit(body="Hello"))
    assert [draft.id for draft in await agent.drafts.listing(["held"])] == [third.id]


async def test_an_approved_or_edited_draft_is_no_longer_the_agents_to_revise(home):
    agent = await home.agent()
    edited = await home.reviewer.edit((await agent.drafts.write(HELLO)).id, Edit("Mine"), OWNER)
    with pytest.raises(Refused, match="A person has edited"):
        await agent.drafts.revise(edited.id, Edit(body="Mine again"))
    await home.approve(edited)
    with pytest.raises(Refused, match="already approved"):
        await agent.drafts.revise(edited.id, Edit(body="Mine again"))


async def test_in_live_mode_revising_is_no_way_round_a_hold(home, smtp):
    home.go_live(allowed_recipients=["@customer.test"])
    agent = await home.agent()
    async with home.courier():
        held = await agent.drafts.write(Letter(to="eve@evil.test", body="Hello"))
        revised = await agent.drafts.revise(held.id, Edit(body="Hello again"))
        await agent.drafts.write(HELLO)
    assert (held.state, revised.state) == ("held", "held")
    assert [each.recipients for each in smtp.received] == [["pat@customer.test"]]


async def test_an_approved_draft_can_be_withdrawn_until_it_leaves(home, smtp):
    agent = await home.agent()
    draft = await agent.drafts.write(HELLO)
    await home.approve(draft)
    for _ in range(2):
        assert (await agent.drafts.withdraw(draft.id)).state == "withdrawn"
    async with home.courier():
        await home.courier_passes()
    assert mail_seen_by(smtp) == []


async def test_another_agents_draft_is_out_of_reach(home):
    draft, other = await (await home.agent()).drafts.write(HELLO), await home.agent("other")
    for attempt in (
        other.drafts.get(draft.id),
        other.drafts.withdraw(draft.id),
        other.drafts.revise(draft.id, Edit(body="x")),
    ):
        with pytest.raises(NotFound):
            await attempt
    assert await other.drafts.listing() == []


async def test_a_forward_has_the_whole_text_and_the_files_and_answers_nobody(office, mailbox):
    original = EmailMessage()
    original["From"], original["To"] = "Pat <pat@customer.test>", mailbox.address
    original["Subject"], original["Message-ID"] = "Fwd: Plans", "<plans@customer.test>"
    original.set_content("".join(f"Line {number} of the plans\n" for number in range(2000)))
    original.add_attachment(b"\0\1\2", "application", "pdf", filename="plans.pdf")
    agent = await office.agent()
    async with office.connected():
        mailbox.deliver(original.as_bytes())
        [event] = await eventually(agent.events.waiting)
    letter = Letter(to="sam@example.test", body="For you.", forwards=True)
    draft = await agent.drafts.write(letter, parent=event.ref)
    assert (draft.subject, draft.recipients) == ("Fwd: Plans", ("sam@example.test",))
    assert (draft.body, draft.is_forward) == ("For you.", True)
    assert "From: Pat <pat@customer.test>" in draft.text
    assert original.get_body().get_content() in draft.text
    sent = message_from_bytes((await office.reviewer.case(draft.id)).raw)
    assert sent["In-Reply-To"] is None
    assert sent.get_payload(1).get_payload(decode=True) == b"\0\1\2"
    with pytest.raises(Refused, match="recipient"):
        await agent.drafts.write(Letter(body="For nobody.", forwards=True), parent=event.ref)
