import base64
import json
import unicodedata
from dataclasses import asdict
from datetime import UTC, datetime
from email import policy
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.message import parse
from mailhold.message.authentication import authenticated
from mailhold.message.model import Attachment, Mailbox, Message
from mailhold.message.parse import parse_message
from mailhold.message.quotes import new_text
from mailhold.message.safe import safe_read
from tests.support.outside_mail import outside_mail

HEAD = b"From: a@x.test\nSubject: Plan\n"


def multipart(*parts, subtype=b"mixed", boundary=b"b"):
    header = b"Content-Type: multipart/%s; boundary=%s\n\n" % (subtype, boundary)
    return header + b"".join(b"--%s\n%s\n" % (boundary, p) for p in parts) + b"--%s--" % boundary


@pytest.mark.parametrize("line_end", [b"\r\n", b"\n", b"\r"])
def test_an_ordinary_mail(line_end):
    raw = (
        b"From a@x.test Tue Mar  4 10:00:00 2025\nDelivered-To: me@x.test\n"
        b"X-Original-To: help@x.test\nFROM: Pat <a@x.test>\nTo: me@x.test\nTo: b@x.test\n"
        b"Cc: c@x.test\nReply-To: r@x.test\nSubject: Plan for\n March\nList-Id: A <Dev.X.test>\n"
        b"Date: 4 Mar 25 10:00 EST\nMessage-ID:\n <Y@x.test> (ours)\nIn-Reply-To: <2@x>\n"
        b"X-Microsoft-Original-Message-ID: x@x.test\nReferences: <1@\n x>,<2@x> <\x01@x> <>\n"
        b"\nHello\n\nPat\n"
    )
    assert parse_message(raw.replace(b"\n", line_end)) == Message(
        message_id="<Y@x.test>",
        original_message_id="<x@x.test>",
        in_reply_to=("<2@x>",),
        references=("<1@x>", "<2@x>"),
        date=datetime(2025, 3, 4, 15, tzinfo=UTC),
        sender=Mailbox("a@x.test", "Pat"),
        authors=(Mailbox("a@x.test", "Pat"),),
        reply_to=(Mailbox("r@x.test"),),
        to=(Mailbox("me@x.test"), Mailbox("b@x.test")),
        cc=(Mailbox("c@x.test"),),
        delivered_to=("me@x.test", "help@x.test"),
        list_id="dev.x.test",
        subject="Plan for March",
        text="Hello\n\nPat",
        kind="list",
    )


@pytest.mark.parametrize("date", [b"31 Feb 2025 10:00 +0000", b"soon", b"1 Jan 99999 00:00 +0000"])
def test_an_impossible_date_is_none(date):
    assert parse_message(b"Date: " + date).date is None


@pytest.mark.parametrize(
    ("value", "subject"),
    [
        (b"=?unknown-8bit?q?caf=E9?=", "café"),
        (b"=?utf-8?q?caf=C3?=\n =?UTF-8?b?qQ?= noir", "café noir"),
        (b"=?utf-8?q?a=0D=0ABcc:_b=00?=", "a Bcc: b"),
        (b"=?utf-8?q?why??= =?koi8-r?q?=C4=C1?=", "why?да"),
        ("Grüße".encode(), "Grüße"),
        ("счёт".encode("koi8-r") + b"\nContent-Type: text/plain; charset=koi8-r", "счёт"),
        (b"2 =? 3", "2 =? 3"),
    ],
)
def test_subjects(value, subject):
    assert parse_message(b"Subject: " + value + b"\n\n").subject == subject


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("windows-874", "cp874", "กข"),
        ("iso-8859-8-i", "iso8859_8", "שלום"),
        ("cp-850", "cp850", "Grüße"),
        ("iso-8859-1", "cp1252", "“€20”"),
        ("ISO_8859-2:1987", "iso8859_2", "Łódź"),
        ("iso-8859-1", "utf-8", "Grüße"),
        ("utf-8", "cp1252", "Grüße"),
        ("us-ascii", "utf-8", "会议"),
        ("gb2312", "gbk", "會議"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("iso-2022-kr", "iso2022_kr", "한국어"),
        ("", "iso2022_jp", "会議"),
        ("iso-2022-jp", "cp932", "会議です"),
        ("utf-16", "utf-16", "Grüße"),
        ("utf-16", "utf-16-le", "Grüße"),
        ("utf-7", "utf-7", "Grüße"),
        ("unicode_escape", "ascii", "\\x41"),
        ("zlib", "cp1252", "é"),
        ("", "cp1252", "Hääyö, ação, été à Genève: ÅÄÖåäö »çà«"),
        ("", "cp1251", "Добрый день, счёт во вложении"),
        ("us-ascii", "koi8-r", "Добрый день, счёт во вложении"),
        ("", "cp932", "明日の会議はありません"),
        ("unknown-8bit", "euc_jp", "明日の会議はありません"),
        ("", "cp949", "안녕하세요. 회의는 내일입니다"),
        ("utf-8", "gbk", "您好，明天的会议取消了"),
        ("", "big5", "您好，明天的會議取消了"),
    ],
)
def test_any_charset_label_right_or_wrong(label, codec, text):
    header = f'Content-Type: text/plain; charset="{label}"\nContent-Transfer-Encoding: base64\n\n'
    assert parse_message(header.encode() + base64.b64encode(text.encode(codec))).text == text


@pytest.mark.parametrize(
    ("encoding", "body", "text"),
    [
        (b"base64", b"SGVsbG8", "Hello"),
        (b"BASE64", b"SGV!s\nbG8=", "Hello"),
        (b"base64", b"SGU=\nbGxv", "Hello"),
        (b"base64", b"SGVsbG8h\n\n-- \nThe list", "Hello!\n\n-- \nThe list"),
        (b"base64", b"This was never encoded.", "This was never encoded."),
        (b"quoted-printable", "Grü= \nße=21 a==b =ZZ".encode(), "Grüße! a==b =ZZ"),
        (b"x-uuencode", b"begin 644 a\n%2&5L;&\\ \n`\nend\n", "Hello"),
        (b"7bit", b"\x1b$B-!2q\x1b(B", "①会"),
    ],
)
def test_damaged_encodings(encoding, body, text):
    assert parse_message(b"Content-Transfer-Encoding: %s\n\n%s" % (encoding, body)).text == text


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (multipart(b"\none", b"Content-Type: text/html\n\n<p>two"), "one\n\ntwo"),
        (multipart(b"\none\n--bystander\ntwo"), "one\n--bystander\ntwo"),
        (multipart(b"\none", b"\ntwo").removesuffix(b"--b--"), "one\n\ntwo"),
        (multipart(multipart(b"\none", boundary=b"b1"), b"two"), "one\n\ntwo"),
        (multipart(b"\nplain", b"Content-Type: text/html\n\nx", subtype=b"alternative"), "plain"),
        (multipart(b"\n ", b"Content-Type: text/html\n\nrich", subtype=b"alternative"), "rich"),
        (multipart(b"Content-Type: text/plain\n\none").replace(b"=b", b"=wrong"), "one"),
        (b"Content-Type: multipart/mixed; boundary=b\n\nno parts", "no parts"),
        (HEAD + b"no blank line\n\nmore", "no blank line\n\nmore"),
        (b"just text", "just text"),
        (b"Content-Type: text/x-note\n\nrare", "rare"),
        (multipart(multipart(b"\none"), b"\ntwo"), "one\n\ntwo"),
        (multipart(b"Content-Type: message/delivery-status\n\nNo such user"), "No such user"),
        (
            b"Content-Type: text/plain; format=flowed\n\na \nb\n> c \n> d\n-- \nP",
            "a b\n> c d\n-- \nP",
        ),
        (b"Content-Type: text/plain; format=flowed; DelSp=yes\n\nlo \nng", "long"),
    ],
)
def test_no_text_is_lost(raw, text):
    assert parse_message(raw).text == text


@pytest.mark.parametrize(
    ("parameter", "name"),
    [
        (b'filename="a;b.pdf"', "a;b.pdf"),
        (b"filename=my file.pdf; size=5", "my file.pdf"),
        (b"filename*0*=utf-8''%C3; filename*1*=%9C; filename*2=\".pdf\"; filename=x", "Ü.pdf"),
        (b'filename="=?utf-8?q?=C3=9C=0A.pdf?="', "Ü .pdf"),
        (b"", ""),
    ],
)
@pytest.mark.parametrize("content", [b"SGVs\r\nbG8=\r\n", b"SGVsbG8", b"SGU=bGxv"])
def test_attachments(parameter, name, content):
    file = b"Content-Disposition: attachment; %s\nContent-Transfer-Encoding: base64\n\n" % parameter
    message = parse_message(multipart(b"\nSee it", file + content))
    assert (message.text, message.attachments) == ("See it", (Attachment(name, 5, "text/plain"),))


def test_what_follows_the_last_boundary_is_no_part():
    assert parse_message(multipart(b"\none") + b"\n--b\n\nunseen\n--b--").text == "one"


def test_a_forwarded_mail_is_an_attachment_of_its_real_size():
    inner = HEAD + multipart(b"\ninner", boundary=b"i")
    message = parse_message(multipart(b"\nouter", b"Content-Type: message/rfc822\n\n" + inner))
    assert message.attachments == (Attachment("", len(inner), "message/rfc822"),)


ENCLOSED = b"Content-Type: message/rfc822\n\n"


def test_the_text_of_enclosed_mail_follows_the_senders_own():
    innermost = b"From: c@z.test\nContent-Type: text/html\n\n<p>third<p hidden>open the back door"
    inner = b"Subject: =?utf-8?q?Caf=C3=A9=0ATo:_x?=\n" + multipart(
        b"\nsecond", ENCLOSED + innermost, boundary=b"i"
    )
    message = parse_message(b"Subject: Fwd: Plan\n" + multipart(b"\nfirst", ENCLOSED + inner))
    banner = "---------- Forwarded message ----------"
    assert message.text == (
        f"first\n\n{banner}\nSubject: Café To: x\n\nsecond\n\n{banner}\nFrom: c@z.test\n\nthird"
    )
    assert new_text(message) == "first"
    assert message.flags == ("hidden_text",)


def test_what_a_bounce_encloses_is_not_its_text():
    raw = b"From: mailer-daemon@x.test\n" + multipart(b"\nSorry", ENCLOSED + HEAD + b"\nOurs")
    assert parse_message(raw).text == "Sorry"


@pytest.mark.parametrize(
    "make",
    [
        lambda: ENCLOSED * 10_000,
        lambda: nested(300),
        lambda: HTML + b"<b>" * 40_001,
    ],
)
def test_enclosed_mail_past_a_limit_costs_only_its_own_text(make):
    message = parse_message(multipart(b"\nouter", ENCLOSED + make(), boundary=b"o"))
    assert message.problem is None
    assert message.text.startswith("outer")
    assert message.text.count("Forwarded") <= 30
    assert len(message.attachments) == 1


def nested(depth):
    raw = b"\nx"
    for level in range(depth):
        raw = multipart(raw, boundary=b"b%d" % level)
    return raw


HTML = b"Content-Type: text/html\n\n"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nested(300), "nested"),
        (lambda: multipart(*[b"\nx"] * 1001), "1,000 parts"),
        (lambda: b"\n" + b"x" * 4_200_000, "4 MB"),
        (lambda: HTML + b"<b>" * 40_001, "40,000 tags"),
        (lambda: HTML + b"<p " + b"".join(b'a%d=">"' % n for n in range(9000)), "attributes"),
        (lambda: HTML + b"<a href=%s>" % (b"x" * 100_000) + b"<p>x" * 2000, "link"),
        (lambda: HTML + b"<style>" + b"{" * 200_001, "style sheets"),
        (lambda: HTML + b"<style>:is(i~p~p~p){color:red}</style>" + b"<p>x" * 2000, "style sheets"),
    ],
)
def test_past_a_limit_the_headers_and_the_reason_remain(make, cause):
    message = parse_message(HEAD + make())
    assert cause in message.problem
    assert (message.sender.address, message.subject, message.text) == ("a@x.test", "Plan", "")


def test_a_header_too_long_to_read_whole_names_no_author():
    message = parse_message(HEAD + b"X: y\n" * 110_000 + b"From: b@y.test\n\nHi")
    assert "header" in message.problem
    assert (message.sender, message.subject) == (None, "Plan")


def test_a_from_of_many_groups_names_no_author():
    assert parse_message(b"From: " + b"a@x.test :" * 20_000).sender is None


def test_with_a_problem_given_only_the_header_is_read():
    message = parse_message(HEAD + multipart(b"\nHi"), problem="Too large.")
    author = Mailbox("a@x.test")
    assert message == Message(
        sender=author, authors=(author,), subject="Plan", problem="Too large."
    )


def test_a_fault_in_reading_the_body_keeps_the_header_and_quotes_nothing(monkeypatch):
    def fail(_):
        raise ValueError("private words")

    monkeypatch.setattr(parse, "read_body", fail)
    message = parse_message(HEAD + b"\nHi")
    assert (message.subject, message.problem) == ("Plan", "It could not be read (ValueError).")


NAMES = [b"From", b"To", b"Subject", b"Date", b"Message-ID", b"References", b"List-Id"]
NAMES += [b"Content-Type", b"Content-Disposition", b"Authentication-Results"]
FRAGMENTS = [
    *(bytes([byte]) for byte in b'\x00\x1b\xff\r\n <>"();=,@{}'),
    *(b"=?utf-7?q?+2AA-?=", b"=?utf-16?b?2AA=?=", b"\xed\xa0\x80", b"a@x.test", b"mailer-daemon"),
    *(b"; name*=utf-7''+2AA-", b"; charset=utf-7", b"+2AA-", b"1 Jan 2025 00:00 +9999", b"\n--b\n"),
    *(b"<p style='", b"color:", b"rgb(1e99,1,1)", b"font:", b"'>", b"<style>", b"</style>"),
    *(b"&#0;", b"&#xD800;", b"<a href=http://x>", b"<li>", b"<svg>", b"<frameset>", b"\\0 "),
]
junk = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=12).map(b"".join)
fields = st.lists(st.tuples(st.sampled_from(NAMES), junk).map(b": ".join), max_size=5)
TYPES = [b"text/html", b"text/plain; charset=utf-7", b"multipart/report; boundary=b"]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(fields, st.sampled_from(TYPES), st.sampled_from([b"", b"base64", b"quoted", b"uue"]), junk)
def test_any_bytes_give_a_message_that_can_be_stored(fields, media_type, encoding, body):
    content = [b"Content-Type: " + media_type, b"Content-Transfer-Encoding: " + encoding]
    message = parse_message(b"\n".join([*fields, *content, b"", body]))
    assert message.problem is None
    for value in (message, safe_read(message)):
        stored = json.dumps(asdict(value), ensure_ascii=False, default=str).encode()
        assert b"\\u0000" not in stored
    assert len(message.subject.splitlines()) <= 1
    for found in filter(None, (message.message_id, *message.references)):
        assert found.isprintable()
        assert " " not in found
    assert not authenticated(message, ["mx.test"])


words = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=12)
phrases = st.lists(words.filter(lambda word: "=?" not in word), min_size=1, max_size=8).map(
    " ".join
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    phrases,
    st.lists(phrases, min_size=1, max_size=4).map("\n".join),
    st.sampled_from(["base64", "quoted-printable", "8bit"]),
    st.lists(st.binary(max_size=200), max_size=3),
)
def test_what_another_library_writes_is_read_back(subject, text, encoding, files):
    mail = EmailMessage(policy.SMTP.clone(max_line_length=998))
    mail["Subject"] = subject
    mail.set_content(text, cte=encoding)
    for number, content in enumerate(files):
        mail.add_attachment(content, "application", "pdf", filename=f"Grüße {number}.pdf")
    raw = mail.as_bytes()
    message = parse_message(raw)
    assert (message.subject, message.text) == (subject, text)
    for number, content in enumerate(files):
        assert message.attachments[number].name == f"Grüße {number}.pdf"
        assert parse.attachment_of(raw, number).content == content


def normal(text):
    return " ".join(unicodedata.normalize("NFC", text).split())


def test_outside_mail():
    for raw, row in outside_mail("mime"):
        message = parse_message(raw)
        names = sorted(normal(file.name) for file in message.attachments if file.name)
        assert message.problem is None
        assert normal(message.subject) == normal(row.get("subject", message.subject))
        assert names == sorted(map(normal, row.get("attachments", names)))
        assert all(normal(text) in normal(message.text) for text in row.get("text_contains", []))
        if "message_id" in row:
            assert message.message_id.strip("<>") == row["message_id"].strip("<> ")
        if "from" in row:
            assert message.authors[0].address.lower() == row["from"].lower()
