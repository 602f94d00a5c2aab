"""Which folders are synced, and what the owner's mail program then does in them."""

import pytest

from mailhold.store.locations import Flags
from tests.support.dovecot import Mailbox
from tests.support.mails import mail
from tests.support.rig import account_entry
from tests.support.syncing import aged

READS = ("CAPABILITY", "LOGIN", "AUTHENTICATE", "ID ", "LIST", "STATUS", "EXAMINE", "NOOP")
READS += ("UID SEARCH", "UID FETCH", "LOGOUT")


@pytest.fixture(params=["CONDSTORE", "no CONDSTORE"])
def condstore(request, archive):
    if request.param != "CONDSTORE":
        archive.imap.hide_capability("CONDSTORE")
    return request.param == "CONDSTORE"


def listing(archive, *folders):
    lines = [f'* LIST ({marks}) "/" "{name}"' for name, marks in [("INBOX", ""), *folders]]
    archive.imap.answer("LIST", *lines, "TAG OK Done")


async def test_four_folders_are_read_and_nothing_changes(archive, mailbox, seed):
    mailbox.append(mail(subject="unfinished"), "Archive", ["\\Draft"])
    followed = ["Agent-Quarantine", "Archive", "INBOX", "Sent"]
    for folder in [*followed, "Trash", "Junk", "Drafts", "Projects"]:
        seed(folder, aged(folder, 200))
    await archive.sync(whole=True)
    assert archive.stored() == followed
    assert [name for name in followed if archive.mail(name).is_sent] == ["Sent"]
    assert [command for command in archive.imap.commands if not command.startswith(READS)] == []
    assert [mailbox.messages(name)[-1][1] for name in followed] == [set()] * 4


@pytest.mark.parametrize(
    ("sent", "spelled", "kept"),
    [
        ("Gesendete Elemente", "Gesendete Elemente", "Archiv"),
        ("Éléments envoyés", "&AMk-l&AOk-ments envoy&AOk-s", "Archives"),
        ("送信済み", "&kAFP4W4IMH8-", "[Gmail]/All Mail"),
    ],
)
async def test_unmarked_folders_are_found_by_name(archive, seed, sent, spelled, kept):
    for folder in (sent, kept, "Todos", "Papierkorb"):
        seed(folder, mail(subject=folder))
    listing(archive, *((name, "") for name in (spelled, kept, "Todos", "Papierkorb")))
    await archive.sync()
    assert archive.stored() == sorted([sent, kept]) and archive.mail(sent).is_sent


@pytest.mark.parametrize(
    ("marks", "expected"), [("\\Archive", ["Archive"]), ("", ["Archive", "Everything"])]
)
async def test_all_mail_may_show_spam_so_a_marked_archive_wins(archive, seed, marks, expected):
    for folder in ("Archive", "Everything"):
        seed(folder, mail(subject=folder))
    listing(archive, ("Archive", marks), ("Everything", "\\All"))
    await archive.sync()
    assert archive.stored() == expected


@pytest.mark.parametrize("mark", ["\\Sent", ""])
async def test_each_mail_programs_own_sent_folder_is_read(archive, seed, mark):
    names = ["Sent", "Sent Messages"]
    for folder in names:
        seed(folder, mail(subject=folder))
    listing(archive, *((name, mark) for name in names))
    await archive.sync()
    assert archive.stored() == names and all(archive.mail(name).is_sent for name in names)


@pytest.mark.parametrize("mark", ["\\Archive", "", "\\Noselect"])
async def test_an_archives_year_folders_are_read(archive, seed, mark):
    names = ["Archives/2019", "Archives/2024", "Archives/Private", "Taxes/2024"]
    seed("Archives")
    for folder in names:
        seed(folder, mail(subject=folder))
    listing(archive, ("Archives", mark), *((name, "") for name in names))
    await archive.sync()
    assert (archive.stored(), archive.handed()) == (names[:2], [])


async def test_a_named_archive_replaces_the_servers_and_a_misspelt_one_is_said(archive, seed):
    for folder in ("Archive", "Done", "INBOX"):
        seed(folder, aged(folder, 1))
    archive.home.configure(account={"folders": {"archive": "Dnoe"}})
    assert "folders.archive" in (await archive.sync(fails=True)).error
    archive.home.configure(account={"folders": {"archive": "done"}})
    await archive.sync()
    assert (archive.stored(), archive.handed()) == (["Done", "INBOX"], [])


async def test_a_folder_that_cannot_be_read_is_an_error_and_the_rest_is_synced(archive, seed):
    seed("Archive", mail(subject="kept"))
    archive.imap.answer('(EXAMINE|STATUS) "Sent"', "TAG NO No permission")
    assert "'Sent'" in (await archive.sync(fails=True)).error
    assert archive.stored() == ["kept"]


async def test_copies_are_one_message_and_namesakes_are_two(archive, seed):
    copied = mail(subject="copied", message_id="<1@x.test>")
    seed("INBOX", b"Received: by mx.test\r\n" + copied, copied.replace(b"Hello", b"Goodbye"))
    seed("Archive", copied)
    assert (await archive.sync()).tally.new == 2
    texts = archive.home.tamper("SELECT text FROM locations JOIN messages USING (position)")
    assert sorted(text.strip() for (text,) in texts) == ["Goodbye", "Hello", "Hello"]


async def test_moves_flags_and_expunges_are_followed(archive, mailbox, seed, condstore):
    seed("INBOX", *(mail(subject=subject) for subject in ("moved", "read", "deleted")))
    seed("Archive", mail(subject="starred"))
    await archive.sync()
    await archive.sync()
    ref = archive.mail("moved").ref
    mailbox.set_flags(2, ["\\Seen", "\\Answered"])
    mailbox.set_flags(1, ["\\Flagged"], "Archive")
    await archive.sync()
    assert archive.whereabouts("read").locations[0].flags == Flags.ANSWERED
    assert archive.whereabouts("starred").locations[0].flags == Flags.FLAGGED | Flags.UNREAD
    assert any("CHANGEDSINCE" in command for command in archive.imap.commands) == condstore

    mailbox.move(1, "INBOX", "Archive")
    mailbox.set_flags(3, ["\\Deleted"])
    # As many come as go, so the folder's size says nothing.
    seed("INBOX", mail(subject="new"), mail(subject="newer"))
    await archive.sync()
    assert (archive.places("moved"), archive.mail("moved").ref) == ([("Archive", 2)], ref)
    assert [s for s in archive.stored() if archive.whereabouts(s).is_gone] == ["deleted"]
    assert archive.mail("deleted").message.text.strip() == "Hello"
    assert archive.handed() == ["new", "newer"]


async def test_rebuilt_folders_keep_their_refs_and_miss_nothing(archive, mailbox, seed, condstore):
    folders = ("INBOX", "Archive")
    for folder in folders:
        seed(folder, aged(f"deleted {folder}", 5), aged(f"old {folder}", 300))
    await archive.sync(whole=True)
    for folder in folders:
        mailbox.set_flags(1, ["\\Deleted"], folder)
        seed(folder, aged(f"restored {folder}", 1))
        mailbox.append(mail(subject=f"new {folder}"), folder)
        mailbox.reset_uidvalidity(folder)
    assert (await archive.sync(whole=True)).tally.new == 4
    for folder in folders:
        assert archive.places(f"old {folder}") == [(folder, 1)]
        assert archive.whereabouts(f"deleted {folder}").is_gone
    assert (archive.handed(), archive.passed_over()) == (["new Archive", "new INBOX"], {})


async def test_a_pass_with_nothing_new_downloads_nothing(archive, seed, condstore):
    seed("INBOX", mail())
    seed("Archive", mail())
    await archive.sync(whole=True)
    assert (await archive.sync(whole=True)).tally.new == 0
    assert archive.downloads() == [1, 1]


@pytest.mark.parametrize("order", ["abc", "cba", "acb"])
async def test_a_thread_spans_folders_and_accounts(archive, mailbox, dovecot, smtp, order):
    other = Mailbox(dovecot)
    accounts = archive.home.config["platforms"]["email"]["accounts"]
    accounts.append(account_entry(other.address, dovecot.imaps_port, smtp, "sales"))
    archive.home.configure()
    where = {
        "a": ([mailbox, other], "Archive", None),
        "b": ([mailbox], "Sent", "<a@x.test>"),
        "c": ([other], "INBOX", "<b@x.test>"),
    }
    for name in order:
        boxes, folder, parent = where[name]
        raw = mail(subject=name, message_id=f"<{name}@x.test>", headers={"In-Reply-To": parent})
        for box in boxes:
            dovecot.seed(box.address, [raw], folder)
        await archive.sync()
    thread = await archive.home.reviewer.thread(archive.mail("c").thread_ref)
    assert sorted(each.message.subject for each in thread) == ["a", "b", "c"]
