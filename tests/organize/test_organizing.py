"""Marks and moves against Dovecot, through the mail routes and with faults on the wire."""

import asyncio
import re

import pytest

from mailhold import imap
from mailhold.errors import Forbidden
from mailhold.organize import RemovalLimit, organizing, upkeep
from tests.support.http_door import http_agent
from tests.support.mail_routes import Routes
from tests.support.mails import mail
from tests.support.scripted_imap import ScriptedImap
from tests.support.syncing import Archive
from tests.support.tasks import running
from tests.support.waiting import eventually

both_ways = pytest.mark.parametrize("way", ["MOVE", "COPY"])


class Desk(Archive):
    def __init__(self, home, server, mailbox):
        super().__init__(home, server)
        self.mailbox = mailbox
        home.configure(account={"access": "organize"})

    async def fill(self, *subjects, way="MOVE", **options):
        if way == "COPY":
            self.imap.hide_capability("MOVE")
        self.mailbox.deliver_all([mail(subject=subject, **options) for subject in subjects])
        await self.sync(whole=True)
        return [self.mail(subject).ref for subject in subjects]

    def held_in(self, folder="INBOX"):
        """Each mail's subject, followed by its flags."""
        return [
            " ".join([re.search(rb"Subject: (\w+)", raw)[1].decode(), *sorted(flags)])
            for raw, flags in self.mailbox.messages(folder)
        ]

    def organizing(self):
        return organizing(self.home.settings.account(), self.home.store)

    async def move(self, *subjects, box="archive"):
        async with self.organizing() as organizer:
            mails = [self.mail(subject) for subject in subjects]
            return await organizer.move(mails, box, by="test", limit=RemovalLimit(100, share=1))


@pytest.fixture
def desk(office, dovecot, mailbox):
    with ScriptedImap(dovecot.imap_port) as server:
        yield Desk(office, server, mailbox)


@both_ways
@pytest.mark.both_stores
async def test_moves_reach_the_server_and_refs_survive_them(desk, way):
    a, _, _ = await desk.fill("a", "b", "c", way=way)
    with desk.mailbox.client() as owner:
        owner.select()
        owner.uid("STORE", "3", "+FLAGS", "(\\Deleted)")
    async with http_agent(desk.home) as client:
        routes = Routes(client)
        for box, folder in [("archive", "Archive"), ("Später", "Später"), ("inbox", "INBOX")]:
            await routes("move", message_refs=[a], destination_box=box)
            assert desk.held_in(folder)[-1] == "a"
            assert (await routes.peek(a))["box"] == box
            await desk.sync()
            assert (await routes.peek(a))["box"] == box
    assert desk.held_in() == ["b", "c \\Deleted", "a"]
    assert desk.held_in("Archive") == desk.held_in("Später") == desk.handed() == []
    assert any(command.startswith(f"UID {way}") for command in desk.imap.commands)


@pytest.mark.both_stores
async def test_marks_reach_the_server_but_reading_does_not(desk):
    a, b = await desk.fill("a", "b")
    async with http_agent(desk.home) as client:
        routes = Routes(client)
        await routes("read", message_ref=a)
        await routes("mark", message_refs=[b], read=True, answered=True)
        assert desk.held_in() == ["a", "b \\Answered \\Seen"]
        assert await routes.subjects(read_state="unread") == []
        desk.mailbox.set_flags(2, [])
        await desk.sync()
        assert await routes.subjects(read_state="unread", answered_state="unanswered") == ["b"]
        desk.imap.answer("UID STORE", "TAG OK")
        assert "did not keep" in await routes.refused(502, "mark", message_refs=[b], read=True)
        assert (await routes.peek(b))["unread"]


@pytest.mark.parametrize("access", ["organize", "read-only"])
async def test_only_with_organize_does_anything_change(desk, access):
    desk.home.configure(account={"access": access, "save_sent": False})
    home, (a, b) = desk.home, await desk.fill("a", "b")
    async with http_agent(home) as client, home.courier():
        routes = Routes(client)
        reply = (await routes("reply", message_ref=a, body_content="Yes"))["message"]
        await routes("mark", message_refs=[b], read=True, archived=True)
        assert home.tamper("SELECT * FROM owed_flags") == []
        draft = await home.approve(await home.reviewer.draft(reply["message_ref"]))
        await home.reaches(draft, "sent")
    if access == "organize":
        desk.imap.answer("SELECT", "TAG NO [UNAVAILABLE] Later", times=1)
        async with home.connected():
            await eventually(lambda: desk.held_in() == ["a \\Answered"])
        assert desk.held_in("Archive") == ["b \\Seen"]
    else:
        assert (desk.held_in(), home.tamper("SELECT * FROM owed_flags")) == (["a", "b"], [])
        with pytest.raises(Forbidden):
            await desk.move("a")
        assert not [c for c in desk.imap.commands if re.match("SELECT|CREATE|UID [^FS]", c)]


async def test_limits_and_closed_folders_refuse_before_any_move(desk):
    desk.mailbox.append(mail(subject="ours"), "Outbox")
    desk.home.configure(
        limits={"max_removals_per_hour": 12}, account={"folders": {"sent": "Outbox"}}
    )
    refs = await desk.fill(*(f"m{n}" for n in range(15)))
    async with http_agent(desk.home) as client:
        routes = Routes(client)
        assert "the limit is 10" in await routes.refused(502, "archive", message_refs=refs[:11])
        await routes.refused(502, "move", message_refs=refs[:1], destination_box="outbox")
        await routes.refused(502, "archive", message_refs=[desk.mail("ours").ref])
        assert len(desk.held_in()) == 15
        await routes("archive", message_refs=refs[:10])
        assert "per_hour" in await routes.refused(429, "archive", message_refs=refs[10:13])
        assert len(desk.held_in()) == 5
        await routes("move", message_refs=refs[:10], destination_box="inbox")
        desk.imap.hide_capability("MOVE")
        desk.imap.hide_capability("UIDPLUS")
        assert "neither MOVE" in await routes.refused(502, "archive", message_refs=refs[:1])
    assert (len(desk.held_in()), desk.held_in("Archive")) == (15, [])


@both_ways
@pytest.mark.parametrize("answer", ["TAG OK Done", "TAG NO [OVERQUOTA] Full"])
async def test_a_move_that_did_not_happen_is_reported_and_removes_nothing(desk, way, answer):
    [a] = await desk.fill("a", way=way)
    desk.imap.answer(f"UID {way}", answer)
    assert ("Full" if "NO" in answer else "no copy") in (await desk.move("a"))[a]
    assert (desk.held_in(), desk.places("a")) == (["a"], [("INBOX", 1)])


async def test_a_damaged_copy_does_not_cost_the_original(desk):
    [a] = await desk.fill("a", way="COPY")
    desk.imap.rewrite(rb"\r\nHello\r\n", b"\r\nHullo\r\n")
    assert list(await desk.move("a")) == [a]
    assert desk.held_in() == ["a"]


async def test_a_uid_that_now_names_other_mail_is_left_alone(desk):
    a, _ = await desk.fill("a", "b", headers={"Message-ID": None})
    desk.mailbox.move(1, "INBOX", "Mine")
    desk.mailbox.reset_uidvalidity()
    assert list(await desk.move("a")) == [a]
    assert desk.held_in() == ["b"]
    [c] = await desk.fill("c")
    desk.home.tamper("DELETE FROM locations WHERE uid = 1")
    desk.home.tamper("UPDATE locations SET uid = 1")
    assert list(await desk.move("c")) == [c]
    assert desk.held_in() == ["b", "c"]


@both_ways
async def test_mails_that_share_an_id_are_told_apart(desk, way):
    await desk.fill("a", "b", "c", way=way, message_id="<same@customer.test>")
    assert await desk.move("c", "a") == {}
    assert (desk.places("a"), desk.places("c")) == ([("Archive", 1)], [("Archive", 2)])
    assert desk.held_in() == ["b"]


@pytest.mark.parametrize(
    ("way", "command"),
    [("MOVE", "UID MOVE"), ("MOVE", "EXAMINE")]
    + [("COPY", command) for command in ("UID COPY", "EXAMINE", "UID STORE", "UID EXPUNGE")],
)
async def test_a_move_cut_short_is_finished_without_loss_or_a_double(desk, way, command):
    await desk.fill("a", "b", way=way)
    desk.imap.answer(command, "* BYE Gone", times=1)
    with pytest.raises(imap.ImapError):
        await desk.move("a")
    assert await desk.move("a") == {}
    assert (desk.held_in(), desk.held_in("Archive")) == (["b"], ["a"])
    assert desk.places("a") == [("Archive", 1)]


async def test_the_service_finishes_a_half_done_copy_unasked(desk):
    await desk.fill("a", way="COPY")
    desk.imap.answer("UID STORE", "* BYE Gone", times=1)
    with pytest.raises(imap.ImapError):
        await desk.move("a")
    desk.home.tamper("UPDATE moves SET at = at - 60")
    async with running(upkeep.run(desk.home.settings.account(), desk.home.store)):
        await eventually(lambda: desk.places("a") == [("Archive", 1)])
    assert (desk.held_in(), desk.held_in("Archive")) == ([], ["a"])


async def test_nothing_is_ever_removed_from_all_mail(desk):
    desk.imap.rewrite(rb"\\Archive\b", rb"\\All")
    await desk.fill("a")
    assert await desk.move("a") == await desk.move("a", box="inbox") == {}
    assert desk.held_in() == desk.held_in("Archive") == ["a"]


@both_ways
async def test_moves_at_once_do_not_collide_and_round_trips_do_not_grow(desk, way):
    many = [f"m{n}" for n in range(30)]
    await desk.fill("a", "b", *many, way=way)
    assert await asyncio.gather(desk.move("a"), desk.move("a")) == [{}, {}]
    counts = []
    for subjects in (["b"], many):
        desk.imap.commands.clear()
        assert await desk.move(*subjects) == {}
        counts.append(sum(command != "LOGOUT" for command in desk.imap.commands))
    assert counts[0] == counts[1]
    assert desk.held_in("Archive") == ["a", "b", *many]
