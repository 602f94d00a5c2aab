from datetime import UTC, datetime

from mailhold.message.wire import marked_automatic, needs_smtputf8, with_bcc, with_date

BODY = b"\r\nDate: body\r\nAuto-Submitted: body\r\n\xff\r\n"
RAW = b"X-Date: a\r\n Date: b\r\nDATE: Mon,\r\n 1 Jan\r\nTo: a@x.test\r\n" + BODY


def test_only_the_date_changes():
    dated = with_date(RAW, datetime(2026, 3, 4, 10, 0, tzinfo=UTC))
    assert dated == RAW.replace(b"Mon,\r\n 1 Jan", b"Wed, 04 Mar 2026 10:00:00 +0000")


def test_bcc_is_added_for_copies():
    assert with_bcc(RAW, ()) == RAW
    copy = with_bcc(RAW, ["b@x.test", "c@x.test"])
    assert copy == RAW.replace(BODY, b"Bcc: b@x.test, c@x.test\r\n" + BODY)


def test_a_long_bcc_is_folded():
    copy = with_bcc(RAW, [f"person{number}@example.com" for number in range(200)])
    assert max(map(len, copy.split(b"\r\n"))) <= 78 and copy.count(b"person") == 200


def test_mail_is_marked_automatic_once_whatever_it_claimed():
    marked = marked_automatic(b"auto-submitted: no\r\n" + RAW, reply=True)
    assert marked == RAW.replace(BODY, b"Auto-Submitted: auto-replied\r\n" + BODY)
    assert marked_automatic(marked, reply=False) == marked.replace(b"replied", b"generated")


def test_smtputf8_is_for_headers_and_addresses_not_bodies():
    assert not needs_smtputf8(RAW, ["a@x.test"])
    assert needs_smtputf8(RAW, ["jö@x.test"])
    assert needs_smtputf8("Subject: é\r\n".encode() + RAW, [])
