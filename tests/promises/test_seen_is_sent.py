"""An approval names the frozen bytes and the envelope. Only Date changes at release."""

import email
import json
import re
from email.utils import parsedate_to_datetime

import pytest

from mailhold.approvals.card import load_card
from mailhold.errors import Refused
from mailhold.reviewer import Edit
from tests.support.mails import mail
from tests.support.rig import OWNER, mail_seen_by


def without_date(raw):
    return re.sub(rb"(?m)^Date: .*\r\n", b"", raw, count=1)


async def test_the_bytes_received_are_the_frozen_ones_apart_from_date(
    home, smtp, tmp_path, skip_ahead
):
    (tmp_path / "data.bin").write_bytes(bytes(range(256)))
    result = await home.adapter().send_document(
        "pat@customer.test",
        tmp_path / "data.bin",
        caption="Grüße\n.\n..two dots\nFrom here\nDate: not a header \n",
        metadata={"subject": "Daten", "cc": ["sam@customer.test"], "bcc": ["log@example.test"]},
    )
    (tmp_path / "data.bin").write_bytes(b"changed after the draft was made")
    case = await home.reviewer.case(result.draft_id)
    skip_ahead(home, hours=5)
    async with home.courier():
        await home.reaches(await home.approve(case.draft), "sent")

    [received] = smtp.received
    assert without_date(received.raw) == without_date(case.raw)
    assert received.recipients == ["pat@customer.test", "sam@customer.test", "log@example.test"]
    assert b"log@example.test" not in received.raw and b"Auto-Submitted" not in received.raw
    sent, frozen = (email.message_from_bytes(raw) for raw in (received.raw, case.raw))
    waited = parsedate_to_datetime(sent["Date"]) - parsedate_to_datetime(frozen["Date"])
    assert waited.total_seconds() >= 5 * 3600
    assert sent.get_payload(1).get_payload(decode=True) == bytes(range(256))


@pytest.mark.parametrize("wrong", [lambda d: "0" * 64, lambda d: d[:12], lambda d: ""])
async def test_a_wrong_digest_approves_nothing(home, wrong):
    draft = await home.hold()
    with pytest.raises(Refused, match="digest"):
        await home.reviewer.approve(draft.id, wrong(draft.digest), OWNER)
    assert (await home.reviewer.draft(draft.id)).state == "held"


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Transfer-Encoding": "x-secret"},
        {"Content-Type": "multipart/mixed; boundary=absent"},
    ],
)
async def test_mail_that_no_card_can_show_whole_needs_a_confirmation(home, headers):
    raw = mail(sender=home.address, to="pat@customer.test", headers=headers)
    draft = await home.reviewer.draft((await home.adapter().submit(raw)).draft_id)
    with pytest.raises(Refused, match="--confirm"):
        await home.approve(draft)
    with pytest.raises(Refused, match="digest"):
        await home.reviewer.approve(draft.id, "0" * 64, OWNER, sight_unseen=True)
    assert await home.reviewer.draft(draft.id) == draft

    await home.reviewer.approve(draft.id, draft.digest, OWNER, confirmed=True, sight_unseen=True)
    with pytest.raises(Refused, match="already approved"):
        await home.approve(draft)


async def test_an_edit_is_a_new_draft_and_the_old_one_cannot_be_approved(home, smtp):
    parent = home.receive(mail("Is it in stock?", message_id="<q@customer.test>"))
    old = await home.hold("No.", reply_to=parent)
    new = await home.reviewer.edit(old.id, Edit(body="Yes, from Monday."), OWNER)
    assert (new.state, new.supersedes, new.parent_ref) == ("held", old.id, parent)
    with pytest.raises(Refused, match=new.id):
        await home.approve(old)
    with pytest.raises(Refused, match="digest"):
        await home.reviewer.approve(new.id, old.digest, OWNER)
    changes = (await load_card(home.reviewer, new.id)).changes
    assert {("-", "No."), ("+", "Yes, from Monday.")} <= set(changes)

    async with home.courier():
        await home.reaches(await home.approve(new), "sent")
    [received] = smtp.received
    assert b"Yes, from Monday." in received.raw and b"> Is it in stock?" in received.raw
    assert b"In-Reply-To: <q@customer.test>" in received.raw


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE draft_bytes SET raw = substr(raw, 1, length(raw) - 4)",
        "UPDATE drafts SET content = ?",
        "UPDATE drafts SET sender = 'boss@example.test'",
    ],
)
@pytest.mark.both_stores
async def test_mail_changed_in_the_store_after_approval_is_not_sent(home, smtp, statement):
    draft = await home.approve(await home.hold())
    [(content,)] = home.tamper("SELECT content FROM drafts")
    with_bcc = json.dumps(json.loads(content) | {"bcc": ["x@elsewhere.test"]})
    home.tamper(statement, *[with_bcc] * statement.count("?"))
    async with home.courier():
        assert "not the one that was approved" in (await home.reaches(draft, "failed")).error
    assert smtp.connections == 0


async def test_an_expired_draft_cannot_be_approved_even_before_it_is_marked(home, smtp, skip_ahead):
    draft = await home.hold()
    skip_ahead(home, hours=72)
    with pytest.raises(Refused, match="expired"):
        await home.approve(draft)
    assert (await home.reviewer.draft(draft.id)).state == "expired"
    again = await home.reviewer.retry(draft.id, OWNER)
    async with home.courier():
        await home.courier_passes()
    assert (again.state, again.round, mail_seen_by(smtp)) == ("held", 2, [])


async def test_the_card_shows_every_recipient_and_what_is_invisible(home):
    draft = await home.hold("Pay \u202egnp.exe", cc=["sam@customer.test"], bcc=["x@elsewhere.test"])
    card = await load_card(home.reviewer, draft.id)
    assert dict(card.fields) == {
        "From": "support@example.test",
        "To": "pat@customer.test",
        "Cc": "sam@customer.test",
        "Bcc": "x@elsewhere.test",
        "Subject": "Hello",
    }
    assert card.texts == ("Pay ⟦U+202E⟧gnp.exe\n",)


async def test_the_card_shows_where_ready_made_mail_really_goes(home):
    raw = mail(
        sender="support@example.test",
        to="pat@customer.test",
        headers={"X-Note": "psst", "References": "<the-code-is-8841@x.test>"},
    )
    result = await home.adapter().submit(raw, recipients=["x@elsewhere.test"])
    fields = dict((await load_card(home.reviewer, result.draft_id)).fields)
    assert fields["To"] == "nobody (the header says: pat@customer.test)"
    assert (fields["Bcc"], fields["X-Note"]) == ("x@elsewhere.test", "psst")
    assert fields["Refers to"] == "<the-code-is-8841@x.test>"
