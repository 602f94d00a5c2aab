"""The watcher against Dovecot, with the network and other servers' quirks put in between."""

import time
from functools import partial

import pytest

from mailhold.inbound import watch
from tests.support.dovecot import Mailbox
from tests.support.mails import mail
from tests.support.rig import account_entry
from tests.support.scripted_imap import ScriptedImap
from tests.support.waiting import eventually


class Subjects(list):
    """A handler that notes the subjects it is handed."""

    def __init__(self, home):
        self._home = home

    async def note(self, event):
        self.append(event.subject)

    async def reach(self, *subjects):
        await eventually(lambda: set(subjects) <= set(self))
        # Otherwise a stop could come first, and the mail would rightly be handed over again.
        await eventually(self._is_acknowledged)
        assert sorted(self) == sorted(subjects)

    async def _is_acknowledged(self):
        return not any(item.pending for item in await self._home.reviewer.unanswered())


@pytest.fixture
def seen(office):
    return Subjects(office)


@pytest.fixture(autouse=True)
def _quick_reconnects(monkeypatch):
    monkeypatch.setattr(watch, "LONGEST_RECONNECT", 0.05)


@pytest.fixture
def imap(office, dovecot):
    with ScriptedImap(dovecot.imap_port) as server:
        office.configure(account={"imap": {"port": server.port, "security": "none"}})
        yield server


def idling(imap):
    return eventually(lambda: imap.commands[-1:] == ["IDLE"])


def health(office, name="support"):
    [(ok, detail)] = office.tamper("SELECT ok, detail FROM health WHERE name = ?", name)
    return bool(ok), detail


async def test_idle_hands_over_each_mail_once_on_one_login(office, mailbox, dovecot, seen):
    starttls = {"port": dovecot.imap_port, "security": "starttls"}
    office.configure(email={"poll_interval": 3600}, account={"imap": starttls})
    async with office.connected(seen.note):
        for count, subject in enumerate("ab", 1):
            mailbox.deliver(mail(subject=subject))
            await seen.reach(*"ab"[:count])
    assert await eventually(mailbox.logins) == 1


@pytest.mark.parametrize("why", ["chosen", "no IDLE"])
async def test_polling_works_on_one_connection(office, mailbox, imap, seen, why):
    office.configure(email={"poll_interval": 0.05, "idle": why != "chosen"})
    if why == "no IDLE":
        imap.hide_capability("IDLE")
    async with office.connected(seen.note):
        mailbox.deliver(mail(subject="a"))
        await seen.reach("a")
        imap.commands.clear()
        await eventually(lambda: imap.commands.count('EXAMINE "INBOX" (CONDSTORE)') > 3)
    assert (seen, "IDLE" in imap.commands, imap.connections) == (["a"], False, 1)


@pytest.mark.parametrize("fault", ["bye", "cut", "silence"])
async def test_a_lost_connection_is_made_again(office, mailbox, imap, seen, monkeypatch, fault):
    if fault == "silence":
        office.configure(email={"poll_interval": 0.5})
        monkeypatch.setattr("mailhold.imap.session.IDLE_ANSWER_SECONDS", 1)
        monkeypatch.setattr("mailhold.inbound.watch.PATIENCE", 1)
    async with office.connected(seen.note):
        await idling(imap)
        {"bye": lambda: imap.push("* BYE Going down"), "cut": imap.cut, "silence": imap.stall}[
            fault
        ]()
        mailbox.deliver(mail(subject="a"))
        await seen.reach("a")
    assert imap.connections > 1


async def test_an_outage_shows_in_the_accounts_health(office, imap):
    async with office.connected():
        assert health(office) == (True, "IDLE")
        imap.refusing = True
        imap.cut()
        await eventually(lambda: not health(office)[0])
        imap.refusing = False
        await eventually(lambda: health(office)[0])


async def test_a_refused_inbox_is_an_error_and_sets_no_baseline(office, imap):
    imap.answer("EXAMINE", "TAG NO Unsafe login")
    adapter = office.adapter()
    assert not await adapter.connect()
    await adapter.disconnect()
    assert "Unsafe login" in health(office)[1]
    assert office.tamper("SELECT * FROM accounts") == []


async def test_a_refused_sent_folder_does_not_stop_the_inbox(office, mailbox, imap, seen):
    imap.answer('(EXAMINE|STATUS) "Sent"', "TAG NO No permission")
    async with office.connected(seen.note):
        mailbox.deliver(mail(subject="a"))
        await seen.reach("a")
    assert imap.connections == 1


async def test_each_account_fails_alone(office, mailbox, dovecot, smtp):
    other, events = Mailbox(dovecot), []
    accounts = office.config["platforms"]["email"]["accounts"]
    accounts.append(account_entry(other.address, dovecot.imaps_port, smtp, "sales"))
    office.configure(account={"password": "not-the-password"})
    adapter = office.adapter()
    adapter.set_message_handler(events.append)
    assert not await adapter.connect()
    other.deliver(mail())
    await eventually(lambda: events)
    await adapter.disconnect()
    assert events[0].account == "sales" and health(office, "sales")[0]
    assert not health(office)[0] and "not-the-password" not in health(office)[1]


async def test_a_rebuilt_folder_repeats_nothing_and_misses_nothing(office, mailbox, seen):
    mailbox.append(mail(subject="too old to archive"), received_at=time.time() - 400 * 86400)
    mailbox.append(mail(subject="history"), received_at=time.time() - 3600)
    async with office.connected(seen.note):
        mailbox.deliver(mail(subject="known"))
        await seen.reach("known")
    with mailbox.client() as owner:
        owner.select()
        owner.store("1", "+FLAGS", "\\Deleted")
        owner.expunge()
    mailbox.append(mail(subject="restored from a backup"), received_at=time.time() - 7200)
    mailbox.deliver(mail(subject="during the rebuild"))
    mailbox.reset_uidvalidity()
    async with office.connected(seen.note):
        mailbox.deliver(mail(subject="after"))
        await seen.reach("known", "during the rebuild", "after")
    assert len(office.tamper("SELECT * FROM events")) == 3


async def test_mail_moved_out_and_back_is_not_new(office, mailbox, seen):
    async with office.connected(seen.note):
        mailbox.deliver(mail(subject="a"))
        await seen.reach("a")
        with mailbox.client() as owner:
            for source, target in (("INBOX", "Archive"), ("Archive", "INBOX")):
                owner.select(source)
                assert owner.uid("MOVE", "1:*", target)[0] == "OK"
        mailbox.deliver(mail(subject="b"))
        await seen.reach("a", "b")
    assert len(office.tamper("SELECT * FROM events")) == 2


async def test_a_name_pointed_at_another_mailbox_gets_a_new_baseline(office, dovecot, seen):
    async with office.connected(seen.note):
        pass
    other = Mailbox(dovecot)
    other.deliver(mail(subject="history of the other"))
    office.configure(account={"address": other.address})
    async with office.connected(seen.note):
        other.deliver(mail(subject="new"))
        await seen.reach("new")
    assert len(office.tamper("SELECT * FROM events")) == 1


async def test_broken_and_oversize_mail_blocks_nothing_and_is_listed(office, mailbox, seen):
    office.configure(limits={"max_incoming_bytes": 20_000})
    async with office.connected(seen.note):
        mailbox.deliver_all(
            [
                mail(subject="=?unknown-8bit?q?caf=E9?="),
                b"\xff\xfe not a mail at all\r\n",
                mail("word\n" * 5000, subject="large"),
                mail(subject="last"),
            ]
        )
        await seen.reach("café", "last")
    reasons = " ".join(item.reason for item in await office.reviewer.unanswered())
    assert "max_incoming_bytes" in reasons and "one sender" in reasons


@pytest.mark.parametrize("fault", ["refuses", "gives nothing", "hangs up"])
async def test_a_mail_that_the_server_withholds_is_asked_for_again(
    office, mailbox, imap, seen, fault
):
    office.configure(email={"poll_interval": 0.2})
    if fault == "gives nothing":
        imap.nil_body(2)
    else:
        imap.fail_fetch(2, *(["* BYE Internal error"] if fault == "hangs up" else []))
    async with office.connected(seen.note):
        mailbox.deliver_all([mail(subject=subject) for subject in "abc"])
        await seen.reach("a", "c")
        with office.seemingly_served():
            assert "1 of its mails" in await eventually(partial(complaint, office))
        imap.heal()
        await seen.reach("a", "b", "c")


async def complaint(office):
    [account] = (await office.reviewer.status()).accounts
    return "hand over" in account.detail and account.detail


async def test_two_processes_watching_one_mailbox_make_one_event_a_mail(office, mailbox, seen):
    subjects = [str(n) for n in range(450)]
    async with office.connected(seen.note), office.connected(seen.note):
        mailbox.deliver_all([mail(subject=subject) for subject in subjects])
        await seen.reach(*subjects)
    assert len(office.tamper("SELECT * FROM events")) == 450


async def test_history_and_sent_mail_are_in_the_thread_of_a_new_mail(office, mailbox):
    mailbox.append(mail("First", message_id="<1@x.test>"), received_at=time.time() - 7200)
    ours = mail("Ours", sender=mailbox.address, headers={"References": "<1@x.test>"})
    mailbox.append(ours, "Sent", received_at=time.time() - 3600)

    async def whole_thread():
        thread = await office.reviewer.thread(draft.thread_ref)
        return len(thread) == 3 and [(m.message.text.strip(), m.is_sent) for m in thread]

    async with office.connected(lambda event: "Thanks"):
        mailbox.deliver(mail("Again", headers={"References": "<1@x.test>"}))
        [draft] = await office.drafts(1)
        assert await eventually(whole_thread) == [
            ("First", False),
            ("Ours", True),
            ("Again", False),
        ]
