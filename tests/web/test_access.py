"""Who gets in, and what a request must pass."""

import asyncio
import logging
import signal
import socket
import subprocess
import sys

import pytest

from mailhold.approvals import web
from mailhold.approvals.web.links import base_url, login_url
from mailhold.errors import Refused
from tests.support.browser import client_of, decide, new_link, stranger_to
from tests.support.mails import mail


def port_of(home):
    return home.settings.approvals.web.port


async def answer_to_headers_alone(home, path, *headers):
    """The status that a POST gets while none of its body has been sent."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port_of(home))
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", *headers]
    form = "Content-Type: application/x-www-form-urlencoded"
    writer.write("\r\n".join([*lines, form, "", ""]).encode())
    try:
        return int((await asyncio.wait_for(reader.readline(), 10)).split()[1])
    finally:
        writer.close()


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ({"host": "0.0.0.0"}, "http://127.0.0.1:9"),
        ({"host": "::"}, "http://[::1]:9"),
        ({"url": "https://mail.example.test/review/"}, "https://mail.example.test/review"),
    ],
)
def test_links_name_an_address_that_a_browser_can_open(home, section, expected):
    home.configure(approvals={"web": {"port": 9, **section}})
    assert base_url(home.settings) == expected
    assert login_url(home.settings, "a-b") == f"{expected}/login?token=a-b"


def test_links_load_no_web_framework():
    check = "import sys, mailhold.approvals.web.links; sys.exit('fastapi' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


async def test_readiness_needs_no_login(home):
    answers = iter([False, True])
    async with web.serve(home.reviewer, lambda: next(answers)), stranger_to(home) as client:
        assert (await client.get("/readyz")).status_code == 503
        assert (await client.get("/readyz", headers={"Host": "pod.test"})).status_code == 200


async def test_a_taken_port_names_its_setting(home):
    with (
        socket.create_server(("127.0.0.1", port_of(home))),
        pytest.raises(Refused, match=r"approvals\.web\.port"),
    ):
        async with web.serve(home.reviewer, lambda: True):
            pass


async def test_it_stops_with_a_page_open_and_leaves_signals_and_the_port_alone(home):
    handler = signal.getsignal(signal.SIGTERM)
    async with stranger_to(home) as client:
        async with web.serve(home.reviewer, lambda: True):
            await client.post(
                "/login", data={"token": await home.reviewer.logins.link_token("owner")}
            )
            stream = await client.send(client.build_request("GET", "/changes"), stream=True)
            assert signal.getsignal(signal.SIGTERM) is handler
        assert b"data: changed" in await stream.aread()
        async with web.serve(home.reviewer, lambda: True):
            assert (await client.get("/")).status_code == 200


async def test_a_stranger_sees_and_changes_nothing(home):
    ref = home.receive(mail("private words"))
    draft = await home.hold("private words", reply_to=ref)
    own = f"/drafts/{draft.id}"
    pages = ["/", own, f"{own}/raw", f"{own}/edit", f"{own}/files/0", f"/mail/{ref}", "/changes"]
    pages += ["/search?q=private", "/search/frame", f"/mail/{ref}/files/0"]
    async with web.serve(home.reviewer, lambda: True), stranger_to(home) as client:
        client.csrf = ""
        # A link's token is not a session's.
        client.cookies[f"mailhold-{port_of(home)}"] = await home.reviewer.logins.link_token("owner")
        answers = [await client.get(path) for path in [*pages, "/history", "/no-draft", "/health"]]
        for answer in [*answers, await decide(client, draft, "approve")]:
            assert answer.status_code == 401
            assert "mailhold open" in answer.text
            assert "private" not in answer.text
    assert await home.reviewer.draft(draft.id) == draft


async def test_a_link_survives_scanners_then_logs_in_once_and_is_never_logged(home, caplog, capfd):
    for name in ("uvicorn", "uvicorn.error", "uvicorn.access"):
        caplog.set_level(logging.DEBUG, name)
    link = await new_link(home)
    token = link.partition("=")[2]
    async with (
        web.serve(home.reviewer, lambda: True),
        stranger_to(home) as first,
        stranger_to(home) as second,
    ):
        for method in ("GET", "HEAD"):
            scanned = await second.request(method, link)
            assert (scanned.status_code, scanned.cookies) == (200, {})
        cookie = (await first.post("/login", data={"token": token})).headers["set-cookie"]
        assert (await first.get("/")).status_code == 200
        assert (await second.post("/login", data={"token": token})).status_code == 401
        assert (await first.post("/login", data={"token": token})).status_code == 303
    assert cookie.startswith(f"mailhold-{port_of(home)}=" if home.store.path else "mailhold-")
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    ours = [record.getMessage() for record in caplog.records if record.name.startswith("uvicorn")]
    assert ours
    assert token not in "".join([*ours, *capfd.readouterr()])


async def test_behind_an_https_proxy(home):
    home.configure(approvals={"web": {"url": "https://mail.example.test/review"}})
    proxied = {"Host": "mail.example.test", "Origin": "https://mail.example.test"}
    token = await home.reviewer.logins.link_token("owner")
    async with web.serve(home.reviewer, lambda: True), stranger_to(home) as client:
        for path in ("/login", "/review/login"):
            offer = (await client.get(path, params={"token": token}, headers=proxied)).text
            assert 'action="/review/login"' in offer
            assert "<script" not in offer
        assert (await client.get("/review/static/base.css")).status_code == 200
        answer = await client.post("/review/login", data={"token": token}, headers=proxied)
    assert answer.headers["location"] == "/review/"
    assert {"Secure", "Path=/review"} <= set(answer.headers["set-cookie"].split("; "))


async def test_logging_out_ends_the_session_and_its_stream(home):
    async with client_of(home) as client, client.stream("GET", "/changes") as stream:
        cookies = dict(client.cookies)
        await client.post("/logout", data={"csrf": client.csrf})
        await asyncio.wait_for(stream.aread(), 10)
        client.cookies.update(cookies)
        assert (await client.get("/")).status_code == 401


async def test_only_our_own_host_names_are_answered(home):
    expected = dict.fromkeys(["localhost:9000", "127.0.0.1", "[::1]:1"], 200) | dict.fromkeys(
        ["other.test", "localhost.other.test", "other.test@localhost", "localhost/x", "[", ""], 400
    )
    async with client_of(home) as client:
        answers = {host: await client.get("/health", headers={"Host": host}) for host in expected}
    assert {host: answer.status_code for host, answer in answers.items()} == expected


async def test_a_decision_needs_the_forms_token_and_our_origin(home):
    draft = await home.hold()
    foreign = [
        {"Origin": "https://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
    ]
    async with client_of(home) as client:
        for headers in foreign:
            assert (await decide(client, draft, "approve", headers)).status_code == 403
        for token in ("", "é", "0" * 64):
            assert (await decide(client, draft, "approve", csrf=token)).status_code == 403
        for path in ("/pause", "/logout", f"/drafts/{draft.id}/edit", "/mail/x/dismiss"):
            assert (await client.post(path)).status_code == 403
        assert await home.reviewer.draft(draft.id) == draft
        assert (await decide(client, draft, "approve", {"Origin": home.url})).status_code == 303


async def test_get_and_head_change_nothing(home):
    draft, ref = await home.hold(), home.receive(mail())
    paths = [f"/drafts/{draft.id}{end}" for end in ("", "/decision", "/edit", "/raw")]
    async with client_of(home) as client:
        before = await home.reviewer.status()
        query = {"csrf": client.csrf, "decision": "approve", "digest": draft.digest, "round": 1}
        for path in [*paths, "/", "/pause", "/logout", f"/mail/{ref}/dismiss"]:
            for method in ("GET", "HEAD"):
                assert (await client.request(method, path, params=query)).status_code in (200, 405)
        assert await home.reviewer.status() == before


async def test_a_body_is_refused_before_it_is_read(home):
    async with client_of(home) as client:
        cookie = "Cookie: " + "=".join(*dict(client.cookies).items())
        for status, path, *headers in [
            (401, "/drafts/a/edit", "Content-Length: 100"),
            (413, "/login", "Content-Length: 5000"),
            (411, "/login", "Transfer-Encoding: chunked"),
            (413, "/pause", "Content-Length: 1000000", cookie),
            (413, "/drafts/a/edit", "Content-Length: 30000000", cookie),
        ]:
            assert await answer_to_headers_alone(home, path, *headers) == status


async def test_every_answer_is_locked_down(home):
    missing = ["/docs", "/redoc", "/openapi.json", "/drafts/none", "/mail/none", "/static/%00"]
    expected = {"/": 200, "/static/main.js": 200, "/?page=x": 400} | dict.fromkeys(missing, 404)
    async with client_of(home) as client:
        for path, status in expected.items():
            answer = await client.get(path)
            policy = answer.headers["content-security-policy"]
            assert answer.status_code == status, path
            assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
            assert "unsafe" not in policy
            assert answer.headers["cache-control"] == "no-store"
            assert answer.headers["referrer-policy"] == "same-origin"
        assert (await client.post("/demo/mail", data={"csrf": client.csrf})).status_code == 404
