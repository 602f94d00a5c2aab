import pytest

from mailhold.approvals.card import load_card
from mailhold.inbound.admission import refusal
from mailhold.message.parse import parse_message
from tests.support.mails import mail

PASS = {"Authentication-Results": "mx.example.test; dmarc=pass header.from=customer.test"}
FORGED = {"Authentication-Results": "mx.other.test; dmarc=pass header.from=customer.test"}
LISTED = {"allowed_senders": ["@customer.test"], "authserv_id": "mx.example.test"}
GROUP = {"to": "team@example.test", "headers": {"List-Id": "<team.example.test>"}}
AWAY = {"Auto-Submitted": "auto-replied"}


def bounce_of(message_id):
    report = (
        "--b\nContent-Type: text/plain\n\nNo such user.\n"
        "--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; mx.customer.test\n\n"
        "Final-Recipient: rfc822; pat@customer.test\nAction: failed\nStatus: 5.1.1\n\n"
        f"--b\nContent-Type: text/rfc822-headers\n\nMessage-ID: {message_id}\n\n--b--\n"
    )
    kind = 'multipart/report; report-type=delivery-status; boundary="b"'
    headers = {"Return-Path": "<>", "Content-Type": kind}
    return mail(
        report, sender="MAILER-DAEMON@customer.test", subject="Undelivered", headers=headers
    )


@pytest.mark.parametrize(
    ("settings", "raw", "reason"),
    [
        ({}, mail(), None),
        ({}, mail(sender="anna@bouncehouse.test"), None),
        ({"allowed_senders": []}, mail(), "allowed_senders is not set"),
        (LISTED, mail(headers=PASS), None),
        (LISTED, mail(), "did not authenticate"),
        (LISTED, mail(headers=FORGED), "did not authenticate"),
        (LISTED, mail(sender="pat@notcustomer.test", headers=PASS), "not in allowed_senders"),
        (LISTED, mail(sender='"pat@customer.test" <x@other.test>'), "not in allowed_senders"),
        ({"allowed_senders": ["PAT@customer.test"], "trust_from_header": True}, mail(), None),
        ({}, mail(sender="a@customer.test, b@customer.test"), "one sender"),
        ({}, mail(headers=AWAY), "automatic"),
        ({}, mail(**GROUP), "mailing list"),
        ({}, bounce_of("<x@example.test>"), "bounce"),
        ({}, mail(sender="Support@example.test"), "own address"),
        ({"aliases": ["help@example.test"]}, mail(sender="help@example.test"), "own address"),
        ({"admit": [{"to": "team@example.test"}]}, mail(**GROUP), None),
        ({"admit": [{"list_id": "team.example.test"}]}, mail(**GROUP), None),
        ({"admit": [{"to": "other@example.test"}]}, mail(**GROUP), "mailing list"),
        ({"admit": [{"to": "support@example.test"}]}, mail(headers=AWAY), "automatic"),
        ({"admit": [{"from": "@customer.test"}]}, bounce_of("<x@example.test>"), "bounce"),
        ({"admit": [{"to": "team@example.test"}], **LISTED}, mail(**GROUP), "authenticate"),
        (
            {"admit": [{"from": "support@example.test"}]},
            mail(sender="support@example.test", headers={"Reply-To": "pat@customer.test", **AWAY}),
            None,
        ),
    ],
    ids=lambda value: "mail" if isinstance(value, bytes) else None,
)
def test_who_is_handed_to_the_agent(home, settings, raw, reason):
    home.configure(account=settings)
    verdict = refusal(home.settings.accounts[0], parse_message(raw))
    assert verdict is None if reason is None else reason in verdict


def test_a_sender_that_takes_no_replies_gets_none(home):
    assert refusal(home.settings.accounts[0], parse_message(mail(sender="no-reply@shop.test")))


async def test_our_own_mail_coming_back_is_never_answered_whatever_the_rules(home, smtp):
    home.configure(account={"admit": [{"from": home.address}]})
    async with home.courier():
        await home.reaches(await home.approve(await home.hold(to=home.address)), "sent")
    home.receive(smtp.received[0].raw)
    [item] = await home.reviewer.unanswered()
    assert item.reason == "It is a mail that we sent."


async def test_a_bounce_is_tied_to_its_draft_and_the_card_says_so(home):
    async with home.courier():
        draft = await home.reaches(await home.approve(await home.hold()), "sent")
    ref = home.receive(bounce_of(draft.message_id))
    card = await load_card(home.reviewer, draft.id)
    assert card.draft.bounce_ref == ref and "bounced" in card.status
    assert card.draft.revision > draft.revision
