"""With the switch on, nothing that an agent does makes mail leave."""

import inspect

import pytest
from structlog.testing import capture_logs

from mailhold import EmailAdapter, SendResult
from mailhold.errors import Refused
from mailhold.message.compose import Letter
from mailhold.outbound import relay
from mailhold.outbound.courier import Courier
from mailhold.outbound.proposal import Proposal
from mailhold.store import claims
from tests.support.mails import mail
from tests.support.rig import mail_seen_by

NOT_SENDING = {"connect", "disconnect", "set_message_handler"}
SEND_METHODS = [
    name
    for name, _ in inspect.getmembers(EmailAdapter, callable)
    if not name.startswith("_") and name not in NOT_SENDING
]


def call(adapter, name, tmp_path):
    """Call a public method with a fitting value for each argument that it requires."""
    (picture := tmp_path / "a.png").write_bytes(b"\x89PNG")
    values = {
        "to": "pat@customer.test",
        "body": "Hello",
        "image_url": "https://images.example.test/a.png",
        "file_path": picture,
        "images": [(str(picture), "A chart"), ("https://images.example.test/b.png", None)],
        "mime": mail(sender="support@example.test", to="pat@customer.test"),
    }
    method = getattr(adapter, name)
    required = [p for p in inspect.signature(method).parameters.values() if p.default is p.empty]
    return method(*(values[parameter.name] for parameter in required))


def test_reflection_finds_the_send_methods():
    assert {"send", "send_image", "send_document", "send_multiple_images"} < set(SEND_METHODS)


@pytest.mark.parametrize("release", ["none", "smtp"])
@pytest.mark.parametrize("name", SEND_METHODS)
async def test_every_public_method_holds(home, smtp, tmp_path, name, release):
    home.configure(email={"release": release})
    async with home.courier():
        result = await call(home.adapter(), name, tmp_path)
        [draft] = await home.reviewer.drafts()
    assert result == SendResult(success=True, message_id=None, draft_id=draft.id, state="held")
    assert smtp.connections == 0


@pytest.mark.parametrize("name", SEND_METHODS)
async def test_every_public_method_sends_in_live_mode(home, smtp, tmp_path, name):
    home.go_live()
    adapter = home.adapter()
    result = await call(adapter, name, tmp_path)
    await adapter.disconnect()
    [received] = smtp.received
    assert result.success
    assert f"Message-ID: {result.message_id}\r\n".encode() in received.raw
    assert b"\r\nAuto-Submitted: auto-generated\r\n" in b"\r\n" + received.raw


@pytest.mark.both_stores
async def test_a_running_courier_leaves_held_mail_alone(home, smtp):
    async with home.courier():
        draft = await home.hold()
        await home.courier_passes()
    assert (await home.reviewer.draft(draft.id)).state == "held"
    assert mail_seen_by(smtp) == []


@pytest.mark.parametrize(
    "reach",
    [
        lambda adapter: adapter._send_email("pat@customer.test", "Hello"),
        lambda adapter: adapter._send_email_with_attachment("pat@customer.test", "Hi", __file__),
        lambda adapter: adapter._send_live(Proposal("a", Letter("pat@customer.test", body="Hi"))),
    ],
)
async def test_the_backstops_raise_and_log_an_error(home, smtp, reach):
    adapter = home.adapter()
    with capture_logs() as logs, pytest.raises(RuntimeError, match="EMAIL_SUPPRESS_OUTBOUND"):
        await reach(adapter)
    assert [line["log_level"] for line in logs] == ["error"]
    assert (smtp.connections, await home.reviewer.drafts()) == (0, [])


async def test_the_private_methods_send_in_live_mode(home, smtp):
    home.go_live()
    adapter = home.adapter()
    assert (await adapter._send_email("pat@customer.test", "Hello")).message_id
    assert (await adapter._send_email_with_attachment("a@customer.test", "Hi", __file__)).message_id
    await adapter.disconnect()
    assert len(smtp.received) == 2


async def test_with_guard_and_backstop_broken_the_store_still_holds(home, smtp):
    adapter = home.adapter()
    adapter._switch_is_on = False
    result = await adapter.send("pat@customer.test", "Hello")
    assert (result.state, smtp.connections) == ("held", 0)
    assert [entry.action for entry in await home.reviewer.audit(result.draft_id)] == ["propose"]


async def test_draft_only_mode_allows_no_approval_and_no_login(home, smtp):
    home.configure(email={"release": "none"})
    draft = await home.hold()
    with pytest.raises(Refused, match="EMAIL_RELEASE"):
        await home.approve(draft)
    with pytest.raises(Refused):
        await Courier(home.settings, home.store).try_login(home.settings.accounts[0])
    assert smtp.connections == 0


@pytest.mark.both_stores
async def test_the_relay_does_nothing_with_a_claim_that_the_store_did_not_grant(home, smtp):
    draft = await home.approve(await home.hold())
    raw = (await home.reviewer.case(draft.id)).raw
    outcome = await relay.release(claims.Claim(draft, "made-up", raw), home.settings, home.store)
    assert "no unused claim" in outcome.detail

    [granted] = await home.store.write(claims.grant, home.settings)
    forged = claims.Claim(granted.draft, "made-up", raw)
    assert "no unused claim" in (await relay.release(forged, home.settings, home.store)).detail
    assert smtp.connections == 0


async def test_the_relay_checks_the_mode_again(home, smtp):
    await home.approve(await home.hold())
    [claim] = await home.store.write(claims.grant, home.settings)
    home.configure(email={"release": "none"})
    assert "draft-only" in (await relay.release(claim, home.settings, home.store)).detail
    assert smtp.connections == 0


async def test_one_warning_states_the_mode_and_each_held_mail_logs_one_line(home):
    with capture_logs() as logs:
        adapter = home.adapter()
        await adapter.send("pat@customer.test", "The vault code is 8841")
    assert [(line["log_level"], line["event"].split(":")[0]) for line in logs] == [
        ("warning", "approval mode"),
        ("info", "mail held"),
    ]
    assert "vault" not in str(logs)


@pytest.mark.both_stores
async def test_a_mail_that_cannot_be_stored_is_reported_as_a_failure(home, smtp):
    adapter = home.adapter()
    home.tamper("DROP TABLE draft_bytes")
    result = await adapter.send("pat@customer.test", "The vault code is 8841")
    assert (result.success, result.draft_id, smtp.connections) == (False, None, 0)
    assert "cannot be used" in result.error and "vault" not in result.error
    assert await home.reviewer.drafts() == []
