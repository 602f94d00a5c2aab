import pytest

from mailhold.message.authentication import authenticated, authserv_id_of
from mailhold.message.parse import parse_message

PASS = "dmarc=pass header.from=y.test"


def mail(*results, sender="boss@y.test"):
    lines = [r if r.startswith("Received") else f"Authentication-Results: {r}" for r in results]
    return parse_message("\r\n".join([*lines, f"From: {sender}", "", "Hi"]).encode())


@pytest.mark.parametrize(
    "results",
    [
        [f"mx.test; {PASS}"],
        ["MX.test 1;\r\n DMARC=Pass(p=REJECT; (x)) header.from=Y.test"],
        ['mx.test; dkim=fail header.d=z.test; dkim=pass header.i=@y.test header.b="a;b"'],
        ["mx.test; spf=pass (ok) smtp.mailfrom=a=b@bounce.y.test; dmarc=none header.from=y.test"],
        ["mx.test; x-ptr=pass", "mx.test; bimi=none", "mx.test; arc=none", f"mx.test; {PASS}"],
        ["mx.test; spf=none", "mx.test; dkim=pass header.d=y.test", f"mx.test; {PASS}"],
        ["Received: by mx.test", f"mx.test; {PASS}", "mx.test; dmarc=fail"],
    ],
)
def test_our_receivers_pass_is_believed(results):
    assert authenticated(mail(*results), ["other.test", "mx.test"])


@pytest.mark.parametrize(
    "results",
    [
        [],
        [f"evil.test; {PASS}"],
        [f"mx.test.evil.test; {PASS}"],
        [f"(mx.test) evil.test; {PASS}"],
        [PASS],
        ["other.test; none", f"mx.test; {PASS}"],
        ["mx.test; arc=none", f"evil.test; {PASS}"],
        ["mx.test; dmarc=fail header.from=y.test", f"mx.test; {PASS}"],
        ["mx.test; dmarc=none header.from=y.test", f"mx.test; {PASS}"],
        ["mx.test; spf=none; dkim=none", f"mx.test; {PASS}"],
        ["mx.test; spf=fail smtp.mailfrom=y.test", f"mx.test; {PASS}"],
        ["mx.test; spf=none", "Received: from evil.test", f"mx.test; {PASS}"],
        ["mx.test; spf=pass smtp.mailfrom=y.test; dmarc=fail header.from=y.test"],
        ["mx.test; dmarc=pass header.from=evil.test"],
        ["mx.test; dkim=pass header.d=evily.test"],
        ["mx.test; dkim=pass header.d=test"],
        ["mx.test; dkim=pass header.d=evil.test header.i=@y.test"],
        ["mx.test; dkim=pass; spf=fail smtp.mailfrom=y.test"],
        ["mx.test; spf=pass smtp.helo=y.test"],
        [f"mx.test; spf=none (; {PASS} )"],
        [f"mx.test; spf=none (a (b) \\) ; {PASS} )"],
        [f'mx.test; spf=none smtp.mailfrom="; {PASS} "@evil.test'],
        ['mx.test; spf=pass reason=" smtp.mailfrom=y.test " smtp.mailfrom=evil.test'],
        ['mx.test; spf=pass smtp.mailfrom="boss@y.test"@evil.test'],
        ["mx.test; dkim=pass header.d=y.test(.evil.test)"],
        [f"mx.test; spf=none (a) ; {PASS} ; b)"],
        [f"=?utf-8?q?mx.test=3B?= {PASS}"],
    ],
)
def test_anything_else_is_not(results):
    assert not authenticated(mail(*results), ["mx.test"])


def test_a_doubtful_author_is_never_authenticated():
    assert not authenticated(mail("mx.test; dmarc=pass", sender="a@x.test, b@y.test"), ["mx.test"])


def test_a_leading_dot_covers_hosts_under_the_domain():
    assert authenticated(mail(f"mx3.mail.test; {PASS}"), [".mail.test"])
    assert not authenticated(mail(f"mx3.evilmail.test; {PASS}"), [".mail.test"])
    assert not authenticated(mail(f"mx3.mail.test; {PASS}"), ["mail.test"])


def test_microsofts_header_has_no_id():
    message = mail(f"spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=y.test; {PASS}")
    assert authserv_id_of(message) == "microsoft"
    assert authenticated(message, ["microsoft"])
    assert not authenticated(mail(f"microsoft; {PASS}"), ["microsoft"])


@pytest.mark.parametrize(
    ("server", "prefix"), [("microsoft", ""), ("mx.google.com", "mx.google.com;")]
)
def test_a_second_header_is_forged_where_the_provider_writes_one(server, prefix):
    message = mail(f"{prefix} spf=pass smtp.mailfrom=evil.test", f"{prefix} {PASS}")
    assert not authenticated(message, [server])


def test_the_topmost_id_is_suggested():
    assert authserv_id_of(mail("MX.test (v1); none", "b.test; none")) == "mx.test"
    assert authserv_id_of(mail()) is None
