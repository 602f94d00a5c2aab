from functools import partial

import pytest

from mailhold import doctor
from mailhold.oauth.upkeep import keep_signed_in
from mailhold.operations import conditions
from mailhold.store import claims, notices
from tests.support.tasks import running
from tests.support.waiting import eventually

pytestmark = pytest.mark.on_sqlite

DISABLED = "535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled"


def upkeep(office):
    settings = office.settings
    return running(keep_signed_in(settings.account().oauth, settings, office.store))


async def told(office):
    found = await office.store.read(notices.after, 0)
    return ["".join(span.text for span in notice.text) for notice in found]


async def deferred(office, draft):
    now = await office.reviewer.draft(draft.id)
    return now if now.state == "approved" and now.error else None


async def test_mail_waits_through_an_outage(office, authority, smtp, sign_in, skip_ahead):
    sign_in()
    authority.outage = 503, "down"
    skip_ahead(office, hours=2)
    draft = await office.hold()
    async with office.courier(), upkeep(office):
        await office.approve(draft)
        assert "HTTP 503" in (await eventually(partial(deferred, office, draft))).error
        authority.outage = None
        skip_ahead(office, minutes=1)
        await office.reaches(draft, "sent")
    assert (len(smtp.received), await told(office)) == (1, [])


async def test_a_revoked_grant_is_told_once_and_mail_waits(office, authority, smtp, sign_in):
    sign_in()
    authority.revoke()
    draft = await office.hold()
    async with office.courier(), upkeep(office):
        await office.approve(draft)
        await eventually(partial(deferred, office, draft))
        await eventually(partial(told, office))
    office.tamper("UPDATE drafts SET release_at = 4102444800")
    async with upkeep(office), office.courier():
        await office.hold("Time for the upkeep to look again.")
        [notice] = await told(office)
        assert "mailhold login --account support" in notice
        assert not any(token in notice for token in authority.issued)
        assert smtp.received == []
        alerts = await office.store.read(conditions.of_accounts, office.settings)
        assert not any(alert.is_bad for alert in alerts)
        sign_in()
        await office.reaches(draft, "sent")
        assert len(smtp.received) == 1

        authority.revoke()
        await office.approve(await office.hold("Another."))

        async def is_told_again():
            return len(await told(office)) == 3

        await eventually(is_told_again)


async def test_a_lost_sign_in_is_told_each_time_and_so_is_its_end(office, sign_in):
    async def after_a_start(count):
        async def has_told():
            return len(await told(office)) >= count

        async with upkeep(office):
            await eventually(has_told)
        return [text.partition(":")[0] for text in await told(office)]

    await after_a_start(1)
    sign_in()
    await after_a_start(2)
    office.settings.account().oauth.token_file.unlink()
    assert await after_a_start(3) == ["Sign-in needed", "✅ Signed in", "Sign-in needed"]


async def test_a_sign_in_cuts_no_undo_window_short(office):
    office.configure(approvals={"undo_seconds": 60})
    await office.approve(draft := await office.hold())
    office.tamper("UPDATE drafts SET error = 'an earlier attempt: run mailhold login'")
    before = (await office.reviewer.draft(draft.id)).release_at
    await office.store.write(claims.retry_now, office.settings, "support", "mailhold login")
    assert (await office.reviewer.draft(draft.id)).release_at == before


@pytest.mark.parametrize("which", [0, 1])
async def test_our_tokens_are_our_own_credentials(office, authority, sign_in, which):
    sign_in()
    draft = await office.hold(f"As you asked: {authority.issued[which]}")
    assert "own credentials" in str(draft.warnings)
    assert authority.issued[which] not in str(draft.warnings)


async def findings(office):
    return {found.check: found for found in await doctor.examine(office.settings)}


async def test_doctor_leads_the_way(office, authority, smtp, sign_in):
    found = await findings(office)
    assert [found[name].result for name in ("oauth", "imap")] == ["failed", "skipped"]
    assert "mailhold login" in found["oauth"].detail

    sign_in()
    found = await findings(office)
    assert {found[name].result for name in ("oauth", "imap", "smtp")} == {"ok"}

    office.configure(account={"provider": "gmail"})
    authority.extra = {"refresh_token_expires_in": 604799}
    smtp.reply("auth", DISABLED)
    found = await findings(office)
    assert found["oauth"].result == "warning"
    assert "Testing" in found["oauth"].detail
    assert "Authenticated SMTP" in found["smtp"].detail

    authority.revoke()
    assert "after 7 days" in (await findings(office))["oauth"].detail


async def test_doctor_sends_a_microsoft_password_to_oauth(office, smtp):
    office.configure(account={"provider": "microsoft365", "oauth": None, "password": "secret"})
    smtp.reply("auth", DISABLED)
    found = await findings(office)
    assert "oauth: {client_id: ID}" in found["oauth"].detail
    assert "Use oauth" in found["smtp"].detail
