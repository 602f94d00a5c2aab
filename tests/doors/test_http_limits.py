import asyncio
import os

import pytest

from mailhold.doors.mcp.arguments import DraftMail
from mailhold.store.agents import Rights
from tests.support.http_door import client_for, http_agent, http_door
from tests.support.mails import mail
from tests.support.rig import OWNER

HELLO = {"to": "pat@customer.test", "subject": "Hi", "body": "Hello"}


async def routes_of(http):
    paths = (await http.get("/openapi.json")).json()["paths"]
    return [(method, path) for path in paths for method in paths[path] if path != "/health"]


async def test_every_route_needs_a_living_token(home):
    async with http_agent(home) as http:
        routes = await routes_of(http)
        assert len(routes) > 12
        await home.reviewer.revoke_agent("bot", OWNER)
        for header in (http.headers.pop("authorization"), None, "Bearer ", "Basic Ym90OmJvdA=="):
            for method, path in routes:
                headers = {"Authorization": header.strip()} if header else {}
                answer = await http.request(method, path, headers=headers)
                assert answer.status_code == 401, (header, path)


async def test_no_route_decides(home):
    async with http_agent(home) as http:
        draft = (await http.post("/v1/drafts", json=HELLO)).json()
        for word in ("approve", "send", "release", "retry", "resolve"):
            assert (await http.post(f"/v1/drafts/{draft['id']}/{word}")).status_code == 404
        assert (await http.post("/v1/drafts", json=HELLO | {"state": "sent"})).status_code == 422
    assert (await home.reviewer.draft(draft["id"])).state == "held"


async def test_a_token_does_only_what_its_rights_allow(home):
    ref = home.receive(mail("The secret plan"))
    async with http_door(home) as url:
        async with client_for(url, home.token("reader", rights=Rights.READ)) as http:
            assert "secret plan" in (await http.get(f"/v1/messages/{ref}")).text
            assert (await http.post("/v1/drafts", json=HELLO)).status_code == 403
        async with client_for(url, home.token("counter", rights=Rights.METADATA)) as http:
            read = await http.get(f"/v1/messages/{ref}")
            thread = await http.get(f"/v1/threads/{read.json()['thread_ref']}")
            for answer in (read, thread, await http.get("/v1/messages")):
                assert "Question" in answer.text
                assert "secret" not in answer.text
            assert (await http.get("/v1/messages?q=secret")).json()["messages"] == []
            assert (await http.get(f"/v1/messages/{ref}/attachments/0")).status_code == 403
    assert not await home.reviewer.drafts()


async def test_an_agent_has_no_sight_of_anothers_draft(home):
    theirs = await home.hold()
    async with http_agent(home) as http:
        assert (await http.get("/v1/drafts")).json()["drafts"] == []
        assert (await http.get(f"/v1/drafts/{theirs.id}")).status_code == 404
        for step in ("revise", "withdraw"):
            assert (await http.post(f"/v1/drafts/{theirs.id}/{step}", json={})).status_code == 404


async def test_the_anonymous_agent_is_not_for_web_pages_or_proxies(home):
    home.token("local")
    async with http_door(home, anonymous_agent="local") as url, client_for(url, None) as http:
        assert (await http.get("/v1/me")).json()["name"] == "local"
        for header in (
            {"Origin": "https://evil.test"},
            {"Sec-Fetch-Site": "cross-site"},
            {"Host": "evil.test"},
            {"X-Forwarded-For": "203.0.113.9"},
            {"Authorization": "Bearer wrong"},
        ):
            assert (await http.get("/v1/me", headers=header)).status_code == 401, header


async def test_only_files_within_the_attachments_folder_can_be_attached(home):
    folder, private = home.path / "outbox", home.path / "config.yaml"
    (folder / "sub").mkdir(parents=True)
    (folder / "sub" / "q.txt").write_text("A quote")
    (folder / "link").symlink_to(private)
    (folder / "up").symlink_to(home.path)
    (home.path / "other").write_text("Private")
    os.link(home.path / "other", folder / "hard")
    os.mkfifo(folder / "pipe")

    async def attach(http, path):
        return await http.post("/v1/drafts", json=HELLO | {"attachments": [{"path": str(path)}]})

    async with http_agent(home) as http:
        assert (await attach(http, folder / "sub" / "q.txt")).status_code == 403
    async with http_agent(home, {"attachments_dir": "outbox"}, name="filer") as http:
        for path in ("sub/q.txt", folder / "sub" / "q.txt"):
            assert (await attach(http, path)).json()["attachments"][0]["name"] == "q.txt"
        for path in (
            *(private, "../config.yaml", folder / ".." / "config.yaml", f"file://{private}"),
            *("link", "up/config.yaml", "hard", "pipe", "sub", "", "a\0b", str(http.base_url)),
        ):
            assert (await attach(http, path)).status_code == 404, path
    assert len(await home.reviewer.drafts()) == 1


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"to": 7}',
        b'{"bbc": "a@x.test"}',
        b'{"\\ud800": 1}',
        b'{"to": "a@x.test\\r\\nBcc: b@x.test", "body": "Hi"}',
        b'{"to": "\\ud800@x.test", "body": "Hi"}',
        b'{"reply_to": "\\ud800", "body": "Hi"}',
        b'{"to": "a@x.test", "body": "Hi", "reply_all": "false"}',
        b'{"to": "a@x.test", "body": "Hi", "event": 99999999999999999999}',
        b'{"to": "a@x.test", "attachments": [{"name": "a", "content_base64": "!"}]}',
    ],
    ids=range(14),
)
async def test_a_malformed_request_is_refused_with_a_reason(home, body):
    async with http_agent(home) as http:
        headers = {"Content-Type": "application/json"}
        answer = await http.post("/v1/drafts", content=body, headers=headers)
    assert answer.status_code in (400, 404, 409, 422)
    assert answer.json()["detail"]
    assert not await home.reviewer.drafts()


async def test_an_oversized_request_is_refused_before_it_has_arrived(home):
    home.configure(limits={"max_outgoing_bytes": 1000})

    async def endless():
        for _ in range(40):
            yield b" " * 2**16

    async with http_agent(home) as http:
        reader, writer = await asyncio.open_connection(http.base_url.host, http.base_url.port)
        writer.write(
            f"POST /v1/drafts HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**10}\r\n"
            f"Authorization: {http.headers['authorization']}\r\n\r\n".encode()
        )
        assert b" 413 " in await reader.readline()
        writer.close()
        assert (await http.post("/v1/drafts", content=endless())).status_code == 413
        answer = await http.post("/v1/drafts", json=HELLO | {"body": "x" * 2000})
        assert (answer.status_code, "max_outgoing_bytes" in answer.text) == (413, True)
        assert (await http.post("/v1/drafts", json=HELLO)).status_code == 202


async def test_too_many_requests_stop_only_that_agent(home):
    async with (
        http_agent(home, per_minute=3) as http,
        client_for(http.base_url, home.token("other")) as other,
    ):
        answers = [await http.get("/v1/me") for _ in range(4)]
        assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
        assert 0 < int(answers[-1].headers["retry-after"]) <= 20
        assert (await other.get("/v1/me")).status_code == 200


async def test_a_newcomers_mistakes_get_one_plain_answer(home):
    async with http_agent(home) as client:
        untyped = await client.post("/v1/drafts", content=b'{"to": "pat@customer.test"}')
        letter = {"to": "pat@customer.test", "attachments": [{"name": "a.pdf"}]}
        half_a_file = await client.post("/v1/drafts", json=letter)
    assert (untyped.status_code, half_a_file.status_code) == (422, 422)
    assert "Content-Type: application/json" in untyped.json()["detail"]
    [problem] = half_a_file.json()["detail"]
    assert problem["loc"] == ["body", "attachments", 0]
    assert "{name, content_base64}" in problem["msg"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"to": ["pat@customer.test"] * 10_001}, "at most 10,000"),
        ({"attachments": [dict.fromkeys(range(10_001))]}, "at most 10,000"),
        ({"to": ["pat@customer.test," * 1000] * 10}, "longer than 100,000"),
    ],
)
async def test_endless_lists_are_refused_before_their_items_are_checked(home, fields, words):
    async with http_agent(home) as client:
        answer = await client.post("/v1/drafts", json={"body": "Hello", **fields})
    assert answer.is_client_error and words in answer.text


@pytest.mark.parametrize("files", [[{}] * 10_001, str([{}] * 10_001)], ids=["list", "text"])
def test_the_mcp_tools_refuse_endless_lists_too(files):
    with pytest.raises(ValueError, match="at most 10,000"):
        DraftMail.model_validate({**HELLO, "attachments": files})
