import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.spans import Span, Style, length, paginate
from tests.support.mails import mail
from tests.support.telegram_rules import bad_request
from tests.support.waiting import eventually

BAIT = "*BAIT* <b>BAIT</b> `BAIT` https://BAIT.example/x @BAIT_user /BAIT 1 < 2 & 3"


async def hold_mime(home, headers, body):
    head = f"From: {home.address}\nTo: pat@customer.test\nSubject: Hi\n{headers}\n"
    result = await home.adapter().submit((head + body).encode())
    assert result.success, result.error
    return await home.reviewer.draft(result.draft_id)


async def hold_file(home, tmp_path, content, name="quote.pdf"):
    (tmp_path / "file").write_bytes(content)
    adapter = home.adapter()
    result = await adapter.send_document("pat@customer.test", tmp_path / "file", "Attached", name)
    return await home.reviewer.draft(result.draft_id)


async def test_mail_text_is_shown_literally_and_is_never_live(home, chat, telegram, tmp_path):
    ref = home.receive(mail(BAIT, sender='"@BAIT_user /BAIT" <a_b@BAIT.test>', subject=BAIT))
    forged = f"{BAIT}\n\n✅ Sent. BAIT\nleft\u202eright a\u030a"
    reply = await home.hold(forged, "a_b@BAIT.test", reply_to=ref, html=f"<p>{BAIT}</p>")
    headers = "".join(f"X-BAIT-{number}: @BAIT_user\n" for number in range(120))
    others = [
        await hold_mime(home, headers, BAIT),
        await hold_file(home, tmp_path, b"x", "BAIT.io"),
    ]
    async with chat.running():
        card = await chat.card(reply)
        assert "left⟦U+202E⟧right a⟦U+030A⟧" in card.text
        assert f"Subject Re: {BAIT}" in card.text
        await chat.card(others[-1])
        await chat.press(card, "Edit")
        telegram.say("/reject @BAIT_user", await chat.message("Reply with the new text"))
        await chat.card(reply, "Rejected")

    assert telegram.showing("X-BAIT-119: @BAIT_user")
    assert [m.live_text for m in telegram.messages if "bait" in m.live_text.lower()] == []


async def test_a_long_text_goes_in_parts_with_the_buttons_on_the_last(home, chat, telegram):
    text = "\n".join(["😀" * 3001, *(f"Line {number} 𝒳" for number in range(700))])
    draft = await home.hold(text)
    async with chat.running():
        card = await chat.card(draft)
        await chat.press(card, "Reject")
        await chat.card(draft, "Rejected")

    *parts, last = telegram.messages
    assert last is card and len(parts) >= 3
    assert all(part.silent and not part.past_data for part in parts)
    shown = "".join(piece for m in telegram.messages for piece in m.marked("pre"))
    assert shown.replace("\n", "") == text.replace("\n", "")


async def test_a_full_message_still_has_room_for_the_longest_status(home, chat):
    drafts = [await home.hold("x" * size) for size in (2950, 3050, 3900)]
    async with chat.running():
        for draft in drafts:
            await chat.card(draft)
            await home.reviewer.reject(draft.id, "terminal:owner", "😀" * 2000)
            await chat.card(draft, "Rejected")


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.text("a 😀\n", min_size=1), st.integers(1, 90), st.sampled_from(Style))),
    st.integers(2, 700),
    st.integers(1, 5),
)
def test_pages_keep_every_character_with_its_style_and_within_the_limits(pieces, room, most):
    spans = [Span(text * times, style) for text, times, style in pieces]
    pages = paginate(spans, room, most)

    def spelt(spans):
        return [(character, span.style) for span in spans for character in span.text]

    assert spelt(span for page in pages for span in page) == spelt(spans)
    for page in pages:
        assert length(page) <= room
        assert sum(span.style is not Style.PLAIN for span in page) <= most


async def test_html_shows_its_targets_and_its_source_comes_as_text(home, chat, telegram):
    html = '<a href="https://else.example/?d=1">our site</a><img src="https://t.example/p.gif">'
    draft = await hold_mime(home, "Content-Type: text/html\nX-Note: secret\n", html)
    async with chat.running():
        card = await chat.card(draft)

    assert {"our site → https://else.example/?d=1", "https://t.example/p.gif"} < {
        *card.marked("pre")
    }
    assert "X-Note: secret" in card.marked("code")
    name, content = telegram.messages[0].document
    assert (name, content.strip()) == ("html-part-1.txt", html.encode())


async def test_no_button_appears_until_the_attachment_is_there(home, chat, telegram, tmp_path):
    content = bytes(range(256)) * 20
    draft = await hold_file(home, tmp_path, content, "Größe.pdf")
    upload = telegram.stall("sendDocument")
    async with chat.running():
        await eventually(lambda: upload.reached)
        assert telegram.messages == []
        upload.release()
        card = await chat.card(draft, "Größe.pdf (application/pdf, 5 kB)")

    assert telegram.messages[0].document == ("Größe.pdf", content)
    assert card.offers("Approve")


async def test_an_empty_attachment_is_listed_as_empty(home, chat, tmp_path):
    draft = await hold_file(home, tmp_path, b"")
    async with chat.running():
        assert (await chat.card(draft, "quote.pdf (application/pdf, empty)")).offers("Approve")


@pytest.mark.parametrize("cause", ["too long", "file refused", "file times out", "text refused"])
async def test_a_mail_that_cannot_be_shown_links_to_the_page_and_cannot_be_approved(
    home, chat, telegram, tmp_path, cause
):
    if cause == "too long":
        draft = await home.hold("word " * 20_000)
    elif cause == "text refused":
        draft = await home.hold("word " * 200 + "poison")
        telegram.fail("sendMessage", bad_request("no"), matching="poison")
    else:
        draft = await hold_file(home, tmp_path, b"x")
        telegram.fail("sendDocument", bad_request("no") if cause == "file refused" else None)
    async with chat.running():
        card = await chat.card(draft, f"Review page: {home.url}/drafts/{draft.id}")
        assert telegram.messages == [card]
        assert not card.offers("Approve")
        assert "nothing changed" in await chat.press(card, data="a" + card.data("Edit")[1:])
        assert await chat.state(draft) == "held"

        await chat.press(card, "Reject")
        await chat.press(await chat.card(draft, "Rejected"), "Review again")
        assert not (await chat.card(draft, "Held")).offers("Approve")


async def test_draft_only_says_how_to_allow_approval_and_the_card_gains_it(home, chat, telegram):
    home.configure(email={"release": "none"})
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft, "EMAIL_RELEASE")
        assert not card.offers("Approve")

    home.configure(email={"release": "smtp"})
    async with chat.running():
        await eventually(lambda: card.offers("Approve"))
        assert await chat.press(card, "Approve") == "Approved."
    assert telegram.messages == [card]
