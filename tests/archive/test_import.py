"""Importing mbox files, Maildirs and .eml files."""

import mailbox as stdlib
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.archive.importing import importer, mbox
from mailhold.archive.importing.files import Files
from mailhold.errors import StoreError
from mailhold.message.identity import identity_of
from mailhold.store import messages
from tests.support.exports import MBOXES, SEPARATOR, cli, lf, mboxrd, stored, takeout
from tests.support.mails import mail

__all__ = ["cli"]

AWKWARD = "Hello.\n\nFrom here on, it is free.\nNote: really\nFrom Monday at 10:30\n\nBye\n\n\n"


def skipped(result):
    return {reason: count for reason, count in result["skipped"].items() if count}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def found_in(path, most_bytes=2**20):
    return Files([path], None, most_bytes, path.with_name("store.db")).mail()


@pytest.mark.parametrize("ends", [b"\n", b"\r\n"])
@pytest.mark.parametrize("form", MBOXES)
def test_each_kind_of_mbox_gives_back_the_mails_that_went_in(tmp_path, form, ends):
    raws = [mail(AWKWARD), mail(AWKWARD, headers={"Message-ID": None}), mail(""), mail("From me")]
    path = write(tmp_path / "export.txt", MBOXES[form](raws, ends))
    assert [identity_of(f.source.raw) for f in found_in(path)] == list(map(identity_of, raws))


LINES = st.sampled_from(["", "From ", "From x", ">From x", ">>From x", "A: b", SEPARATOR.decode()])


@settings(max_examples=40)
@given(st.lists(st.lists(LINES, max_size=6), min_size=1, max_size=4), st.integers(300, 400))
def test_mboxrd_and_content_length_lose_no_byte(tmp_path_factory, bodies, window):
    raws = [lf(mail("\n".join(lines))) for lines in bodies]
    path = tmp_path_factory.getbasetemp() / "property.mbox"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mbox, "_WINDOW", window)
        for form in ("mboxrd", "mutt"):
            write(path, MBOXES[form](raws, b"\n"))
            got = [found.source.raw.partition(b"\n\n")[2] for found in found_in(path)]
            assert got == [raw.partition(b"\n\n")[2] for raw in raws]


@pytest.mark.parametrize("length", [0, 3, 40, 10**9])
def test_a_wrong_content_length_is_ignored(tmp_path, length):
    raws = [mail("One\nTwo", headers={"Content-Length": length}), mail("Three")]
    path = write(tmp_path / "box", mboxrd(raws))
    assert [found.source.raw for found in found_in(path)] == list(map(lf, raws))


def test_a_takeout_is_sorted_by_its_labels(cli, home, tmp_path):
    labels = {
        "in": 'Inbox,Opened,Projects/Drafts,"Ideas,Spam"',
        "out": "Opened,\n Sent",
        "french": "=?UTF-8?Q?Messages_envoy=C3=A9s,Ouvert?=",
        "spam": "Spam,Unread",
        "binned": "Sent,Trash",
        "draft": "=?UTF-8?Q?Entw=C3=BCrfe?=",
        "chat": "Chat",
    }
    content = b"".join(takeout([mail(subject=s)], labels=text) for s, text in labels.items())
    result = cli("import", write(tmp_path / "All mail Including Spam and Trash.mbox", content))
    assert result.out.splitlines() == [
        "support: 3 new mails.",
        "Skipped: 1 spam, 1 in the trash, 1 never sent (drafts), 1 from chat.",
    ]
    assert {s: m.is_sent for s, m in stored(home).items()} == {
        "in": False,
        "out": True,
        "french": True,
    }


def test_a_senders_own_label_does_not_make_it_our_mail(cli, home, tmp_path):
    raw = mail(headers={"Received": "from a by b", "X-Gmail-Labels": "Sent"})
    cli("import", write(tmp_path / "a.eml", raw))
    assert not stored(home)["Question"].is_sent


def test_a_maildir_with_its_folders_and_flags(cli, home, tmp_path):
    root = stdlib.Maildir(tmp_path / "Mail")
    root.add(mail(subject="new"))
    for folder in ("Sent", "Sent.2019", "INBOX.Trash", "Entw&APw-rfe", "Junk", "Work"):
        root.add_folder(folder).add(mail(subject=folder))
    for name in ("cur/1:2,S", "cur/2:2,DS", "cur/3;2,ST", "tmp/4", "Old/Sent Items/cur/5:2,"):
        write(tmp_path / "Mail" / name, mail(subject=name))
    write(tmp_path / "Mail/dovecot-uidlist", b"3 V1 N2\n")
    (tmp_path / "Mail/loop").symlink_to(tmp_path / "Mail")
    result = cli("import", tmp_path / "Mail", "--json").json
    assert skipped(result) == {"spam": 1, "trash": 2, "draft": 2, "not_mail": 1}
    assert {subject: each.is_sent for subject, each in stored(home).items()} == {
        **dict.fromkeys(["new", "Work", "cur/1:2,S"], False),
        **dict.fromkeys(["Sent", "Sent.2019", "Old/Sent Items/cur/5:2,"], True),
    }


def test_the_folders_of_thunderbird_and_apple_mail(cli, home, tmp_path):
    root, emlx = tmp_path / "export", lf(mail("Only this", subject="emlx"))
    deleted = mail(headers={"X-Mozilla-Status": "0009"})
    write(root / "Inbox", mboxrd([mail(subject="inbox"), deleted]))
    write(root / "Inbox.msf", b'// <!-- <mdb:mork:z v="1.4"/> -->\n')
    write(root / "Trash.sbd/Old", mboxrd([mail()]))
    write(root / "Sent Messages.mbox/mbox", mboxrd([mail(subject="sent")]))
    write(root / "A.mbox/Messages/1.emlx", b"%d    \n%b<?xml?><plist/>" % (len(emlx), emlx))
    write(root / "A.mbox/Messages/2.partial.emlx", b"%d\n%b" % (len(emlx), emlx))
    write(root / "spam.eml", mail(subject="eml"))
    result = cli("import", root, "--json").json
    assert skipped(result) == {"trash": 2, "partial": 1, "not_mail": 1}
    mails = stored(home)
    assert sorted(mails) == ["eml", "emlx", "inbox", "sent"]
    assert [subject for subject, each in mails.items() if each.is_sent] == ["sent"]
    assert mails["emlx"].message.text.strip() == "Only this"


def test_the_trash_is_imported_only_when_named_alone(cli, home, tmp_path):
    paths = [write(tmp_path / name, mboxrd([mail(subject=name)])) for name in ("Inbox", "Trash")]
    assert cli("import", *paths, "--json").json["new"] == 1
    assert cli("import", paths[1], "--json").json["new"] == 1


def test_one_mail_however_it_was_saved(cli, home, tmp_path):
    raw = mail("One\nTwo")
    forms = [raw, lf(raw), b"\xef\xbb\xbf" + raw, b"\n" + raw + b"\r\n", raw.replace(b"\n", b"")]
    forms += [raw.replace(b"\n", b"\r\n"), SEPARATOR + b"\n>" + SEPARATOR + b"\n" + raw]
    for number, form in enumerate(forms):
        write(tmp_path / f"saved/{number}", form)
    result = cli("import", tmp_path / "saved", "--json").json
    assert (result["new"], result["known"]) == (1, len(forms) - 1)


def test_a_padded_mail_with_no_blank_line_before_it_is_not_swallowed(cli, home, tmp_path):
    raws = [mail(subject="a").rstrip(), b"    \n" + mail(subject="b")]
    cli("import", write(tmp_path / "box", mboxrd(raws)))
    assert sorted(stored(home)) == ["a", "b"]


def test_an_eml_file_that_names_nobody_is_mail(cli, home, tmp_path):
    for name in ("note.EML", "note.yaml"):
        write(tmp_path / "saved" / name, b"Subject: A note\n\nHello\n")
    result = cli("import", tmp_path / "saved", "--json").json
    assert (list(stored(home)), skipped(result)) == (["A note"], {"not_mail": 1})


def test_an_import_needs_no_way_to_authenticate_senders(cli, home, tmp_path):
    home.configure(email={"allowed_senders": ["pat@customer.test"]})
    assert cli("import", write(tmp_path / "a.eml", mail()), "--json").json["new"] == 1


def test_mails_that_share_an_id_stay_apart(cli, home, tmp_path):
    same = {"Message-ID": "<1@a.test>", "Date": "Mon, 1 Jan 2024 10:00:00 +0000"}
    path = write(tmp_path / "box", mboxrd([mail(body, headers=same) for body in ("Yes", "No")]))
    assert cli("import", path, "--json").json["new"] == 2


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"Dear diary\n", "Give an mbox"),
        (b"From the start, it was odd.\nSo it was.\n", "Give an mbox"),
        (b"table: mails\nfrom: sender\nsubject: title\n", "Give an mbox"),
        (b"PK\x03\x04...", "Unpack it"),
        (b"!BDN...", "readpst"),
        (mail().decode().encode("utf-16"), "UTF-16"),
    ],
)
def test_what_is_not_mail_is_refused_before_anything_is_stored(
    cli, home, tmp_path, content, advice
):
    good, bad = write(tmp_path / "good.eml", mail()), write(tmp_path / "x/bad.mbox", content)
    error = cli("import", good, bad, expect=1).err
    assert "bad.mbox is not mail" in error
    assert advice in error
    assert "holds no mail" in cli("import", bad.parent, expect=1).err
    assert not stored(home)


@pytest.mark.on_sqlite
def test_wrong_paths_and_accounts(cli, home, tmp_path):
    assert "No such file" in cli("import", tmp_path / "absent", expect=1).err
    assert "empty" in cli("import", "", expect=2).err
    assert "own store" in cli("import", home.store.path, expect=1).err
    path = write(tmp_path / "a.eml", mail())
    assert "support" in cli("import", path, "--account", "other", expect=1).err


def test_an_unreadable_file_costs_only_itself(cli, home, tmp_path):
    write(tmp_path / "saved/b.eml", mail())
    (tmp_path / "saved/a.eml").symlink_to(tmp_path / "gone")
    done = cli("import", tmp_path / "saved", "--json", expect=1)
    assert (done.json["new"], skipped(done.json)) == (1, {"unreadable": 1})
    assert "a.eml cannot be read" in done.err


def test_exclusions_and_retention_apply(cli, home, tmp_path):
    home.configure(archive={"exclude": ["@clinic.test"], "retention_days": 30})
    old = mail("Long ago", subject="old", headers={"Date": "Mon, 1 Jan 2001 10:00:00 +0000"})
    path = write(tmp_path / "box", mboxrd([mail(sender="dr@clinic.test"), old, mail("Today")]))
    assert skipped(cli("import", path, "--json").json) == {"excluded": 1}
    texts = {subject: each.message.text.strip() for subject, each in stored(home).items()}
    assert texts == {"old": "", "Question": "Today"}


@pytest.mark.parametrize("date", [None, "Thu, 1 Jan 2099 10:00:00 +0000"])
def test_without_a_true_date_the_separators_counts(cli, home, tmp_path, date):
    cli("import", write(tmp_path / "box", takeout([mail(headers={"Date": date})])))
    assert stored(home)["Question"].received_at == datetime(2024, 1, 1, 10, tzinfo=UTC)


def test_an_oversize_mail_is_read_in_bounded_memory(tmp_path):
    path = write(tmp_path / "box", mboxrd([mail()]) + b"x" * 24_000_000 + b"\n" + mboxrd([mail()]))
    tracemalloc.start()
    try:
        sources = [found.source for found in found_in(path)]
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()
    assert [bool(source.oversize) for source in sources] == [True, False]


def test_an_interrupted_import_is_finished_by_the_next(cli, home, tmp_path, monkeypatch):
    path = write(tmp_path / "box", mboxrd([mail(subject=f"No {n}") for n in range(250)]))
    add = messages.add

    def fills_the_disk(tx, account, mails, **marks):
        added = add(tx, account, mails, **marks)
        if any(each.message.subject == "No 249" for each in mails):
            raise StoreError("The disk is full.")
        return added

    with monkeypatch.context() as patch:
        patch.setattr(importer.messages, "add", fills_the_disk)
        cli("import", path, expect=1)
    results = [cli("import", path, "--json").json for _ in range(2)]
    assert [(result["new"], result["known"]) for result in results] == [(50, 200), (0, 250)]
