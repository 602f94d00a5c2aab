"""The courier against Postfix, which delivers to mailboxes on a Dovecot."""

import email
import os

import pytest

from tests.support import postfix as instance
from tests.support.dovecot import Mailbox
from tests.support.needs import missing
from tests.support.waiting import eventually

pytestmark = pytest.mark.peers


@pytest.fixture(scope="module")
def postfix():
    if not instance.MASTER.exists():
        missing("Postfix", instance.INSTALL)
    if os.geteuid() != 0:
        pytest.skip("Only root can start Postfix.")
    with instance.Postfix() as server:
        yield server


@pytest.fixture
def pat(home, postfix):
    home.configure(account={"smtp": {"port": postfix.port}})
    return Mailbox(postfix.dovecot)


async def attempt(home, state, *args, **options):
    async with home.courier():
        return await home.reaches(await home.approve(await home.hold(*args, **options)), state)


@pytest.mark.parametrize("security", ["starttls", "tls"])
async def test_the_approved_bytes_arrive_and_bcc_stays_hidden(home, postfix, pat, security):
    port = postfix.tls_port if security == "tls" else postfix.port
    home.configure(account={"smtp": {"port": port, "security": security}})
    hidden = Mailbox(postfix.dovecot)
    body = f"Grüße\n.\n..two\nFrom here\n{'long ' * 400}"
    draft = await attempt(home, "sent", body, to=pat.address, bcc=[hidden.address])
    [(approved,)] = home.tamper("SELECT raw FROM draft_bytes")
    [(raw, _)] = await eventually(pat.messages)
    assert raw.partition(b"\r\n\r\n")[2] == approved.partition(b"\r\n\r\n")[2]
    assert email.message_from_bytes(raw)["Message-ID"] == draft.message_id
    assert hidden.address.encode() not in raw and len(await eventually(hidden.messages)) == 1


async def test_one_refused_recipient_stops_the_mail_for_all(home, pat):
    draft = await attempt(home, "failed", to=pat.address, cc=["lee@elsewhere.test"])
    assert "lee@elsewhere.test" in draft.error and "Relay access denied" in draft.error
    assert pat.messages() == []


async def test_a_wrong_password_fails(home, pat):
    home.configure(account={"password": "hunter2"})
    assert "login" in (await attempt(home, "failed", to=pat.address)).error


async def test_a_mail_over_the_size_limit_fails_and_holds_up_no_other(home, pat):
    draft = await attempt(home, "failed", "word\n" * instance.MOST_BYTES, to=pat.address)
    assert "size" in draft.error
    await attempt(home, "sent", to=pat.address)


async def test_too_many_recipients_is_said_and_not_tried_for_days(home, pat):
    others = [f"cc{n}@example.test" for n in range(instance.MOST_RECIPIENTS)]
    assert "Split" in (await attempt(home, "failed", to=pat.address, cc=others)).error
    assert pat.messages() == []


async def test_a_rate_limit_leaves_the_mail_waiting(home, postfix, pat, skip_ahead):
    home.configure(account={"smtp": {"port": postfix.rationed_port}})
    await attempt(home, "sent", "One", to=pat.address)

    async def waiting():
        now = await home.reviewer.draft(second.id)
        return now.state == "approved" and now.error

    async with home.courier():
        second = await home.approve(await home.hold("Two", to=pat.address))
        assert "sending limit" in await eventually(waiting)
    home.configure(account={"smtp": {"port": postfix.port}})
    skip_ahead(home, minutes=5)
    async with home.courier():
        await home.reaches(second, "sent")
    await eventually(lambda: len(pat.messages()) == 2)
