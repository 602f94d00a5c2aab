"""Listening outlives lost links, and never starts enough sessions to lose the token."""

import asyncio
import logging
import threading
from datetime import timedelta

import pytest

from mailhold import clock
from mailhold.approvals.chat.channel import Disconnected
from mailhold.approvals.discord import gateway
from mailhold.reviewer import Reviewer
from tests.support.waiting import eventually


async def is_heard(bot):
    await eventually(lambda: bot.server.gateway.is_listening)
    press = await bot.press("ping")
    return await eventually(lambda: press.response)


async def test_hello_works_in_a_place_that_is_not_configured_and_logs_no_token(bot, server, caplog):
    caplog.set_level(logging.DEBUG)
    server.channels["5"] = {"id": "5", "type": 1}
    async with bot.listening():
        await eventually(lambda: server.commands and server.gateway.is_listening)
        hello = await server.interact(2, "7", "5", server.command_data("hello 123456"))
        await eventually(lambda: hello.response)
    assert bot.inbox.taken == [("5", "7", "hello 123456")]
    assert hello.data["token"] not in caplog.text


async def test_a_lost_link_shows_and_is_resumed_without_presses_that_have_failed(
    bot, server, monkeypatch
):
    report, may_resume = type(bot.host).trouble, asyncio.Event()

    async def report_and_stay_down(host, part, problem):
        await report(host, part, problem)
        if part == "listening" and problem:
            await may_resume.wait()

    monkeypatch.setattr(type(bot.host), "trouble", report_and_stay_down)
    async with bot.listening():
        await is_heard(bot)
        server.cut()
        await eventually(bot.problem)
        await bot.press("failed", seconds_ago=10)
        fresh = await bot.press("fresh")
        may_resume.set()
        await eventually(lambda: fresh.response and not bot.problem())
    assert [taken[-1] for taken in bot.inbox.taken] == ["ping", "fresh"]
    assert (len(server.gateway.identified), server.gateway.resumed) == (1, 1)


async def test_a_link_that_falls_silent_is_noticed_and_a_quiet_one_kept(bot, server, monkeypatch):
    monkeypatch.setattr(gateway, "_PROBE_SECONDS", 0.05)
    monkeypatch.setattr(gateway, "_SILENCE_SECONDS", 0.5)
    async with bot.listening():
        await eventually(lambda: server.gateway.heartbeats > 12)
        assert server.gateway.resumed == 0
        server.gateway.dead.add(server.gateway.session.socket)
        await is_heard(bot)
    assert server.gateway.resumed == 1


async def test_heartbeats_follow_discords_interval_and_end_with_listening(bot, server):
    server.gateway.heartbeat_seconds = 0.02
    async with bot.listening():
        await eventually(lambda: server.gateway.heartbeats > 3)
    await eventually(lambda: not any("keep-alive" in it.name for it in threading.enumerate()))


async def test_an_invalid_session_is_replaced_after_the_wait_that_is_due(bot, server, monkeypatch):
    monkeypatch.setattr(gateway, "_SECONDS_BETWEEN_SESSIONS", 0.6)
    server.gateway.seconds_between_sessions = 0.2
    async with bot.listening():
        await is_heard(bot)
        await server.gateway.invalidate()
        await is_heard(bot)
    assert len(server.gateway.identified) == 2


async def test_restarts_share_one_allowance_of_sessions_which_time_refills(
    bot, server, monkeypatch
):
    assert gateway._BURST + 24 * 3600 / gateway._SECONDS_EACH < 1000 - gateway._RESERVE
    monkeypatch.setattr(gateway, "_BURST", 2)
    for _ in range(2):
        async with bot.listening():
            await is_heard(bot)
    async with bot.listening():
        await eventually(lambda: "restart loop" in bot.problem())
    assert len(server.gateway.identified) == 2

    later = clock.now() + timedelta(seconds=gateway._SECONDS_EACH)
    monkeypatch.setattr(clock, "now", lambda: later)
    async with bot.listening():
        await is_heard(bot)


async def test_no_session_starts_when_discords_own_count_is_nearly_spent(bot, server):
    server.gateway.sessions_left = 50
    async with bot.listening():
        await eventually(lambda: "another program" in bot.problem())
    assert server.gateway.identified == []


async def test_a_token_that_is_reset_meanwhile_ends_listening(bot, server):
    with pytest.raises(Disconnected, match=r"approvals\.discord\.token"):
        async with bot.listening() as task:
            await is_heard(bot)
            server.gateway.token = "another"
            server.cut()
            await eventually(task.done)


async def test_an_interactions_address_shows_until_it_is_cleared(bot, server):
    server.application["interactions_endpoint_url"] = "https://other.example/hook"
    async with bot.listening():
        await eventually(lambda: "Interactions Endpoint URL" in bot.problem("application"))
        server.application["interactions_endpoint_url"] = None
        await eventually(lambda: server.commands and not bot.host.problems)


async def test_an_interaction_of_an_unknown_shape_stops_nothing(bot, server):
    async with bot.listening():
        await is_heard(bot)
        await server.interact(5, "7", bot.place, {"custom_id": "x", "components": []})
        await is_heard(bot)
    assert server.gateway.resumed == 0


@pytest.mark.slow
async def test_a_press_is_acknowledged_while_its_decision_is_kept_waiting(home, chat, monkeypatch):
    approve, is_free = Reviewer.approve, asyncio.Event()

    async def slowly(*args, **options):
        await is_free.wait()
        return await approve(*args, **options)

    monkeypatch.setattr(Reviewer, "approve", slowly)
    draft = await home.hold()
    async with chat.running():
        await chat.press(await chat.card(draft), "Approve")
        await chat.told("Working on it")
        is_free.set()
        await chat.card(draft, "Approved")


async def test_the_edit_form_opens_with_the_text_and_a_longer_one_is_refused(home, chat):
    fits, too_long = await home.hold("ab " * 1333 + "c"), await home.hold("ab " * 1334)
    async with chat.running():
        await chat.press(await chat.card(fits), "Edit")
        modal, _ = chat.modals[chat.ann]
        assert modal["components"][0]["component"]["value"] == fits.body.strip()
        await chat.press(await chat.card(too_long), "Edit")
        await chat.told("too long for a form")
