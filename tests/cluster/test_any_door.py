"""The page and the doors behind a balancer, and while the database is away."""

import asyncio
import re
import threading
from dataclasses import replace

import pytest

from mailhold import clock
from mailhold.agent.notifying import Outcome
from mailhold.approvals import web
from mailhold.cluster.member import Member
from mailhold.config.schema import Wake
from mailhold.doors.notifier.poller import Poller
from mailhold.store import agents, claims
from tests.support.browser import client_of, decide, read, stranger_to, texts
from tests.support.cluster import silenced
from tests.support.http_door import client_for, http_door
from tests.support.mails import mail
from tests.support.postgres import USER
from tests.support.smtp_door import connect, send, smtp_door
from tests.support.two_homes import database_away, twin_of
from tests.support.waiting import eventually

pytestmark = pytest.mark.on_postgres


async def test_a_login_and_its_form_work_at_another_process(home):
    draft = await home.hold()
    with twin_of(home) as twin:
        async with (
            client_of(home) as first,
            web.serve(twin.reviewer, lambda: True, None),
            stranger_to(twin) as second,
        ):
            second.cookies, second.csrf = first.cookies, first.csrf
            assert (await decide(second, draft, "approve")).status_code == 303
    assert (await home.reviewer.draft(draft.id)).state == "approved"


async def test_health_lists_the_processes(home):
    with home.seemingly_served():
        async with client_of(home) as client:
            [line] = texts(await read(client, "/health"), "#processes .connection")
    assert "courier" in line and "pid" in line


async def test_the_page_names_missing_roles_and_the_process_that_a_draft_awaits(cluster, home):
    other = cluster.home()
    (presence := other.store.presence).arrive()
    other.store.write_now(Member(presence.id, other.settings).enrol)
    draft = await home.approve(await home.hold())
    [claim] = other.store.write_now(claims.grant, other.settings, presence.id)
    other.store.write_now(claims.use, other.settings, claim)
    with silenced(other.store):
        async with cluster.service("courier"), client_of(home) as client:
            await home.reaches(draft, "unknown")
            assert f"confirm-dead {presence.id}" in (await client.get("/")).text
            assert "approvals" in texts(await read(client, "/health"), "#processes .note")[0]


async def test_every_door_says_that_the_database_is_away_and_not_where_it_is(home, postgres):
    token, raw = home.token(), mail("Hello", sender=home.address, to="pat@customer.test")
    home.store.presence.arrive()
    async with smtp_door(home) as port:
        home.configure(doors={"submission": None})
        async with http_door(home) as url, client_for(url, token) as agent, client_of(home) as page:

            def submit(client):
                with client:
                    return send(client, home.address, ["pat@customer.test"], raw)

            def log_in():
                with connect(port) as client:
                    code, words = client.docmd("AUTH", "PLAIN AGJvdAB4")
                    return code, words.decode()

            early = await asyncio.to_thread(connect, port, token)
            with database_away(postgres, home):
                await eventually(lambda: home.store.presence.outage)
                answers = [
                    await agent.get("/health"),
                    await agent.get("/v1/drafts"),
                    await page.get("/"),
                    await page.post("/login", data={"token": "any"}),
                    await agent.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"}),
                ]
                replies = [await asyncio.to_thread(submit, early), await asyncio.to_thread(log_in)]
            assert {(it.status_code, it.headers["retry-after"]) for it in answers} == {(503, "5")}
            assert "database" in answers[-1].json()["error"]["message"]
            assert [code for code, _ in replies] == [451, 454]
            said = " ".join([*(it.text for it in answers), *(words for _, words in replies)])
            assert not re.search(rf"postgres|{postgres.port}|{USER}[:@\"]", said)

            await eventually(lambda: home.store.presence.outage is None)
            assert (await agent.get("/v1/drafts")).is_success and (await page.get("/")).is_success
            assert (await asyncio.to_thread(lambda: submit(connect(port, token))))[0] == 250


async def test_a_token_is_not_looked_up_on_the_event_loop(home, monkeypatch):
    token, threads, look_up = home.token(), [], agents.with_token

    def noting(*given):
        threads.append(threading.current_thread())
        return look_up(*given)

    monkeypatch.setattr(agents, "with_token", noting)
    assert (await home.agents.with_token(token)).grant.name == "bot"
    assert threads and threading.current_thread() not in threads


@pytest.mark.parametrize(("seconds", "outcome"), [(600, Outcome.BUSY), (-1, Outcome.EMPTY)])
async def test_a_command_on_another_machine_is_given_its_time(home, seconds, outcome):
    agent, no_such_pid = await home.agent(), 2**22 + 1
    running = {"running": (no_such_pid, clock.after(seconds)), "running_on": "elsewhere"}
    notifier = await agent.notifier.change(lambda old: replace(old, **running))
    poller = Poller(home.agents, Wake(name="bot", command="true"), None, "")
    await poller._poll(agent, notifier, 60, 0)
    assert (await agent.notifier.get()).polls[0].outcome is outcome
