import email
from datetime import UTC, datetime

import pytest

from mailhold.errors import Refused
from mailhold.message.compose import Letter, compose, revise
from mailhold.message.model import File, Identity, Mailbox, Message
from mailhold.message.outline import outline
from mailhold.message.readymade import freeze_mime

NOW = datetime(2026, 3, 4, 10, 0, tzinfo=UTC)
ME = [Identity("me@example.com", "Désk", "The desk")]
PARENT = Message(
    "<p@example.net>", sender=Mailbox("pat@example.net"), subject="Plan", text="A\n\nB"
)
FILES = (File("a.txt", b"one\n", "text/plain"), File("b.png", b"\x89", "image/png"))
TRAILER = "\n\n-- \nThe desk\n\npat@example.net wrote:\n> A\n>\n> B\n"


@pytest.fixture
def draft():
    letter = Letter(body="Old", html="<p>Old</p>", cc="c@x.test", bcc="d@x.test", files=FILES)
    return compose(letter, ME, parent=PARENT, now=NOW)


def ready_made(text):
    return freeze_mime(f"From: me@example.com\nTo: Pat <p@x.test>\n{text}".encode(), ME, now=NOW)


def test_no_change_gives_the_same_mail_under_a_new_id(draft):
    again = revise(draft, now=NOW)
    assert again.message_id != draft.message_id
    assert (again.fingerprint, again.body) == (draft.fingerprint, "Old")
    assert outline(again.raw) == outline(draft.raw)


def test_a_new_body_keeps_the_rest_and_drops_the_old_html(draft):
    edited = revise(draft, body="New", now=NOW)
    shown = outline(edited.raw)
    assert (edited.body, shown.texts, shown.html) == ("New", ("New" + TRAILER,), ())
    assert (shown.files, edited.recipients) == (FILES, draft.recipients)
    before, after = (email.message_from_bytes(mail.raw) for mail in (draft, edited))
    for name in ("From", "Subject", "In-Reply-To", "References"):
        assert after.get_all(name) == [before[name]]
    assert b"Old" not in edited.raw and b"d@x.test" not in edited.raw


@pytest.mark.parametrize(
    "pasted",
    [
        TRAILER,
        TRAILER.replace("\n", "\r\n"),
        TRAILER.replace(" \n", "\n").rstrip(),
        TRAILER + " \n",
    ],
)
def test_a_pasted_trailer_is_not_doubled(draft, pasted):
    edited = revise(draft, body="New" + pasted, now=NOW)
    assert (edited.body, edited.text) == ("New", "New" + TRAILER)


@pytest.mark.parametrize(
    "text", ["New" + TRAILER + "PS\n", "New\n--\nThe desk\n", "pat@example.net wrote:\n> A\nYes\n"]
)
def test_a_trailer_that_the_person_changed_stands_as_written(draft, text):
    assert revise(draft, body=text, now=NOW).text == text


def test_the_trailer_can_be_dropped(draft):
    assert revise(draft, body="New", keep_trailer=False, now=NOW).text == "New\n"
    assert revise(draft, keep_trailer=False, now=NOW).text == "Old\n"


def test_recipients_and_subject_change_in_headers_and_envelope_alike(draft):
    edited = revise(draft, subject="A\nBcc: x", to="c@x.test", bcc=(), now=NOW)
    shown = outline(edited.raw)
    assert (shown.to, shown.cc, edited.recipients) == (("c@x.test",), (), ("c@x.test",))
    assert (shown.subject, shown.other_headers, len(shown.html)) == ("A Bcc: x", (), 1)


@pytest.mark.parametrize("body", [None, "New"])
def test_files_are_dropped_by_index_and_added(draft, body):
    added = File("c.pdf", b"%PDF", "application/pdf")
    edited = revise(draft, body=body, drop_files=[0], add_files=[added], now=NOW)
    shown = outline(edited.raw)
    assert (shown.files, shown.complete) == ((FILES[1], added), True)
    assert len(shown.html) == (body is None)


@pytest.mark.parametrize(
    "change", [{"drop_files": [2]}, {"drop_files": [-1]}, {"to": (), "cc": (), "bcc": ()}]
)
def test_an_impossible_edit_is_refused(draft, change):
    with pytest.raises(Refused):
        revise(draft, now=NOW, **change)


def test_an_edited_mail_is_no_longer_automatic_and_keeps_other_headers():
    frozen = ready_made("Auto-Submitted: auto-replied\nReply-To: r@x.test\n\nOld")
    shown = outline(revise(frozen, body="New", now=NOW).raw)
    assert (shown.to, shown.other_headers) == (("Pat <p@x.test>",), (("Reply-To", "r@x.test"),))


def test_a_new_body_drops_every_other_version_of_the_old():
    frozen = ready_made(
        "Content-Type: multipart/alternative; boundary=b\n\nOld\n--b\n\nOld\n"
        "--b\nContent-Type: text/x-amp-html\n\nOld\n--b--\nOld"
    )
    assert b"Old" not in revise(frozen, body="New", now=NOW).raw


def test_a_mail_that_is_only_a_file_can_get_a_body_or_lose_the_file():
    frozen = ready_made("Subject: S\nContent-Type: image/png; name=a.png\n\nPNG")
    shown = outline(revise(frozen, body="New", now=NOW).raw)
    assert (shown.texts, shown.files) == (("New\n",), outline(frozen.raw).files)
    assert shown.other_headers == ()
    assert revise(frozen, drop_files=[0], now=NOW).attachments == ()
