"""Which preset an account gets, and whose Authentication-Results it then believes."""

from pathlib import Path

import pytest
import yaml

from mailhold.config import PROVIDERS, load_settings
from mailhold.errors import SettingsError
from mailhold.inbound.admission import refusal
from mailhold.message.parse import parse_message
from tests.support.mails import mail

PAGES = Path(__file__).parents[2] / "website/docs/user-guide/providers"


@pytest.fixture
def account(tmp_path):
    def load(address, **keys):
        entry = {"name": "a", "address": address, "password": "x", **keys}
        config = {"platforms": {"email": {"suppress_outbound": True, "accounts": [entry]}}}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        return load_settings(tmp_path).account()

    return load


@pytest.mark.parametrize(
    ("address", "imap", "smtp"),
    [
        ("a@GMail.com", "imap.gmail.com 993 tls", "smtp.gmail.com 465 tls"),
        ("a@hotmail.com", "outlook.office365.com 993 tls", "smtp-mail.outlook.com 587 starttls"),
        ("a@me.com", "imap.mail.me.com 993 tls", "smtp.mail.me.com 587 starttls"),
        ("a@fastmail.fm", "imap.fastmail.com 993 tls", "smtp.fastmail.com 465 tls"),
        ("a@yahoo.com", "imap.mail.yahoo.com 993 tls", "smtp.mail.yahoo.com 465 tls"),
        ("a@proton.me", "127.0.0.1 1143 starttls", "127.0.0.1 1025 starttls"),
        ("a@163.com", "imap.163.com 993 tls", "smtp.163.com 465 tls"),
        ("a@126.com", "imap.126.com 993 tls", "smtp.126.com 465 tls"),
        ("a@foxmail.com", "imap.qq.com 993 tls", "smtp.qq.com 465 tls"),
    ],
)
def test_the_address_alone_finds_the_servers(account, address, imap, smtp):
    assert [f"{s.host} {s.port} {s.security}" for s in account(address).servers] == [imap, smtp]


def test_a_given_host_keeps_the_password_from_the_providers_servers(account):
    proxied = account("a@gmail.com", imap={"host": "proxy.test"})
    assert (proxied.smtp, proxied.preset, proxied.authserv_ids) == (None, None, ())
    with pytest.raises(SettingsError, match=r"imap\.host"):
        account("a@gmail.com", smtp={"host": "relay.test"})


def test_a_providers_host_brings_its_quirks_but_loopback_is_not_proton(account):
    microsoft = {"host": "Outlook.Office365.com"}
    assert account("a@example.test", imap=microsoft).preset.title == "Microsoft 365"
    assert account("a@live.com", imap=microsoft).preset.title == "Outlook.com"
    assert account("a@example.test", imap={"host": "127.0.0.1"}).preset is None


def test_the_bridge_keeps_its_ports_with_tls_and_a_number_names_a_provider(account):
    bridge = account("a@pm.me", imap={"security": "tls"}, smtp={"security": "tls"})
    assert [server.port for server in bridge.servers] == [1143, 1025]
    assert account("a@example.test", provider=163).imap.host == "imap.163.com"


def test_the_manual_has_every_provider():
    index = (PAGES / "index.md").read_text()
    assert [name for name in PROVIDERS if f"`{name}`" not in index] == []


# The shape of each provider's own headers, for a verdict and the domain that was checked.
STAMPS = {
    "gmail": [
        "mx.google.com; dkim={0} header.i=@{1} header.s=s1; spf={0} (google.com: domain of a@{1}) "
        "smtp.mailfrom=a@{1}; dmarc={0} (p=NONE sp=NONE dis=NONE) header.from={1}"
    ],
    "microsoft365": [
        "spf={0} (sender IP is 192.0.2.1) smtp.mailfrom={1}; dkim={0} (signature) header.d={1};"
        "dmarc={0} action=none header.from={1};compauth={0} reason=100"
    ],
    "icloud": [
        'bimi.icloud.com; bimi=skipped reason="insufficient dmarc"',
        "arc.icloud.com; arc=none",
        "dmarc.icloud.com; dmarc={0} header.from={1}",
        "dkim-verifier.icloud.com; dkim={0} (2048-bit key) header.d={1} header.i=@{1}",
        "spf.icloud.com; spf={0} (spf.icloud.com: domain of a@{1}) smtp.mailfrom=a@{1}",
    ],
    "fastmail": [
        "phl-mx-03.messagingengine.com; x-csa=none; x-ptr=fail smtp.helo=mx.{1}",
        "phl-mx-03.messagingengine.com; bimi=none (No BIMI records found)",
        "phl-mx-03.messagingengine.com; arc=none (no signatures found)",
        "phl-mx-03.messagingengine.com; dkim={0} header.d={1}; dmarc={0} (p=none,d=none) "
        "policy.policy-from=p header.from={1}; iprev=pass; spf={0} smtp.mailfrom=a@{1}",
    ],
    "yahoo": [
        "atlas206.free.mail.ne1.yahoo.com; dkim={0} header.i=@{1} header.s=s1; "
        "spf={0} smtp.mailfrom={1}; dmarc=unknown header.from={1};"
    ],
}
STAMPS["outlook"] = STAMPS["microsoft365"]


def stamp(provider, verdict, domain="customer.test"):
    return [header.format(verdict, domain) for header in STAMPS[provider]]


@pytest.mark.parametrize("provider", STAMPS)
def test_only_the_providers_own_pass_admits_a_sender(account, provider):
    ours = account("me@example.test", provider=provider, allowed_senders=["pat@customer.test"])

    def admits(headers):
        return not refusal(ours, parse_message(mail(headers={"Authentication-Results": headers})))

    forged = stamp(provider, "pass")
    assert admits(forged) and not admits([])
    for verdict, domain in [
        ("fail", "customer.test"),
        ("none", "customer.test"),
        ("pass", "e.test"),
    ]:
        for start in range(len(forged)):
            assert not admits(stamp(provider, verdict, domain) + forged[start:])
    assert not any(
        admits(stamp(other, "pass")) for other in STAMPS if STAMPS[other] != STAMPS[provider]
    )


@pytest.mark.parametrize("provider", sorted(PROVIDERS.keys() - STAMPS.keys()))
def test_a_list_of_senders_is_refused_where_the_header_could_be_forged(account, provider):
    with pytest.raises(SettingsError, match="nothing verifies them"):
        account("me@example.test", provider=provider, allowed_senders=["pat@customer.test"])
