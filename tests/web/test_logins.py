"""Logins over time, and what the page believes behind a proxy."""

import pytest

from mailhold.approvals import web
from tests.support.browser import client_of, read, stranger_to, texts
from tests.support.rig import OWNER

PUBLIC = "review.example.test"


async def test_a_login_is_renewed_from_the_page_and_the_old_cookie_ends(home, skip_ahead):
    async with client_of(home) as client:
        assert texts(await read(client, "/"), "#banners p") == []
        skip_ahead(home, days=24)
        assert "Renew it" in texts(await read(client, "/"), "#banners p")[0]
        [old] = client.cookies.values()
        assert (await client.post("/renew", data={"csrf": "wrong"})).status_code == 403
        await client.post("/renew", data={"csrf": client.csrf})
        assert await home.reviewer.logins.holder(old) is None
        skip_ahead(home, days=20)
        assert texts(await read(client, "/"), "#banners p") == []
    last = (await home.reviewer.audit())[-1]
    assert (last.action, last.actor) == ("renew-login", "web:owner")


async def test_only_a_live_session_can_be_renewed(home, skip_ahead):
    reviewer = home.reviewer
    revoked, expired = [
        await reviewer.logins.log_in(await reviewer.logins.link_token(it)) for it in "ab"
    ]
    await reviewer.logins.revoke("a", OWNER)
    assert await reviewer.logins.renew(revoked) is None
    assert await reviewer.logins.renew(await reviewer.logins.link_token("c")) is None
    skip_ahead(home, days=31)
    assert await reviewer.logins.renew(expired) is None
    assert await reviewer.logins.current() == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": f"https://{PUBLIC}"}, 303),
        ({"Origin": f"http://{PUBLIC}"}, 403),
        ({"Origin": f"http://{PUBLIC}", "X-Forwarded-Proto": "http"}, 403),
        ({"Origin": "https://other.test", "X-Forwarded-Host": "other.test"}, 403),
        ({"Host": "other.test", "X-Forwarded-Host": PUBLIC, "Forwarded": f"host={PUBLIC}"}, 400),
        ({"X-Forwarded-Proto": "http", "X-Forwarded-Prefix": "/x", "X-Forwarded-User": "bo"}, 303),
    ],
)
async def test_the_public_address_counts_and_no_forwarded_header_does(home, headers, status):
    home.configure(approvals={"web": {"url": f"https://{PUBLIC}"}})
    form = {"token": await home.reviewer.logins.link_token("ann")}
    async with web.serve(home.reviewer, lambda: True), stranger_to(home) as client:
        answer = await client.post("/login", data=form, headers={"Host": PUBLIC, **headers})
    assert answer.status_code == status
    if status == 303:
        assert answer.headers["location"] == "/" and "; Secure" in answer.headers["set-cookie"]
        assert [login.person for login in await home.reviewer.logins.current()] == ["ann"]
