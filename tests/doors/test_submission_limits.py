"""Bad input and bad manners at the SMTP door: each gets a clear answer, and the door goes on."""

import asyncio
import re
import smtplib
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailhold.doors.submission import connection, replies
from mailhold.doors.submission.data import read_data
from tests.support.smtp_door import connect, send, smtp_door, submit
from tests.support.waiting import eventually

US, PAT = "support@example.test", "pat@customer.test"
HEAD = f"From: {US}\r\nTo: {PAT}\r\nSubject: Hi\r\n\r\n".encode()


@pytest.mark.parametrize(
    ("mime", "code", "words"),
    [
        (HEAD + b"word\r\n" * 2000, 552, "max_outgoing_bytes"),
        (HEAD + b"x" * 1_000_000, 552, "max_outgoing_bytes"),
        (HEAD + b"x" * 999, 554, "Line 5"),
        (HEAD + b"a\0b", 554, "NUL"),
        (b"No headers at all.", 554, "not a header"),
        (b"", 554, "From"),
    ],
    ids=["large", "huge", "long line", "nul", "no headers", "empty"],
)
async def test_a_bad_mail_is_refused_for_good_and_the_next_is_held(home, mime, code, words):
    home.configure(limits={"max_outgoing_bytes": 10_000})
    token = home.token()

    def talk():
        with connect(port, token) as client:
            return [send(client, US, [PAT], each) for each in (mime, HEAD + b"x" * 998)]

    async with smtp_door(home) as port:
        bad, good = await asyncio.to_thread(talk)
    assert (bad[0], good[0]) == (code, 250) and words in bad[1]
    assert len(await home.reviewer.drafts()) == 1


async def test_bare_line_feeds_give_the_same_draft(home):
    token, text = home.token(), ".one\n..two\n.\n" + "A line.\n" * 10_000 + "The end.\n"
    clean = HEAD + text.replace("\n", "\r\n").encode()
    async with smtp_door(home) as port:
        first = await submit(port, token, US, [PAT], clean)
        # smtplib ends such a mail with a line end of its own.
        assert await submit(port, token, US, [PAT], clean[:-2].replace(b"\r", b"")) == first
    assert [draft.text for draft in await home.reviewer.drafts()] == [text]


@pytest.mark.parametrize("false_end", ["\n.\n", "\n.\r\n", "\r.\r", "\r\n.\n"])
async def test_only_the_true_end_ends_a_mail(home, false_end):
    token = home.token()
    second = f"MAIL FROM:<{US}>\r\nRCPT TO:<thief@elsewhere.test>\r\nDATA\r\n".encode() + HEAD

    def talk():
        with connect(port, token) as client:
            client.mail(US), client.rcpt(PAT), client.docmd("DATA")
            client.send(HEAD + b"One" + false_end.encode() + second + b"Two\r\n.\r\nQUIT\r\n")
            return client.getreply()[0], client.getreply()[0]

    async with smtp_door(home) as port:
        assert await asyncio.to_thread(talk) == (250, 221)
    [draft] = await home.reviewer.drafts()
    assert draft.recipients == (PAT,) and "thief@elsewhere.test" in draft.text


@given(st.lists(st.text(".a ", max_size=12), max_size=6), st.integers(1, 9))
def test_data_comes_back_as_written_however_it_is_cut(lines, step):
    mime = "".join(f"{line}\r\n" for line in lines).encode()
    wire = re.sub(rb"(?m)^\.", b"..", mime) + b".\r\nQUIT"

    async def read():
        reader = asyncio.StreamReader(limit=4)
        reading = asyncio.create_task(read_data(reader, 1000))
        for start in range(0, len(wire), step):
            reader.feed_data(wire[start : start + step])
            await asyncio.sleep(0)
        reader.feed_eof()
        return await reading, await reader.read()

    assert asyncio.run(read()) == ((mime, len(mime)), b"QUIT")


async def test_an_endless_line_is_not_kept():
    reader = asyncio.StreamReader()
    reading = asyncio.create_task(read_data(reader, 1000))
    tracemalloc.start()
    try:
        for piece in [b"x" * 100_000] * 200 + [b"\r\n.\r\n"]:
            reader.feed_data(piece)
            await asyncio.sleep(0)
        assert (await reading)[1] > 20_000_000
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


async def test_a_mail_that_breaks_off_is_not_stored(home):
    token = home.token()

    def talk():
        client = connect(port, token)
        client.mail(US), client.rcpt(PAT), client.docmd("DATA")
        client.send(HEAD + b"Half a\r\n")
        client.sock.shutdown(1)
        assert client.sock.recv(1) == b""
        client.close()

    async with smtp_door(home) as port:
        await asyncio.to_thread(talk)
    assert await home.reviewer.drafts() == []


async def test_bad_commands_get_final_answers(home):
    token = home.token()
    commands = [b"x" * 200_000, b"\xff\xfe", b"MAIL FROM:", b"MAIL FROM:<\xff@", b"DATA", b"AUTH"]
    commands += [f"MAIL FROM:<{US}> SIZE={size}".encode() for size in ("9" * 12, "²", "x")]
    commands += [b"MAIL FROM:<a@b> \xff", b"RCPT TO:<\xff> <", b"AUTH PLAIN !"]

    def talk():
        with connect(port, token) as client:
            for command in commands:
                client.send(command + b"\r\n")
                code, words = client.getreply()
                assert code >= 500, (command[:50], words)
            assert send(client, US, [PAT], HEAD)[0] == 250

    async with smtp_door(home) as port:
        await asyncio.to_thread(talk)


def test_a_reply_is_one_short_line_of_ascii():
    line = replies.reply("554 5.6.0", "jörg\r\n250 OK\0" + "…" * 1000)
    assert line.startswith(r"554 5.6.0 j\xf6rg 250 OK\x00") and len(line) <= 510
    assert line.isascii() and line.isprintable()


async def test_guessing_ends_the_connection(home):
    def talk():
        with connect(port) as client:
            return [client.docmd("AUTH PLAIN AGJvdAB4")[0] for _ in range(7)]

    async with smtp_door(home) as port:
        assert await asyncio.to_thread(talk) == [535] * 6 + [421]


async def test_chatter_does_not_put_off_the_login(home, monkeypatch):
    monkeypatch.setattr(connection, "LOGIN_SECONDS", 0.2)

    def talk():
        with pytest.raises(smtplib.SMTPException), connect(port) as client:
            while True:
                client.noop()

    async with smtp_door(home) as port:
        await asyncio.to_thread(talk)


async def test_an_idle_client_is_told_and_dropped(home, monkeypatch):
    monkeypatch.setattr(connection, "IDLE_SECONDS", 0.2)
    async with smtp_door(home) as port:
        client = await asyncio.to_thread(connect, port, home.token())
        assert (await asyncio.to_thread(client.getreply))[0] == 421
        client.close()


async def test_too_many_connections_and_a_stop(home, monkeypatch):
    monkeypatch.setattr(connection, "MOST_CONNECTIONS", 2)

    async def is_greeted():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        greeting = await reader.readline()
        writer.close()
        return {b"220": True, b"421": False}[greeting[:3]]

    async with smtp_door(home) as port:
        first, second = [await asyncio.to_thread(connect, port) for _ in range(2)]
        assert not await is_greeted()
        first.close()
        await eventually(is_greeted)
    assert b"stopping" in (await asyncio.to_thread(second.getreply))[1]
    second.close()
