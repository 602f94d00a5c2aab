import hashlib

import pytest

from mailhold.message.identity import identity_of

ID = b"Message-ID: <1@x.test>\n"
DATE = b"Date: Tue, 4 Mar 2025 10:00:00 +0000\n"
REST = b"From: a@x.test\nTo: b@x.test\nSubject: Plan for March\n\nHello\n"
MAIL = ID + DATE + REST


def test_the_stored_form_never_changes():
    hashed = (
        b"date:Tue, 4 Mar 2025 10:00:00 +0000\nfrom:a@x.test\nmessage-id:<1@x.test>\n"
        b"subject:Plan for March\nto:b@x.test\n\n\nHello"
    )
    assert identity_of(MAIL) == hashlib.sha256(hashed).hexdigest()


@pytest.mark.parametrize(
    "copy",
    [
        MAIL.replace(b"\n", b"\r\n"),
        MAIL + b"\n",
        b"Received: from a\n by b\nX-Spam-Score: 1\nX-Any-Filter: ok\n" + MAIL,
        b"From a@x.test Tue Mar  4 10:00:00 2025\nX-Gmail-Labels: Inbox\n" + MAIL,
        b"Bcc: c@x.test\n" + MAIL,
        MAIL.replace(b"for March", b"for\n\tMarch").replace(b"Message-ID", b"Message-Id"),
        DATE + ID + REST,
    ],
)
def test_copies_of_one_message_are_one(copy):
    assert identity_of(copy) == identity_of(MAIL)


def test_different_messages_are_never_merged():
    mails = [
        MAIL,
        *(MAIL.replace(old, b"z") for old in (b"1@", b"10:", b"a@", b"b@", b"Plan", b"Hello")),
        MAIL.replace(b"Hello", b"Hello "),
        MAIL.replace(b"To:", b"Cc:"),
        MAIL + b"Received: in the body\n",
        b"From: boss@x.test\n" + MAIL,
        b"Resent-To: c@x.test\n" + MAIL,
        b"Reply-To: c@x.test\n" + MAIL,
        ID + b"Received: x\nno blank line, one",
        ID + b"Received: x\nno blank line, two",
        b"X-Ticket: 1\n" + DATE + REST,
        b"X-Ticket: 2\n" + DATE + REST,
        b"Received: on Monday\n" + REST,
        b"Received: on Tuesday\n" + REST,
        b"From here on\nit is text",
        b"From there on\nit is text",
        b"",
    ]
    assert len({identity_of(mail) for mail in mails}) == len(mails)


def test_mail_without_an_id_is_still_one_across_routes_and_stores():
    assert identity_of(b"Received: x\nStatus: RO\n" + DATE + REST) == identity_of(DATE + REST)
