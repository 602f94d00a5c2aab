import email

import pytest

from tests.support.mails import mail
from tests.support.waiting import eventually


@pytest.mark.both_stores
async def test_a_reply_is_held_until_approved_then_sent_once_in_its_thread(office, mailbox, smtp):
    async def reply(event):
        return f"About {event.subject}: we will look."

    async with office.connected(reply), office.courier():
        mailbox.deliver(mail(to=mailbox.address, subject="Order 7", message_id="<q@customer.test>"))
        [draft] = await office.drafts(1)
        assert draft.state == "held"
        assert smtp.connections == 0

        await office.approve(draft)
        await office.reaches(draft, "sent")
        [(copy, flags)] = await eventually(lambda: mailbox.messages("Sent"))

    [received] = smtp.received
    message = email.message_from_bytes(received.raw)
    assert received.recipients == ["pat@customer.test"]
    assert (message["Subject"], message["In-Reply-To"]) == ("Re: Order 7", "<q@customer.test>")
    assert (copy, flags) == (received.raw, {"\\Seen"})
    assert [flags for _, flags in mailbox.messages()] == [set()]
