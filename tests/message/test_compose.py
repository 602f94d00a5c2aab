import email
import email.policy
from datetime import UTC, datetime
from email.header import decode_header

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.errors import Refused
from mailhold.message.compose import Letter, compose
from mailhold.message.model import Attachment, File, Identity
from mailhold.message.outline import outline
from mailhold.message.wire import needs_smtputf8

NOW = datetime(2026, 3, 4, 10, 0, tzinfo=UTC)
ME = Identity("me@example.com")
BREAKS = ["\r\n", "\r", "\n", "\v", "\f", "\x1c", "\x1d", "\x1e", "\x85", "\u2028", "\u2029", "\0"]
LOOKS_ENCODED = "=?utf-8?q?x=0D=0ABcc:_spy@example.net?="


def write(identity=ME, **fields):
    return compose(Letter(**{"to": "pat@example.com", "body": "Hi", **fields}), [identity], now=NOW)


def parsed(frozen):
    return email.message_from_bytes(frozen.raw, policy=email.policy.default)


def test_a_plain_mail_stays_readable():
    frozen = write(Identity("me@example.com", "Example Desk", "The desk"), subject="Hello")
    assert frozen.raw.decode().split("\r\n") == [
        "From: Example Desk <me@example.com>",
        "To: pat@example.com",
        "Subject: Hello",
        "Date: Wed, 04 Mar 2026 10:00:00 +0000",
        f"Message-ID: {frozen.message_id}",
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=utf-8",
        "Content-Transfer-Encoding: 7bit",
        *["", "Hi", "", "-- ", "The desk", ""],
    ]
    assert (frozen.body, frozen.text) == ("Hi", "Hi\n\n-- \nThe desk\n")
    assert frozen.message_id.endswith("@example.com>")


def test_a_signature_with_its_own_separator_gets_no_second():
    assert write(Identity("me@example.com", "", "--\r\nDesk\r\n")).text == "Hi\n\n-- \nDesk\n"


def test_each_recipient_is_in_the_envelope_once_and_bcc_in_no_header():
    frozen = write(
        to="Pat <pat@example.com>, b@example.com",
        cc=["PAT@example.com", "c@example.com"],
        bcc=["C@example.com", "blind@example.com"],
    )
    assert frozen.to == ("pat@example.com", "b@example.com")
    assert (frozen.cc, frozen.bcc) == (("c@example.com",), ("blind@example.com",))
    assert b"blind" not in frozen.raw


def test_bcc_alone_is_enough():
    frozen = write(to=(), bcc="blind@example.com")
    assert frozen.recipients == ("blind@example.com",)
    assert parsed(frozen)["To"].addresses == ()


@pytest.mark.parametrize("line_break", BREAKS)
def test_a_line_break_adds_no_header(line_break):
    text = f"a{line_break}Bcc: spy@example.net"
    frozen = write(Identity("me@example.com", text), subject=text, files=[File(text, b"x")])
    mail = parsed(frozen)
    assert all(part["Bcc"] is None for part in mail.walk())
    shown = mail["Subject"], mail["From"].addresses[0].display_name, frozen.attachments[0].name
    assert set(shown) == {"a Bcc: spy@example.net"}


@pytest.mark.parametrize("field", ["to", "cc", "bcc"])
@pytest.mark.parametrize("line_break", BREAKS)
def test_a_line_break_in_an_address_is_refused(field, line_break):
    with pytest.raises(Refused):
        write(**{field: [f"a@example.com{line_break}b@example.com"]})


def test_text_that_looks_encoded_arrives_as_written():
    text = LOOKS_ENCODED
    mail = parsed(write(Identity("me@example.com", text), subject=text, files=[File(text, b"")]))
    assert mail["Subject"] == mail["From"].addresses[0].display_name == text
    assert next(mail.iter_attachments()).get_filename() == text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"to": ""}, "no recipient"),
        ({"body": " \n"}, "says nothing"),
        ({"files": [File("a", b"")] * 501}, "limit is 500"),
    ],
)
def test_what_cannot_be_sent_is_refused(fields, cause):
    with pytest.raises(Refused, match=cause):
        write(Identity("me@example.com", "", "A signature says nothing"), **fields)


def test_files_lose_their_directories_and_get_a_type():
    files = [
        File("../../etc/a.pdf", b"1"),
        File("C:\\Users\\b.DOCX", b"22", "text/html\r\nBcc: spy@example.net"),
        File("..", b"", "image/png"),
    ]
    word = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    assert write(files=files).attachments == (
        Attachment("a.pdf", 1, "application/pdf"),
        Attachment("b.DOCX", 2, word),
        Attachment("attachment", 0, "image/png"),
    )


@pytest.mark.parametrize("name", ["a.txt", "a.eml", "a.csv", "a.bin"])
def test_attachments_come_back_byte_for_byte(name):
    content = b"Subject:  x\nTo: a\r\n\r\n.\rcaf\xe9 \0"
    (part,) = parsed(write(files=[File(name, content)])).iter_attachments()
    assert part.get_payload(decode=True) == content


def test_an_invitation_keeps_its_method():
    frozen = write(files=[File("a.ics", b"BEGIN:VCALENDAR", "text/calendar; method=REQUEST")])
    assert next(parsed(frozen).iter_attachments()).get_param("method") == "REQUEST"


def test_html_gets_a_plain_version_and_the_signature():
    identity = Identity("me@example.com", "", "A <b> & co")
    frozen = write(identity, body="", html="<body><p>One</p><p>Two</p></body>")
    assert frozen.text == "One\n\nTwo\n\n-- \nA <b> & co\n"
    assert outline(frozen.raw).html[0].text == "One\nTwo\n--\nA <b> & co"


def test_only_a_local_part_needs_smtputf8():
    domain, local = write(to="a@bücher.example", subject="Grüße"), write(to="jö@example.com")
    assert domain.to == ("a@xn--bcher-kva.example",)
    assert not needs_smtputf8(domain.raw, domain.recipients)
    assert "To: jö@example.com".encode() in local.raw


def test_the_fingerprint_ignores_id_date_and_boundaries():
    letter = Letter("pat@example.com", "S", "B", html="<p>B</p>", files=[File("a", b"1")])
    first, second = (compose(letter, [ME], now=NOW.replace(day=day)) for day in (1, 2))
    assert first.message_id != second.message_id
    assert first.fingerprint == second.fingerprint


def test_the_fingerprint_covers_all_that_is_said():
    changes = [
        {},
        {"identity": Identity("other@example.com")},
        {"to": "b@example.com"},
        {"cc": "b@example.com"},
        {"bcc": "b@example.com"},
        {"subject": "S"},
        {"body": "Ho"},
        {"html": "<p>Hi</p>"},
        {"files": [File("a", b"1")]},
        {"files": [File("a", b"2")]},
        {"files": [File("b", b"2")]},
    ]
    assert len({write(**change).fingerprint for change in changes}) == len(changes)


AWKWARD = [
    *BREAKS,
    *" \t\"\\/<>(),;:@.=%*'\x1b\x7f\ud800\udfffé漢😀\u202e\xa0",
    *[LOOKS_ENCODED, "=?", "?=", "  ", "--", "From ", "=41", "a" * 80, "b" * 1100, "é" * 200],
]
any_text = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=8), max_size=8).map("".join)
addresses = st.lists(
    st.from_regex(r"[a-z0-9+'=_-]{1,30}", fullmatch=True).map("{}@example.com".format),
    min_size=1,
    max_size=8,
    unique=True,
)


def encodable(text):
    return "".join("\ufffd" if "\ud800" <= letter <= "\udfff" else letter for letter in text)


def as_line(text):
    for line_break in BREAKS:
        text = text.replace(line_break, " ")
    return encodable(text).strip()


def as_text(text):
    return encodable(text).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def display_name(raw):
    # `policy.default` puts a space between two encoded words of a name, against RFC 2047.
    value = email.message_from_bytes(raw)["From"].rpartition("<")[0].strip()
    if value.startswith("=?"):
        return b"".join(data for data, _ in decode_header(value)).decode()
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    return mail["From"].addresses[0].display_name


@settings(derandomize=True, max_examples=250, deadline=None, database=None)
@given(
    name=any_text,
    subject=any_text,
    body=any_text.map("x{}".format),
    html=st.none() | any_text.map("<p>{}".format),
    files=st.lists(st.builds(File, any_text, st.binary(max_size=99), any_text), max_size=2),
    people=addresses,
)
def test_seen_is_sent_whatever_the_text(name, subject, body, html, files, people):
    to, cc, bcc = people[::3], people[1::3], people[2::3]
    letter = Letter(to, subject, body, cc, bcc, html, files)
    frozen = compose(letter, [Identity("me@example.com", name)], now=NOW)
    text = as_text(body).removesuffix("\n") + "\n"
    pages = [as_text(html)] if html else []
    names = [as_line(file.name).replace("\\", "/").split("/")[-1].strip() for file in files]
    names = [name if name.strip(".") else "attachment" for name in names]
    attached = [(name, file.content) for name, file in zip(names, files, strict=True)]

    *lines, last = frozen.raw.split(b"\r\n")
    assert frozen.raw.isascii() and last == b""
    assert all(len(line) <= 998 and not {0, 10, 13} & set(line) for line in lines)
    assert (frozen.to, frozen.cc, frozen.bcc) == (tuple(to), tuple(cc), tuple(bcc))
    assert (frozen.subject, frozen.text, frozen.body) == (as_line(subject), text, as_text(body))

    mail = parsed(frozen)
    expected = ["From", "To", *["Cc"] * bool(cc), *["Subject"] * bool(as_line(subject))]
    expected += ["Date", "Message-ID", "MIME-Version"]
    assert [key for key, _ in mail.raw_items() if not key.startswith("Content-")] == expected
    assert mail.get("Subject", "") == as_line(subject)
    assert display_name(frozen.raw) == as_line(name)
    assert [a.addr_spec for a in mail["To"].addresses] == to
    assert [a.addr_spec for header in mail.get_all("Cc", []) for a in header.addresses] == cc
    leaves = [part for part in mail.walk() if not part.is_multipart()]
    inline = [part.get_content() for part in leaves if not part.is_attachment()]
    assert [content.replace("\r\n", "\n") for content in inline] == [text, *pages]
    old_style = email.message_from_bytes(frozen.raw).walk()
    parts = [part for part in old_style if part.get_content_disposition() == "attachment"]
    assert [(filename(part), part.get_payload(decode=True)) for part in parts] == attached

    shown = outline(frozen.raw)
    assert (shown.to, shown.cc, shown.subject) == (tuple(to), tuple(cc), as_line(subject))
    assert (shown.texts, [page.source for page in shown.html]) == ((text,), pages)
    assert [(file.name, file.content) for file in shown.files] == attached
    assert shown.complete and shown.other_headers == ()


def filename(part):
    # `get_filename` strips a second pair of quotes or angle brackets that belongs to the name.
    value = part.get_param("filename", header="Content-Disposition")
    return value if isinstance(value, str) else value[2].encode("latin-1").decode()
