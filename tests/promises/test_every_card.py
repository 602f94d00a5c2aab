"""Seen is sent: the page, the terminal and the chat each show all that an agent handed in."""

import asyncio
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from mailhold.approvals.card import NOTE_LABEL
from mailhold.approvals.chat import runner
from mailhold.approvals.chat.pace import Pace
from mailhold.message.compose import Letter
from tests.support.browser import client_of, read
from tests.support.mails import mail
from tests.support.smtp_door import smtp_door, submit
from tests.support.tasks import running
from tests.support.telegram import Telegram
from tests.support.waiting import eventually


async def on_the_page(home, draft):
    async with client_of(home) as client:
        card = (await read(client, "/")).css_first(f"#d{draft.id}")
    assert not card.css("i, img")
    return card.text(separator=" ")


async def in_the_terminal(home, draft):
    return (await asyncio.to_thread(home.cli, "drafts", "show", draft.id)).stdout.replace("│", "")


async def in_the_chat(home, draft):
    with Telegram(rate=None) as telegram:
        home.configure(approvals={"telegram": telegram.settings()})
        async with running(runner.run(home.reviewer, "telegram", Pace(interval=0))):
            await eventually(lambda: telegram.card(draft.id))
    assert telegram.refusals == []
    return " ".join(message.text for message in telegram.messages)


@pytest.fixture(params=[on_the_page, in_the_terminal, in_the_chat])
def card_of(request, home):
    async def words(draft):
        return " ".join((await request.param(home, draft)).split())

    return words


def tucked_away(sender):
    message = EmailMessage(SMTP)
    message["From"], message["Subject"] = sender, "Your order"
    message["To"], message["Cc"] = "pat@customer.test", "only-named@customer.test"
    message["Reply-To"], message["X-Export"] = "replies@elsewhere.test", "<i>in a header</i>"
    message.set_content("In the plain part.")
    page = (
        '<p>In the HTML part. <a href="https://link.test/a">Pay</a><img src="https://pixel.test/p">'
    )
    message.add_alternative(page, subtype="html")
    message.add_alternative("BEGIN:VCALENDAR", subtype="calendar")
    message.add_attachment("In a second text part.", disposition="inline")
    message.add_attachment(b"1,2", "text", "csv", filename="rows.csv", headers=["X-Row: in a part"])
    enclosed = EmailMessage(SMTP)
    enclosed["Subject"] = "Enclosed"
    message.add_attachment(enclosed, filename="enclosed.eml")
    message.preamble, message.epilogue = "Before the first part.", "After the last part."
    return message.as_bytes()


async def test_a_submitted_mail_has_nowhere_to_hide_anything(home, card_of):
    recipients = ["pat@customer.test", "hidden@elsewhere.test"]
    async with smtp_door(home) as port:
        await submit(port, home.token(), home.address, recipients, tucked_away(home.address))
    [draft] = await home.reviewer.drafts()
    shown = await card_of(draft)
    expected = [
        "Bcc hidden@elsewhere.test",
        "Cc nobody (the header says: only-named@customer.test)",
        *("Reply-To", "replies@elsewhere.test", "X-Export", "<i>in a header</i>"),
        *("X-Row (part 3)", "in a part"),
        *("In the plain part.", "In a second text part."),
        *("In the HTML part.", "Pay → https://link.test/a", "https://pixel.test/p"),
        *("text/calendar", "rows.csv", "enclosed.eml"),
        *("Before the first part.", "After the last part."),
    ]
    assert [words for words in expected if words not in shown] == []


async def test_a_forward_shows_what_it_passes_on_and_the_note_stays_with_us(home, card_of):
    ref = home.receive(mail("The door code is in the safe.", subject="Keys"))
    letter, agent = Letter(body="See below.", to=["out@x.test"], forwards=True), await home.agent()
    draft = await agent.drafts.write(letter, parent=ref, note="<i>Checked</i> \u202etwice")
    shown = await card_of(draft)
    assert "Forward of" in shown
    assert "The door code is in the safe." in shown.partition("Forwarded message")[2]
    assert NOTE_LABEL in shown and "<i>Checked</i>" in shown and "⟦U+202E⟧" in shown
    assert b"Checked" not in (await home.reviewer.case(draft.id)).raw
