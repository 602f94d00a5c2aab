"""Every channel shows the whole mail, and as nothing but text."""

from mailhold.spans import block, line
from mailhold.store import notices
from tests.support.mails import mail

BAIT = (
    "*BAIT* <b>BAIT</b> `BAIT` ``` BAIT ```` https://BAIT.example/x [BAIT](https://BAIT.example) "
    "@BAIT_user @everyone BAIT <!channel> <@U0BAIT> <@1001> BAIT @room /BAIT ||BAIT|| 1 < 2 & 3\\"
)


def squeezed(text):
    """Without the spacing, and the marks that keep a link or a code fence from working."""
    return "".join(c for c in text if not c.isspace() and c not in "\u200b\u2060[]")


async def test_a_card_shows_warnings_first_then_the_question_each_recipient_and_the_text(
    home, chat
):
    ref = home.receive(mail("Where is order 7?", headers={"Reply-To": "help@customer.test"}))
    draft = await home.hold(
        "It ships today.", "help@customer.test", reply_to=ref, cc=["c@x.test"], bcc=["b@x.test"]
    )
    async with chat.running():
        card = await chat.card(draft, "Held. Nothing has been sent.")

    shown = ["asks for replies to go to", "Where is order 7?", "Cc c@x.test", "Bcc b@x.test"]
    shown += ["Subject Re: Question", "It ships today."]
    text = squeezed("".join(message.text for message in await chat.messages()))
    places = [text.index(squeezed(words)) for words in shown]
    assert places == sorted(places)
    assert all(map(card.offers, ("Approve", "Edit", "Ask for changes", "Reject")))


async def test_mail_text_is_shown_literally_and_is_never_live(home, chat, tmp_path):
    ref = home.receive(mail(BAIT, sender='"@BAIT_user /BAIT" <a_b@BAIT.test>', subject=BAIT))
    forged = f"```\n{BAIT}\n\n# BAIT\n> BAIT\n✅ Sent. BAIT\nleft\u202eright"
    draft = await home.hold(forged, "a_b@BAIT.test", reply_to=ref, html=f"<p>{BAIT}</p>")
    async with chat.running():
        card = await chat.card(draft)
        text = squeezed("".join(message.text for message in await chat.messages()))
        assert squeezed(forged.replace("\u202e", "⟦U+202E⟧")) in text
        assert squeezed(f"Subject Re: {BAIT}") in text
        await chat.reject(card, BAIT)
        await chat.card(draft, "Rejected")
        await home.hold(subject=BAIT)
        await chat.caught_up()

    assert [m.live_text for m in await chat.messages() if "bait" in m.live_text.lower()] == []


async def test_a_long_text_that_grows_when_escaped_comes_whole_with_buttons_last(home, chat):
    lines = ["😀" * 2001, "&<>" * 1200, "`" * 1500, '"\\' * 900, "字" * 2500]
    lines += [f"Line {number} 𝒳" for number in range(150)]
    draft = await home.hold("\n".join(lines))
    async with chat.running():
        card = await chat.card(draft, offering="Approve")
        await home.reviewer.reject(draft.id, "terminal:owner", "&`😀" * 600)
        await chat.card(draft, "Rejected")

    *parts, last = await chat.messages()
    assert last.id == card.id and len(parts) >= 2 and not any(part.buttons for part in parts)
    text = "".join(message.text.partition("\n")[2] for message in (*parts, last))
    assert squeezed("".join(lines)) in squeezed(text)


async def test_an_attachment_can_be_opened_before_the_buttons_appear(home, chat, tmp_path):
    (path := tmp_path / "file").write_bytes(content := bytes(range(256)) * 20)
    sent = await home.adapter().send_document("pat@customer.test", path, "Attached", "quote.pdf")
    draft = await home.reviewer.draft(sent.draft_id)
    async with chat.running():
        card = await chat.card(draft, "application/pdf, 5 kB", offering="Approve")
    upload, last = await chat.messages()
    assert (upload.file, last.id) == (("quote.pdf", content), card.id)


async def test_a_mail_too_long_to_show_links_to_the_page_and_offers_no_approve(home, chat):
    home.configure(approvals={"web": {"url": "https://review.example.test"}})
    draft = await home.hold("word " * 100_000)
    async with chat.running():
        card = await chat.card(draft, f"/drafts/{draft.id}")
    # Slack's text has word joiners in it, since its link is a button.
    assert f"https://review.example.test/drafts/{draft.id}" in card.text.replace("\u2060", "")
    assert card.offers("Reject") and not card.offers("Approve")


async def test_a_notice_is_posted_once_however_long(home, chat):

    text = line("News: ", block("\n".join(f"Item {number}" for number in range(1500))))
    for _ in range(2):
        home.store.write_now(notices.add, "news", text)
        async with chat.running():
            await chat.caught_up()
    said = "\n".join(message.text for message in await chat.showing("Item "))
    assert said.count("Item ") == 1500


async def test_the_test_card_says_who_can_decide(home, chat):
    await home.reviewer.post_test_card()
    async with chat.running():
        await chat.press(await chat.message("Test card"), "Test", chat.bo)
        assert chat.bo in (await chat.message("It works")).text
