import pytest

MAIL = (
    "From: Pat <pat@x.test>\nTo: Ann <ann@x.test>\nCc: b@x.test\nSubject: Re: Plan\n"
    "Date: 4 Mar 2025 10:00 +0100\nMessage-ID: <1@x.test>\n"
    "Content-Type: multipart/mixed; boundary=b\n\n--b\n\n"
    "Your code is 482913. Grüße\n\nOn 3 Mar 2025, Ann wrote:\n> Well?\n"
    "--b\nContent-Type: application/pdf; name=a.pdf\n\n12345\n--b--\n"
)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("MAILHOLD_HOME", str(tmp_path / "home"))
    return tmp_path / "a mail.eml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_unredacted_without_a_home(cli, file, encoding, newline):
    file.write_text(MAIL, encoding, newline=newline)
    assert cli("inspect", file, file, "--json").json == 2 * [
        {
            "file": str(file),
            "ref": None,
            "thread_ref": None,
            "account": None,
            "message_id": "<1@x.test>",
            "date": "2025-03-04T10:00:00+01:00",
            "from": "pat@x.test",
            "to": ["ann@x.test"],
            "cc": ["b@x.test"],
            "subject": "Re: Plan",
            "text": "Your code is 482913. Grüße\n\nOn 3 Mar 2025, Ann wrote:\n> Well?",
            "new_text": "Your code is 482913. Grüße",
            "kind": "human",
            "flags": [],
            "attachments": [{"name": "a.pdf", "size": 5, "media_type": "application/pdf"}],
            "problem": None,
        }
    ]
    assert not (file.parent / "home").exists()


def test_the_first_of_several_authors_is_shown(cli, file):
    file.write_text("From: a@x.test, b@x.test\n\nHi")
    assert cli("inspect", file, "--json").json[0]["from"] == "a@x.test"


def test_mail_text_cannot_drive_the_terminal_or_pass_for_a_field(cli, file):
    file.write_text(MAIL.replace("Well?", "\x1b[2J\nKind │ bounce"), "utf-8")
    shown = cli("inspect", file).out
    assert "\x1b" not in shown
    labels = [line.partition("│")[0].strip() for line in shown.splitlines()]
    assert [*filter(None, labels)] == [
        *("File", "Date", "From", "To", "Cc", "Subject", "Kind", "Attachment", "New text", "Text")
    ]


@pytest.mark.parametrize(
    ("name", "cause"), [("gone.eml", "No such file"), (".", "is a folder"), ("a.msg", "Outlook")]
)
def test_an_unreadable_file_is_named_and_nothing_is_printed(cli, file, name, cause):
    file.write_text(MAIL, "utf-8")
    (file.parent / "a.msg").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
    done = cli("inspect", file, file.parent / name, "--json", expect=1)
    assert cause in done.err
    assert str(file.parent / name) in done.err
    assert done.out == ""
