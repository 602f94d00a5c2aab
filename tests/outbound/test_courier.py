import pytest

from mailhold.errors import Refused
from tests.support.mails import mail
from tests.support.rig import OWNER, mail_seen_by
from tests.support.smtp import SmtpSink
from tests.support.waiting import eventually


async def attempt(home, state, **options):
    async with home.courier():
        return await home.reaches(await home.approve(await home.hold(**options)), state)


async def test_an_approval_can_be_undone_within_its_window(home, smtp, skip_ahead):
    home.configure(approvals={"undo_seconds": 600})
    async with home.courier():
        undone, kept = [await home.approve(await home.hold(text)) for text in ("One", "Two")]
        back = await home.reviewer.undo(undone.id, OWNER)
        assert (back.state, back.decided_by, smtp.connections) == ("held", None, 0)
        skip_ahead(home, seconds=601)
        await home.reaches(kept, "sent")
        with pytest.raises(Refused, match="already sent"):
            await home.reviewer.undo(kept.id, OWNER)
    assert len(smtp.received) == 1


async def test_nothing_leaves_within_the_undo_window(home, smtp):
    home.configure(approvals={"undo_seconds": 600})
    draft = await home.approve(await home.hold())
    home.configure(approvals={"undo_seconds": 0})
    async with home.courier():
        await home.courier_passes()
    assert ((await home.reviewer.draft(draft.id)).state, mail_seen_by(smtp)) == ("approved", [])


async def test_a_draft_expires_unasked(home):
    home.configure(approvals={"expire_hours": 0.0001})
    async with home.courier():
        await home.reaches(await home.hold(), "expired")


async def test_a_pause_stops_sending_but_not_approving(home, smtp, skip_ahead):
    sentinel = await home.hold("Its expiry shows that the courier has looked")
    skip_ahead(home, hours=71)
    await home.reviewer.pause(OWNER)
    draft = await home.approve(await home.hold())
    skip_ahead(home, hours=2)
    async with home.courier():
        await home.reaches(sentinel, "expired")
        assert (await home.reviewer.draft(draft.id)).attempts == smtp.connections == 0
        await home.reviewer.resume(OWNER)
        await home.reaches(draft, "sent")


async def test_a_pause_stops_a_mail_that_has_not_reached_data(home, smtp):
    fault = smtp.stall("rcpt")
    async with home.courier():
        draft = await home.approve(await home.hold())
        await eventually(lambda: fault.reached)
        await home.reviewer.pause(OWNER)
        fault.release()
        await home.reaches(draft, "approved")
    assert "DATA" not in smtp.commands


async def test_one_refused_recipient_stops_the_mail_for_all(home, smtp):
    smtp.refuse("gone@customer.test")
    draft = await attempt(home, "failed", cc=["gone@customer.test"])
    assert "gone@customer.test" in draft.error and "550" in draft.error
    assert "DATA" not in smtp.commands

    smtp.heal()
    async with home.courier():
        again = await home.reviewer.retry(draft.id, OWNER)
        assert (again.state, again.error) == ("held", None)
        await home.reaches(await home.approve(again), "sent")
    assert len(smtp.received) == 1


@pytest.mark.parametrize(
    ("stage", "reply"),
    [
        *((stage, "451 Later") for stage in ("auth", "mail", "rcpt", "data", "dot")),
        ("greeting", "421 Busy"),
        *((stage, None) for stage in ("greeting", "auth", "mail", "rcpt")),
    ],
)
async def test_what_surely_did_not_leave_is_tried_again(home, smtp, skip_ahead, stage, reply):
    fault = smtp.reply(stage, reply) if reply else smtp.drop(stage)

    async def deferred():
        now = await home.reviewer.draft(draft.id)
        return now.state == "approved" and now.error

    async with home.courier():
        draft = await home.approve(await home.hold())
        await eventually(deferred)
        fault.release()
        skip_ahead(home, seconds=30)
        assert (await home.reaches(draft, "sent")).error is None
    assert len(smtp.received) == 1


@pytest.mark.parametrize("stage", ["mail", "data", "dot"])
async def test_a_lasting_refusal_fails_with_the_servers_words(home, smtp, stage):
    smtp.reply(stage, "554 5.7.1 Not today")
    assert "554 5.7.1 Not today" in (await attempt(home, "failed")).error


async def test_a_wrong_password_fails_without_showing_it(home, smtp):
    home.configure(account={"password": "hunter2-ö"})
    error = (await attempt(home, "failed")).error
    assert "login" in error and "hunter2" not in error


async def test_missing_starttls_is_never_a_reason_to_go_on_in_plain_text(home, smtp):
    smtp.offers_starttls = False
    assert "STARTTLS" in (await attempt(home, "failed")).error
    assert [command.split()[0] for command in smtp.commands if command != "QUIT"] == ["EHLO"]


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_certificates_are_checked(home, security):
    with SmtpSink(security) as server:
        home.configure(account={"smtp": {"port": server.port, "security": security}})
        await attempt(home, "sent", body="Trusted")
        home.configure(account={"ca_file": None})
        assert "ca_file" in (await attempt(home, "failed", body="Not trusted")).error
        assert len(server.logins) == len(server.received) == 1


async def test_an_address_that_is_not_ascii_goes_with_smtputf8(home, smtp):
    await attempt(home, "sent", to="jörg@customer.test")
    [received] = smtp.received
    assert received.recipients == ["jörg@customer.test"] and "SMTPUTF8" in received.options


async def test_a_stuck_connection_holds_up_its_own_thread_only(home, smtp):
    ref = home.receive(mail())
    fault = smtp.stall("mail", times=1)
    async with home.courier():
        await home.approve(await home.hold("First", reply_to=ref))
        await eventually(lambda: fault.reached)
        second = await home.approve(await home.hold("Second", reply_to=ref))
        await home.courier_passes()
        assert mail_seen_by(smtp) == []
        fault.release()
        await home.reaches(second, "sent")
    assert [b"First" in received.raw for received in mail_seen_by(smtp)] == [True, False]
