"""A trap springs where it says, since the campaign's count of faults rests on that."""

import asyncio
import contextlib
import smtplib

import pytest

from faults.tap import SMTP_STAGES, Tap
from tests.support import tls
from tests.support.smtp import SmtpSink


def send(port):
    client = smtplib.SMTP_SSL("127.0.0.1", port, "client.test", context=tls.client_context())
    with contextlib.closing(client):
        client.login("ann", "secret")
        client.sendmail("ann@example.test", ["pat@customer.test"], b"Subject: Hi\r\n\r\nHello\r\n")


@pytest.mark.parametrize(("name", "held_by_server"), [("greeting", 0), ("body", 0), ("dot", 1)])
@pytest.mark.parametrize("goes_on", [False, True])
async def test_a_connection_stops_at_its_stage(name, held_by_server, goes_on):
    stage = SMTP_STAGES[name]
    with SmtpSink("none") as smtp:
        async with Tap(smtp.port) as tap:
            with tap.trap(stage, stage.sides[0]) as trap:
                sending = asyncio.create_task(asyncio.to_thread(send, tap.ports[0]))
                await trap.sprung.wait()
            assert (len(smtp.received), sending.done()) == (held_by_server, False)
            (trap.link.flowing.set if goes_on else trap.link.cut)()
            await asyncio.gather(sending, return_exceptions=not goes_on)
    assert len(smtp.received) == (1 if goes_on else held_by_server)
