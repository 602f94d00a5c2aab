import pytest

from mailhold.message.kinds import is_no_reply
from mailhold.message.parse import parse_message
from tests.support.outside_mail import outside_mail

PAT = "From: pat@x.test\n"
RETURNED = "Received: from a\nMessage-ID: <ours@x.test>\n"


def report(kind, status):
    return (
        f"Return-Path: <>\nContent-Type: multipart/report; report-type={kind}; boundary=b\n\n"
        f"--b\n\nAbout your mail\n--b\nContent-Type: message/{kind}\n\n{status}\n"
        f"--b\nContent-Type: text/rfc822-headers\n\n{RETURNED}--b--\n"
    )


@pytest.mark.parametrize(
    "raw",
    [
        "From: anna@bouncehouse.example\n\nHi",
        "From: Mailer Daemon <daemon.smith@x.test>\n\nHi",
        "From: postmaster@x.test\nSubject: Lunch?\n\nAt noon?",
        f"From: admin@x.test\nSubject: Undelivered mail\n\nWhy this?\n{RETURNED}",
        "From: noreply@shop.test\nReply-To: pat@x.test\nSubject: Contact form\n\nNot delivered!",
        PAT + "Subject: Delivery failed\n\nMy parcel could not be delivered.",
        PAT + "Subject: Out of office next week\n\nCan you cover?",
        PAT + "Subject: Out of office: who covers?\n\nAny takers?",
        PAT + "Subject: Re: Automatic reply: Plan\nIn-Reply-To: <1@x>\n\nEnjoy!",
        PAT + "Subject: Trouble with automatic reply: help\n\nIt is stuck.",
        PAT + "Subject: Undeliverable: Plan\n\nIt says that it could not be delivered. Why?",
        PAT + "Subject: Auto: for sale\n\nI am away until Monday.",
        PAT + "X-Autoreply: no\n\nThis is an automatic reply I keep getting. Stop it.",
        PAT + "Subject: Fwd: Plan\n\nThis is an automatic reply. Should I wait?",
        PAT + "Subject: Abuse\n\nThis is an abuse report about your customer.",
        f"From: Postmaster <postmaster@x.test>\nSubject: Yours?\n\nWe got this:\n{RETURNED}",
        PAT + "Auto-Submitted: No (a person)\nX-Auto-Response-Suppress: All\n\nHi",
        PAT + "Subject: Fwd: bounce\nContent-Type: multipart/mixed; boundary=o\n\n--o\n\nWhy?\n"
        f"--o\nContent-Type: message/rfc822\n\n{report('delivery-status', 'Action: failed')}--o--",
    ],
)
def test_a_persons_mail_is_never_taken_for_a_machines(raw):
    assert parse_message(raw.encode()).kind == "human"


@pytest.mark.parametrize(
    ("raw", "kind"),
    [
        (report("delivery-status", "Action: failed"), "bounce"),
        (report("delivery-status", "Action: delivered\n\nAction: delayed"), "bounce"),
        (report("delivery-status", "Action: delivered"), "report"),
        (report("disposition-notification", "Disposition: displayed"), "report"),
        (report("feedback-report", "Feedback-Type: abuse"), "report"),
        ("From: MAILER-DAEMON <>\nList-Id: <l.x.test>\n\nSorry", "bounce"),
        ("From: postmaster@x.test\nSubject: Undeliverable: Plan\n\n", "bounce"),
        ("From: Mail Delivery System <mx1@x.test>\n\nRecipient not found", "bounce"),
        (f"From: MicrosoftExchange{'3a' * 16}@x.test\nSubject: Olevererbart: Plan\n\n", "bounce"),
        ("From: sysadmin@x.test\nSubject: Undeliverable: Plan\n\n550 5.1.1 Gone", "bounce"),
        (PAT + f"Subject: Returned mail: Plan\n\nUser unknown\n{RETURNED}", "bounce"),
        (PAT + "Return-Path: <MAILER-DAEMON>\n\nIhre Mail wurde nicht zugestellt.", "bounce"),
        (f"From: postmaster@x.test\nReturn-Path: <>\n\nMethwyd ei anfon.\n{RETURNED}", "bounce"),
        (PAT + f"Auto-Submitted: auto-generated\n\nAction: failed\n{RETURNED}", "bounce"),
        (PAT + f"Return-Path: <>\nAuto-Submitted: auto-replied\n\nAway\n{RETURNED}", "auto-reply"),
        (PAT + "Content-Class: urn:content-classes:mdn\nSubject: Read: Plan\n\n", "report"),
        (
            PAT + "Subject: FW: Plan\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n"
            "This is an email abuse report.\n--b\nContent-Type: message/feedback-report\n\n--b--",
            "report",
        ),
        (PAT + "X-Apple-Action: VACATION\n\n", "auto-reply"),
        (PAT + "X-QQ-AUTO-REPLY: true\n\n", "auto-reply"),
        (PAT + "Subject: Αυτόματη απάντηση: Plan\n\n", "auto-reply"),
        (PAT + "Subject: 【自動返信】Plan\n\n", "auto-reply"),
        (PAT + "Subject: Re: Plan\n\n** This is an automated response. **", "auto-reply"),
        (PAT + "Precedence: bulk\nSubject: Re: Plan\n\nI am on annual leave.", "auto-reply"),
        (PAT + "Return-Path: <>\n\nIch bin bis Montag nicht im Büro.", "auto-reply"),
        (PAT + "Precedence: bulk\nList-Id: <l.x.test>\n\nI am on leave soon.", "list"),
        (PAT + "X-Mailman-Version: 2.1\n\n", "list"),
        (PAT + "Auto-Submitted: auto-replied\n\n", "auto-reply"),
        (PAT + "Subject: Automatische Antwort: Plan\n\n", "auto-reply"),
        (PAT + "Subject: Out of Office: Plan\nIn-Reply-To: <1@x>\n\n", "auto-reply"),
        (PAT + "X-Autoreply: yes\nPrecedence: bulk\n\n", "auto-reply"),
        (PAT + "Auto-Submitted: auto-generated\nSubject: Parcel not delivered\n\n", "report"),
        (PAT + "Return-Path: <>\n\nNotice", "report"),
        (PAT + "X-Cron-Env: <SHELL=/bin/sh>\n\n", "report"),
        (PAT + "List-Unsubscribe: <https://x.test>\n\n", "list"),
        (PAT + "Precedence: bulk\n\n", "list"),
    ],
)
def test_machines_mail_is_told_by_kind(raw, kind):
    assert parse_message(raw.encode()).kind == kind


@pytest.mark.parametrize(
    "raw",
    [
        "In-Reply-To: <other@x.test>\n" + report("delivery-status", "Action: failed"),
        f"From: mailer-daemon@x.test\nMessage-ID: <its@x.test>\n\nA copy:\n{RETURNED}",
        "From: mailer-daemon@x.test\nIn-Reply-To: <ours@x.test>\n\nSorry",
    ],
)
def test_a_bounce_names_the_mail_that_came_back(raw):
    assert parse_message(raw.encode()).bounced_message_id == "<ours@x.test>"


def test_only_a_bounce_names_one():
    assert (
        parse_message(report("delivery-status", "Action: relayed").encode()).bounced_message_id
        is None
    )


def test_no_reply_addresses_are_told_by_whole_words():
    for local in ("noreply", "No_Reply", "do-not-reply", "shop.noreply+1", "MAILER-DAEMON"):
        assert is_no_reply(f"{local}@x.test")
    for address in ("bruno.reply@x.test", "noreplyson@x.test", "pat@noreply.test"):
        assert not is_no_reply(address)


def test_outside_mail():
    kinds = [(row["kind"], parse_message(raw).kind) for raw, row in outside_mail("automated")]
    assert {found for label, found in kinds if label == "human"} == {"human"}
    assert sum(label == found for label, found in kinds) >= 167 / 172 * len(kinds)
