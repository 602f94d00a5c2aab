"""What the pages show and what their plain forms do."""

from email.message import EmailMessage

import pytest
from selectolax.lexbor import LexborHTMLParser

from mailhold.approvals.card import load_card
from mailhold.approvals.web import diff, feed
from mailhold.reviewer import Edit
from tests.support.browser import client_of, decide, read, texts
from tests.support.mails import mail
from tests.support.rig import OWNER
from tests.telegram.test_following import bounce_of

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def shown(page):
    return [card.attributes["data-draft"] for card in page.css(".card")]


def decisions(page):
    return [field.attributes["value"] for field in page.css("[name=decision]")]


async def hold_rich(home, *files, parent=None, html=True):
    message = EmailMessage()
    message["From"], message["To"], message["Bcc"] = home.address, "a@x.test", "blind@x.test"
    message["Subject"], message["X-Note"] = '"><i>subject</i>', "<i>header</i>"
    message.set_content("<i>text</i> \u202egpj.exe")
    page = '<a href="https://x.test/?d=1">Pay</a><img src="https://x.test/seen.gif">'
    if html:
        message.add_alternative(page, subtype="html")
    for name, media_type, content in files:
        message.add_attachment(content, *media_type.split("/"), filename=name)
    result = await home.adapter().submit(message.as_bytes(), parent)
    return await home.reviewer.draft(result.draft_id)


async def edit(client, draft, files=None, **fields):
    form = {"csrf": client.csrf, "round": draft.round, **fields}
    return await client.post(f"/drafts/{draft.id}/edit", data=form, files=files)


async def successor(home, draft):
    return await load_card(home.reviewer, (await home.reviewer.draft(draft.id)).superseded_by)


async def test_a_card_shows_everything_and_mail_stays_text_on_every_page(home):
    hostile = {"sender": '"<i>name</i>" <b@x.test>', "subject": "<i>subject</i>"}
    parent = home.receive(mail("<i>asked</i>", headers={"Reply-To": "a@x.test"}, **hostile))
    home.receive(mail("<i>other</i>", **hostile))
    draft = await hold_rich(home, ("<i>.txt", "text/plain", b"x"), parent=parent)
    own = f"/drafts/{draft.id}"
    async with client_of(home) as client:
        pages = [
            await read(client, p) for p in ("/", f"{own}/edit", "/no-draft", f"/mail/{parent}")
        ]
        await decide(client, draft, "reject", reason="<i>reason</i>")
        pages += [await read(client, path) for path in (own, "/history")]
    text = pages[0].css_first(".card").text()
    in_order = [
        "asks for replies",
        "<i>asked",
        home.address,
        "blind@x.test",
        "<i>header",
        "<i>text",
    ]
    in_order += ["Pay → https://x.test/?d=1", "https://x.test/seen.gif", "<img src=", "Raw mail"]
    for piece in in_order:
        assert piece in text
        text = text.partition(piece)[2]
    assert pages[0].css_first(".letter mark").text() == "⟦U+202E⟧"
    for page in pages:
        assert "<i>" in page.body.text()
        # An address may be part of a link within the site, as the name of its dossier.
        assert not page.css("i, main img, [href*='x.test']:not([href^='/dossier?name='])")


async def test_attachments_open_but_never_as_active_content(home):
    files = [
        ("page.html", "text/html", b"<script>1</script>"),
        ("art.svg", "image/svg+xml", b"<svg onload='1'/>"),
        ("fake.png", "image/png", b"<html>\xff"),
        ('ü";.pdf', "application/pdf", b"%PDF-1.4"),
        ("real.bin", "application/octet-stream", PNG),
    ]
    draft = await hold_rich(home, *files)
    async with client_of(home) as client:
        answers = [await client.get(f"/drafts/{draft.id}/files/{n}") for n in range(5)]
        for absent in (5, -1):
            assert (await client.get(f"/drafts/{draft.id}/files/{absent}")).status_code == 404
        raw = await client.get(f"/drafts/{draft.id}/raw?save=1")
    assert raw.content == (await home.reviewer.case(draft.id)).raw
    assert [answer.content for answer in answers] == [content for *_, content in files]
    assert [answer.headers["content-type"].partition(";")[0] for answer in answers] == [
        *["text/plain"] * 2,
        *["application/octet-stream"] * 2,
        "image/png",
    ]
    for answer in answers:
        assert answer.headers["content-security-policy"].startswith("sandbox;")
        assert answer.headers["x-content-type-options"] == "nosniff"


async def test_an_approval_names_what_was_seen_and_counts_once(home, smtp):
    draft = await home.hold()
    async with client_of(home) as client:
        for wrong in ({"digest": "0" * 64}, {"round": ""}):
            assert (await decide(client, draft, "approve", **wrong)).status_code == 409
        await decide(client, draft, "approve")
        await decide(client, draft, "undo")
        assert "come back for review" in (await decide(client, draft, "approve")).text
        await decide(client, draft, "approve", round=2)
        async with home.courier():
            sent = await home.reaches(draft, "sent")
            assert "was already sent" in (await decide(client, sent, "approve")).text
        trail = (await read(client, "/history")).css(".trail b")
    assert (sent.decided_by, len(smtp.received)) == ("web:owner", 1)
    assert [step.text() for step in trail][:4] == ["Drafted", "Approved", "Undone", "Approved"]


async def test_draft_only_mode_says_why_there_is_no_approve(home):
    home.configure(email={"release": "none"})
    draft = await home.hold()
    async with client_of(home) as client:
        page = await read(client, "/")
        assert (await decide(client, draft, "approve")).status_code == 409
    assert decisions(page) == ["reject", "ask-for-changes"]
    assert "EMAIL_RELEASE" in page.css_first(".outcome").text()


async def test_mail_that_cannot_be_shown_whole_cannot_be_approved(home):
    undecodable = {"Content-Transfer-Encoding": "x-secret"}
    await home.adapter().submit(mail(sender=home.address, to="a@x.test", headers=undecodable))
    (draft,) = await home.reviewer.drafts()
    async with client_of(home) as client:
        assert "cannot be shown" in (await decide(client, draft, "approve")).text
    assert await home.reviewer.draft(draft.id) == draft


async def test_a_draft_too_long_for_the_feed_is_approved_only_where_it_is_whole(home):
    draft = await home.hold("word " * 20_000 + "the end")
    async with client_of(home) as client:
        in_feed, alone = await read(client, "/"), await read(client, f"/drafts/{draft.id}")
    assert "approve" not in decisions(in_feed)
    assert "approve" in decisions(alone)
    assert "the end" in alone.css_first(".letter").text()


async def test_doubtful_and_failed_drafts_lead_the_feed(home, smtp):
    held, doubtful = await home.hold("older"), await home.hold("newer")
    smtp.drop("dot")
    async with client_of(home) as client, home.courier():
        await decide(client, doubtful, "approve")
        await home.reaches(doubtful, "unknown")
        for offered, decision in (("was-sent", "was-not-sent"), ("reject", "retry")):
            page = await read(client, "/")
            assert (shown(page), decisions(page)[0]) == ([doubtful.id, held.id], offered)
            assert "needs your attention" in (await read(client, "/health")).body.text()
            await decide(client, doubtful, decision)
        await decide(client, await home.reaches(doubtful, "held"), "approve")
        await decide(client, await home.reaches(doubtful, "unknown"), "was-sent")
        assert shown(await read(client, "/")) == [held.id]


async def test_a_failed_draft_can_be_rejected_and_a_bounced_one_says_so(home, smtp):
    smtp.refuse("gone@customer.test")
    failing, bouncing = await home.hold(to="gone@customer.test"), await home.hold()
    async with client_of(home) as client, home.courier():
        for draft in (failing, bouncing):
            await home.approve(draft)
        failed = await home.reaches(failing, "failed")
        bounce = home.receive(bounce_of(await home.reaches(bouncing, "sent")))
        assert decisions(await read(client, "/")) == ["reject", "retry"]
        await decide(client, failed, "reject")
        assert shown(await read(client, "/")) == []
        assert texts(await read(client, "/history"), ".pill") == ["Rejected", "Bounced"]
        card = await read(client, f"/drafts/{bouncing.id}")
    assert "It bounced" in card.css_first(".outcome").text()
    assert card.css_first(".outcome a").attributes["href"].startswith(f"/mail/{bounce}")


async def test_pages_cover_every_draft_once_and_an_open_page_gets_only_news(home, monkeypatch):
    monkeypatch.setattr(feed, "PAGE_SIZE", 2)
    drafts = [await home.hold(f"Number {n}") for n in range(5)]
    await home.approve(drafts[0])
    ids = [draft.id for draft in drafts]
    async with client_of(home) as client:
        pages = [await read(client, f"/?page={number}") for number in (-1, 2, 10**30)]
        assert [shown(page) for page in pages] == [ids[1:3], ids[3:], ids[:1]]
        cards = [card.attributes for card in pages[0].css(".card")]
        have = ",".join(f"{card['data-draft']}.{card['data-version']}" for card in cards)
        assert shown(await read(client, f"/?have={have},gone.1")) == []
        await home.reviewer.reject(ids[1], OWNER)
        assert shown(await read(client, f"/?have={have}")) == [ids[3], ids[1]]


async def test_an_edit_changes_only_what_was_typed(home):
    draft = await hold_rich(home, ("a.txt", "text/plain", b"a"), ("b.txt", "text/plain", b"b"))
    as_shown = {"body": draft.body.replace("\n", "\r\n"), "subject": draft.subject, "cc": ""}
    async with client_of(home) as client:
        assert "Nothing has been changed" in (await edit(client, draft, **as_shown)).text
        await edit(client, draft, {"files": ("c.png", PNG)}, bcc="", drop_files="0", **as_shown)
    card = await successor(home, draft)
    assert [(file.name, file.content) for file in card.files] == [("b.txt", b"b"), ("c.png", PNG)]
    assert (card.draft.recipients, len(card.html)) == (("a@x.test",), 1)


async def test_a_refused_edit_keeps_what_was_typed(home):
    draft = await home.hold(reply_to=home.receive(mail("quoted words")))
    typed = {"body": "\nMine </textarea>", "drop_trailer": "on"}
    async with client_of(home) as client:
        answer = await edit(client, draft, to="no address", **typed)
        await edit(client, draft, **typed)
    page = LexborHTMLParser(answer.text)
    assert "no address" in page.css_first(".editor .error").text()
    assert page.css_first("textarea").text() == typed["body"]
    assert page.css_first("[name=to]").attributes["value"] == "no address"
    assert page.css("[name=drop_trailer][checked]")
    assert (await successor(home, draft)).draft.text == "\nMine </textarea>\n"


async def test_an_edit_made_elsewhere_shows_its_changed_words(home):
    draft = await home.hold("We ship on Monday.")
    await home.reviewer.edit(draft.id, Edit(body="We ship on Friday."), OWNER)
    async with client_of(home) as client:
        page = await read(client, "/")
    assert [node.text() for node in page.css("del, ins")] == ["Monday", "Friday"]


@pytest.mark.parametrize("old", [["--- a", "", "b"], ["x " * 2000], [""], ["@@", "+", "b"]])
def test_a_diff_loses_no_text(old):
    new = ["+++ c", "-"]
    changes = diff.by_word(diff.lines_between(old, new))
    for lines, other_sign in ((old, "+"), (new, "-")):
        kept = [change.pieces for change in changes if change.sign != other_sign]
        assert "\n".join("".join(text for text, _ in pieces) for pieces in kept) == "\n".join(lines)
