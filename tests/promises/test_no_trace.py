"""Reading changes nothing in the mailbox."""

from tests.support.mails import mail
from tests.support.scripted_imap import ScriptedImap
from tests.support.waiting import eventually

READ_ONLY = ("CAPABILITY", "LOGIN", "AUTHENTICATE", "ID ", "LIST", "STATUS", "EXAMINE", "NOOP")
READ_ONLY += ("UID SEARCH", "UID FETCH", "IDLE", "DONE", "LOGOUT")


async def test_watching_sends_only_commands_that_read_and_leaves_flags_alone(
    office, mailbox, dovecot
):
    mailbox.append(mail(subject="old and unread"))
    mailbox.append(mail(subject="old and flagged"), flags=["\\Flagged"])
    mailbox.append(mail(subject="sent"), "Sent")
    with ScriptedImap(dovecot.imap_port) as imap:
        office.configure(account={"imap": {"port": imap.port, "security": "none"}})
        async with office.connected(lambda event: "Thanks"):
            mailbox.deliver(mail(subject="new"))
            await office.drafts(1)
            await eventually(lambda: len(office.tamper("SELECT ref FROM messages")) == 4)
    assert [command for command in imap.commands if not command.startswith(READ_ONLY)] == []
    assert [flags for _, flags in mailbox.messages()] == [set(), {"\\Flagged"}, set()]
    assert [flags for _, flags in mailbox.messages("Sent")] == [set()]
