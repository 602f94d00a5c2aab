import asyncio
import errno
import stat
import sys
import threading

import pytest

from mailhold import imap
from mailhold.errors import MailholdError
from mailhold.oauth import SignInNeeded, access, access_token, token_file
from tests.support.waiting import eventually

pytestmark = pytest.mark.on_sqlite


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


async def open_inbox(office):
    async with imap.connect(office.settings.account().imap) as session:
        await session.examine("INBOX")


async def test_a_token_is_renewed_once_before_it_expires(office, authority, sign_in, skip_ahead):
    oauth = sign_in()
    await open_inbox(office)
    assert authority.refreshes == 0
    skip_ahead(office, minutes=56)
    await asyncio.gather(*(open_inbox(office) for _ in range(4)))
    assert authority.refreshes == 1
    assert token_file.read(oauth).refresh_token == authority.issued[-1]
    assert stat.S_IMODE(oauth.token_file.stat().st_mode) == 0o600
    assert stat.S_IMODE(oauth.token_file.parent.stat().st_mode) == 0o700


@pytest.mark.slow
async def test_processes_renew_once_between_them(office, authority, sign_in):
    stale = await access_token(sign_in())
    script = (
        "import asyncio; from mailhold import config, oauth; from mailhold.oauth import authority\n"
        "grant = config.load_settings().account().oauth; print(flush=True)\n"
        "print(asyncio.run(oauth.access_token(grant, refused=input())))"
    )
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    both = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", script, **pipes) for _ in "ab"
    ]
    for process in both:
        await process.stdout.readline()
    # Long enough for the other to ask too, if nothing held it back.
    authority.on_refresh = lambda: threading.Event().wait(0.3)
    said = await asyncio.gather(*(process.communicate(f"{stale}\n".encode()) for process in both))
    assert {out.decode().strip() for out, _ in said} == {authority.issued[-2]}
    assert authority.refreshes == 1


async def test_a_refresh_token_that_is_not_rotated_is_kept(authority, sign_in):
    authority.rotates = False
    token = await access_token(oauth := sign_in())
    for _ in range(2):
        token = await access_token(oauth, refused=token)
    assert authority.refreshes == 2
    assert authority.owner_of(token)


async def test_a_token_refused_early_is_renewed(office, authority, smtp, sign_in):
    sign_in()
    authority.withdraw_access_tokens()
    await open_inbox(office)
    authority.withdraw_access_tokens()
    draft = await office.hold()
    async with office.courier():
        await office.approve(draft)
        await office.reaches(draft, "sent")
    assert (authority.refreshes, smtp.challenge_answers, len(smtp.received)) == (2, [b""], 1)


async def test_a_server_that_takes_no_token_costs_one_renewal(office, authority, sign_in):
    authority.user = "somebody-else@example.test"
    sign_in()
    with pytest.raises(imap.LoginRefused, match="as that user"):
        await open_inbox(office)
    assert authority.refreshes == 1


@pytest.mark.parametrize(
    "outage",
    [
        (503, "<html>down</html>"),
        (500, {"error": "invalid_grant"}),
        (429, {"error": "too_many_requests"}),
        (400, {"error": "temporarily_unavailable"}),
        (200, "<html>Log in to the hotel's network</html>"),
        (200, {"access_token": "a\r\nb", "refresh_token": "c"}),
        (200, {"expires_in": "soon"}),
        (404, []),
    ],
)
async def test_an_outage_is_not_a_revocation(office, authority, sign_in, skip_ahead, outage):
    token = await access_token(oauth := sign_in())
    authority.outage = outage
    skip_ahead(office, minutes=56)
    assert await access_token(oauth) == token
    skip_ahead(office, minutes=5)
    with pytest.raises(MailholdError, match="The authorisation server") as caught:
        await access_token(oauth)
    assert not isinstance(caught.value, SignInNeeded)
    authority.outage = None
    assert await access_token(oauth) == authority.issued[-2] != token


async def test_a_revoked_grant_is_not_asked_about_again_and_again(authority, sign_in):
    token = await access_token(oauth := sign_in())
    authority.revoke()
    for refused in (token, token, None):
        with pytest.raises(SignInNeeded, match="mailhold login --account support") as caught:
            await access_token(oauth, refused)
    assert authority.refreshes == 1
    assert "The token *** has expired" in str(caught.value)


async def test_a_refusal_that_is_lifted_needs_no_sign_in(authority, sign_in, monkeypatch):
    monkeypatch.setattr(access, "DENIED_RETRY_SECONDS", 0)
    token = await access_token(oauth := sign_in())
    authority.outage = 400, {"error": "invalid_grant"}
    with pytest.raises(SignInNeeded):
        await access_token(oauth, token)
    authority.outage = None
    assert await access_token(oauth) != token


async def test_a_full_disk_shows_before_a_refresh_token_is_spent(authority, sign_in, monkeypatch):
    token = await access_token(oauth := sign_in())
    with monkeypatch.context() as patch:
        patch.setattr(token_file.os, "fsync", full_disk)
        with pytest.raises(MailholdError, match="No space left"):
            await access_token(oauth, token)
    assert authority.refreshes == 0
    assert await access_token(oauth, token) != token


@pytest.mark.parametrize("signs_in_meanwhile", [False, True])
async def test_tokens_that_could_not_be_written_are_written_later(
    authority, sign_in, monkeypatch, signs_in_meanwhile
):
    token = await access_token(oauth := sign_in())
    with monkeypatch.context() as patch:
        patch.setattr(token_file, "write", full_disk)
        for _ in range(2):
            token = await access_token(oauth, token)
        assert await access_token(oauth) == token
    if signs_in_meanwhile:
        sign_in()
    assert await access_token(oauth) == authority.issued[-2]
    assert token_file.read(oauth).refresh_token == authority.issued[-1]


async def test_a_crash_before_the_rename_loses_nothing(authority, sign_in):
    token = await access_token(oauth := sign_in())
    before = oauth.token_file.read_bytes()
    renewed = await access_token(oauth, token)
    oauth.token_file.rename(oauth.token_file.with_suffix(".new"))
    oauth.token_file.write_bytes(before)
    assert await access_token(oauth, token) == renewed
    assert authority.refreshes == 1


async def test_a_half_written_file_is_passed_over(authority, sign_in):
    token = await access_token(oauth := sign_in())
    oauth.token_file.with_suffix(".new").write_bytes(oauth.token_file.read_bytes()[:99])
    assert authority.owner_of(await access_token(oauth, token))


async def test_a_cancelled_caller_does_not_drop_a_rotated_token(authority, sign_in):
    token, go_on = await access_token(oauth := sign_in()), threading.Event()
    authority.on_refresh = lambda: go_on.wait(20)
    caller = asyncio.create_task(access_token(oauth, token))
    await eventually(lambda: authority.refreshes)
    caller.cancel()
    await asyncio.wait([caller])
    go_on.set()
    await eventually(lambda: token_file.read(oauth).access_token != token)


async def test_tokens_never_go_to_another_authorisation_server(office, authority, sign_in):
    sign_in()
    office.configure(account={"oauth": {"token_url": f"{authority.url}/other"}})
    with pytest.raises(SignInNeeded, match="has changed"):
        await access_token(office.settings.account().oauth)


@pytest.mark.parametrize("content", [b"", b"{}", b"\xff\xfe{\0", b'{"access_token": "at.kept"}'])
async def test_a_damaged_file_asks_for_a_sign_in(sign_in, content):
    (oauth := sign_in()).token_file.write_bytes(content)
    with pytest.raises(SignInNeeded, match=r"support\.json is damaged\.$"):
        await access_token(oauth)
