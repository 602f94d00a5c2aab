"""The test servers fail as they are told to, or the tests that rely on them prove nothing."""

import smtplib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import tls
from tests.support.mails import mail
from tests.support.proxy import Proxy
from tests.support.smtp import STAGES, SmtpSink
from tests.support.waiting import until

RAW = mail(".dot\nGrüße")


def send(sink, password="secret"):
    context = tls.client_context()
    if sink.security == "tls":
        client = smtplib.SMTP_SSL(sink.host, sink.port, "client", context=context)
    else:
        client = smtplib.SMTP(sink.host, sink.port, "client")
    with client:
        if sink.security == "starttls":
            client.starttls(context=context)
        if password:
            client.login("ann", password)
        client.sendmail("a@example.test", ["b@example.test"], RAW)


@pytest.mark.parametrize("security", ["tls", "starttls", "none"])
def test_the_sink_takes_mail_only_after_a_login(security):
    with SmtpSink(security) as sink:
        for password in ("wrong", None):
            with pytest.raises(smtplib.SMTPResponseException):
                send(sink, password)
        send(sink)
    assert [(each.recipients, each.raw) for each in sink.received] == [(["b@example.test"], RAW)]
    assert sink.connections == 3


@pytest.mark.parametrize("stage", STAGES)
def test_faults(smtp, stage):
    smtp.reply(stage, "451 Later")
    with pytest.raises(smtplib.SMTPException, match="Later"):
        send(smtp)
    assert smtp.received == []

    smtp.drop(stage)
    with pytest.raises(smtplib.SMTPServerDisconnected):
        send(smtp)
    assert len(smtp.received) == (stage == "dot")

    fault = smtp.stall(stage)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send, smtp)
        until(lambda: fault.reached)
        stalled = not sending.done()
        fault.release()
        sending.result()
    assert stalled


def test_refusals_come_and_go(smtp):
    smtp.refuse("b@example.test", code=452)
    with pytest.raises(smtplib.SMTPRecipientsRefused, match="452"):
        send(smtp)
    smtp.heal()
    send(smtp)
    smtp.offers_starttls = False
    with pytest.raises(smtplib.SMTPNotSupportedError):
        send(smtp)


def test_the_proxy_stalls_old_connections_and_refuses_new_ones(smtp):
    def dial():
        return socket.create_connection((proxy.host, proxy.port), timeout=10)

    with Proxy(smtp.port, delay=0.01) as proxy, dial() as old:
        assert old.recv(99).startswith(b"220")
        proxy.stall()
        old.sendall(b"NOOP\r\n")
        with dial() as new:
            assert new.recv(99).startswith(b"220")
        assert smtp.commands == []
        proxy.refusing = True
        with dial() as refused:
            assert refused.recv(99) == b""
        assert proxy.connections == 3
