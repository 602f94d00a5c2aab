from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from mailhold.errors import Refused
from mailhold.message.model import Attachment, Identity
from mailhold.message.outline import outline
from mailhold.message.readymade import freeze_mime

NOW = datetime(2026, 3, 4, 10, 0, tzinfo=UTC)
IDENTITIES = [Identity("me@example.com"), Identity("kim@example.com")]
HEAD = "From: me@example.com\nTo: pat@example.com\n"


def freeze(text, **options):
    raw = text if isinstance(text, bytes) else text.encode()
    return freeze_mime(raw, IDENTITIES, now=NOW, **options)


def test_only_line_ends_bcc_id_and_date_change():
    frozen = freeze(
        'from: "Desk, The" <KIM@example.com>\nBCC: a@x.test,\n b@x.test\nMessage-Id: <old@x>\r'
        "X-Odd:   kept\n\tfolded\nDate: never\nTo: pat@example.com\nbcc: c@x.test\n\nBcc: é\r.\nend"
    )
    assert frozen.raw.decode() == (
        'from: "Desk, The" <KIM@example.com>\r\nX-Odd:   kept\r\n\tfolded\r\n'
        "To: pat@example.com\r\nDate: Wed, 04 Mar 2026 10:00:00 +0000\r\n"
        f"Message-ID: {frozen.message_id}\r\n\r\nBcc: é\r\n.\r\nend\r\n"
    )
    assert (frozen.sender, frozen.bcc) == ("kim@example.com", ("a@x.test", "b@x.test", "c@x.test"))
    assert frozen.text == frozen.body == "Bcc: é\n.\nend\n"


@pytest.mark.parametrize(
    "headers",
    [
        "X-No-From: 1",
        "From: boss@example.com",
        "From: \u212aim@example.com",
        "From: me@example.com, kim@example.com",
        "From: me@example.com\nFrom: boss@example.com",
        "From: me@example.com\rFrom: boss@example.com",
        "From: me@example.com\nFrom : boss@example.com",
        "From: boss@example.com <me@example.com>",
        "From: me@example.com <boss@example.com>",
        "From: <boss@example.com> <me@example.com>",
        'From: "me@example.com" <boss@example.com>',
        'From: =?utf-8?q?"?= <boss@example.com> =?utf-8?q?"?= <me@example.com>',
        "From: me@example.com\nSender: boss@example.com",
        "From: me@example.com\nResent-From: boss@example.com",
        "From: me@example.com\nresent-to: spy@example.net",
    ],
)
def test_nobody_else_can_be_the_sender(headers):
    with pytest.raises(Refused):
        freeze(f"{headers}\nTo: pat@example.com\n\nHi")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "no colon\n\nHi", "Line 3 .* not a header"),
        (" " + HEAD + "\nHi", "Line 1 .* not a header"),
        (HEAD + "X: a\n \n Bcc: b\n\nHi", "only spaces"),
        (HEAD + "Subject: a\nSubject: b\n\nHi", "more than one Subject"),
        (HEAD + "\n" + "a" * 999, "Line 4 .* longer"),
        (HEAD + "\na\0", "NUL"),
        (HEAD + "Content-Type: image/png\nContent-Transfer-Encoding: binary\n\n\r", "binary"),
        (HEAD + "Cc: a@x.test b@x.test\n\nHi", "Cc header"),
        (HEAD + "Cc: Doe, Pat <a@x.test>\n\nHi", "Cc header"),
        ("From: me@example.com\n\nHi", "no recipient"),
        (HEAD, "says nothing"),
        ("", "not a header|From"),
    ],
)
def test_malformed_mail_is_refused_with_the_cause(text, cause):
    with pytest.raises(Refused, match=cause):
        freeze(text)


def test_address_lists_as_programs_write_them():
    frozen = freeze(
        HEAD + 'Cc: Team: a@x.test, "B, <c@x.test>" <b@x.test>;, d@x.test (Dee),\n'
        " =?utf-8?q?J=C3=B6?= <e@x.test>, J. R. <f@x.test>, nobody:;\nSender: kim@example.com\n\nHi"
    )
    assert frozen.cc == ("a@x.test", "b@x.test", "d@x.test", "e@x.test", "f@x.test")


def test_given_recipients_are_the_envelope():
    frozen = freeze(
        HEAD + "Cc: c@x.test, unsent@x.test\nBcc: ignored@x.test\n\nHi",
        recipients=["blind@x.test", "c@x.test", "pat@example.com", "C@x.test"],
    )
    assert (frozen.to, frozen.cc) == (("pat@example.com",), ("c@x.test",))
    assert frozen.bcc == ("blind@x.test",) and b"ignored" not in frozen.raw


def built(number, content=b"%PDF"):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "me@example.com", "pat@example.com", "Grüße"
    mail["Message-ID"], mail["Date"] = f"<{number}@x>", NOW.replace(day=number)
    mail.set_content("Schön")
    mail.add_alternative("<p>Schön</p>", subtype="html")
    mail.add_attachment(content, "application", "pdf", filename="Prüfung " * 12 + ".pdf")
    return freeze(mail.as_bytes())


def test_mail_from_the_standard_library_is_read_in_full():
    frozen = built(1)
    assert (frozen.subject, frozen.text) == ("Grüße", "Schön\n")
    assert frozen.attachments == (Attachment("Prüfung " * 12 + ".pdf", 4, "application/pdf"),)
    assert outline(frozen.raw).complete and outline(frozen.raw).other_headers == ()


def test_a_resubmission_has_the_same_fingerprint():
    assert built(1).fingerprint == built(2).fingerprint != built(1, b"other").fingerprint


def test_html_alone_gives_the_text():
    assert freeze(HEAD + "Content-Type: text/html\n\n<p>One<p>Two").text == "One\n\nTwo"
