import ssl

import pytest
import trustme
from pydantic import ValidationError

from mailhold.config import (
    Release,
    Security,
    Server,
    check_admission,
    load_settings,
    provider_for,
)
from mailhold.errors import NotFound, SettingsError
from mailhold.message.model import Identity

ACCOUNTS = "MAILHOLD_PLATFORMS__EMAIL__ACCOUNTS"


def where(server):
    return server.host, server.port, server.security


def test_hermes_variables_describe_the_default_account(load, hermes):
    loaded = load(**hermes, EMAIL_POLL_INTERVAL="5", EMAIL_IMAP_PORT="", EMAIL_ALLOWED_USERS="")
    account = loaded.account()
    assert (account.name, account.address) == ("default", "me@example.com")
    assert where(account.imap) == ("imap.example.com", 993, Security.TLS)
    assert where(account.smtp) == ("smtp.example.com", 587, Security.STARTTLS)
    assert (account.smtp.username, account.smtp.password.reveal()) == ("me@example.com", "hunter2")
    assert account.allowed_senders == ()
    assert loaded.email.poll_interval == 5


@pytest.mark.parametrize("gone", ["ADDRESS", "PASSWORD", "IMAP_HOST", "SMTP_HOST"])
def test_a_partial_set_names_what_is_missing(refusal, hermes, gone):
    del hermes[f"EMAIL_{gone}"]
    assert f"needs EMAIL_{gone}" in refusal(**hermes)


def test_smtp_is_needed_only_to_send(load, refusal, account_yaml):
    assert load(account_yaml()).account().smtp is None
    assert load(account_yaml("release: drafts")).account().smtp is None
    assert "line 5: the account 'support' also needs smtp.host" in refusal(
        account_yaml("release: smtp")
    )


def test_a_list_of_users_beats_allowing_all(load, refusal, hermes):
    hermes |= {"EMAIL_ALLOW_ALL_USERS": "true", "EMAIL_AUTHSERV_ID": "MX.example.com"}
    assert load(**hermes).account().allowed_senders == ("*",)
    account = load(dotenv="EMAIL_ALLOWED_USERS=Pat@example.com, @example.org,", **hermes).account()
    assert account.allowed_senders == ("pat@example.com", "@example.org")
    assert account.authserv_ids == ("mx.example.com",)
    hermes["EMAIL_ALLOW_ALL_USERS"] = "false"
    assert load(dotenv="EMAIL_ALLOW_ALL_USERS=true", **hermes).account().allowed_senders == ()
    assert "EMAIL_ALLOW_ALL_USERS: must be" in refusal(EMAIL_ALLOW_ALL_USERS="all")


def test_the_variables_account_leads_and_does_not_open_the_others(load, hermes, account_yaml):
    loaded = load(account_yaml(), **hermes, EMAIL_ALLOW_ALL_USERS="1")
    assert [(a.name, a.allowed_senders) for a in loaded.accounts] == [
        ("default", ("*",)),
        ("support", ()),
    ]


def test_without_that_account_the_policy_variables_are_shared(load, account_yaml):
    assert load(account_yaml(), EMAIL_ALLOW_ALL_USERS="1").account().allowed_senders == ("*",)


def test_variables_merge_into_an_account_named_default(load, account_yaml):
    yaml = account_yaml() + "      - {address: me@example.com, imap: {host: old, port: 143}}\n"
    loaded = load(yaml, EMAIL_PASSWORD="x", EMAIL_IMAP_HOST="new")
    assert loaded.account().name == "support"
    assert where(loaded.account("default").imap) == ("new", 143, Security.STARTTLS)


def test_a_variable_that_a_secret_reads_makes_no_account(load, account_yaml):
    (account,) = load(account_yaml(password="{env: EMAIL_PASSWORD}"), EMAIL_PASSWORD="x").accounts
    assert account.imap.password.reveal() == "x"


def test_a_variable_sets_one_key_of_a_named_account(load, home, account_yaml):
    (home / "secret").write_text("new")
    yaml = account_yaml(password="{command: 'false'}").replace("name: support", "name: Help-Desk")
    (account,) = load(yaml, **{f"{ACCOUNTS}__HELP_DESK__PASSWORD__FILE": "secret"}).accounts
    assert (account.name, account.imap.password.reveal()) == ("Help-Desk", "new")


@pytest.mark.parametrize("name", ["../up", "a/b", ".", "''", "a b", "a.", "x" * 65])
def test_a_name_must_be_safe_as_a_folder(refusal, account_yaml, name):
    assert "line 5" in refusal(account_yaml().replace("name: support", f"name: {name}"))


def test_names_and_mailboxes_are_unique(refusal, account_yaml, hermes):
    assert "two accounts of one name" in refusal(account_yaml() + "      - name: SUPPORT")
    assert "one name" in refusal(account_yaml(), **{f"{ACCOUNTS}__B__NAME": "support"})
    hermes["EMAIL_ADDRESS"] = "Support@example.com"
    assert "same mailbox" in refusal(account_yaml(), **hermes)


def test_an_unknown_account_lists_the_names(load, account_yaml):
    with pytest.raises(NotFound, match="are: support"):
        load(account_yaml()).account("sales")
    with pytest.raises(NotFound, match="mailhold init"):
        load().account(None)


def test_aliases_inherit_name_and_signature(load, account_yaml):
    aliases = "aliases: [Help@example.com, {address: b@example.com, signature: ''}]"
    account = load(account_yaml("display_name: Desk", "signature: Bye", aliases)).account()
    assert account.identities == (
        Identity("support@example.com", "Desk", "Bye"),
        Identity("Help@example.com", "Desk", "Bye"),
        Identity("b@example.com", "Desk", ""),
    )
    assert account.addresses == {"support@example.com", "help@example.com", "b@example.com"}


def test_an_account_overrides_what_it_inherits(load, account_yaml):
    shared = {"EMAIL_RELEASE": "drafts", "EMAIL_ALLOW_ALL_USERS": "1"}
    assert load(account_yaml(), **shared).account().release is Release.DRAFTS
    for nobody in ("allowed_senders: []", "allowed_senders:"):
        assert load(account_yaml(nobody), **shared).account().allowed_senders == ()


def test_admit_rules(load, refusal, account_yaml):
    rules = "admit: [{from: '@Forms.test', to: a@example.com}, {list_id: Team <Team.example.com>}]"
    first, second = load(account_yaml(rules)).account().admit
    assert (first.sender, first.to, first.list_id) == ("@forms.test", "a@example.com", None)
    assert second.list_id == "team.example.com"
    assert "at least one" in refusal(account_yaml("admit: [{}]"))


@pytest.mark.parametrize(
    ("protocol", "given", "port", "security"),
    [
        ("imap", "port: 143", 143, "starttls"),
        ("imap", "port: 10993", 10993, "tls"),
        ("imap", "security: STARTTLS", 143, "starttls"),
        ("smtp", "port: 465", 465, "tls"),
        ("smtp", "port: 25", 25, "starttls"),
        ("smtp", "security: tls", 465, "tls"),
        ("smtp", "security: none", 25, "none"),
    ],
)
def test_port_and_security_default_from_each_other(
    load, account_yaml, protocol, given, port, security
):
    server = f"{{host: localhost, {given}}}"
    yaml = account_yaml(imap=server) if protocol == "imap" else account_yaml(f"smtp: {server}")
    assert where(getattr(load(yaml).account(), protocol)) == ("localhost", port, security)


def test_plain_text_only_on_loopback(load, refusal, hermes):
    hermes["EMAIL_IMAP_SECURITY"] = "none"
    for host in ("127.0.0.1", "[::1]", "LocalHost"):
        assert load(**hermes | {"EMAIL_IMAP_HOST": host}).account().imap.security is Security.NONE
    for host in ("imap.example.com", "127.0.0.1.example.com", "192.0.2.1"):
        assert "EMAIL_IMAP_SECURITY: " in refusal(**hermes | {"EMAIL_IMAP_HOST": host})
    with pytest.raises(ValidationError, match="loopback"):
        Server(host="imap.example.com", port=143, security=Security.NONE)


def test_each_server_may_have_its_own_login(load):
    account = load("""
        platforms:
          email:
            accounts:
              - address: me@example.com
                username: me
                imap: {host: in, password: x}
                smtp: {host: out, username: relay}
    """).account()
    assert (account.imap.username, account.imap.password.reveal()) == ("me", "x")
    assert (account.smtp.username, account.smtp.password) == ("relay", None)


def test_tls_always_verifies(load, refusal, home, account_yaml):
    trustme.CA().cert_pem.write_to_path(home / "ca.pem")
    private = load(account_yaml("ca_file: ca.pem")).account().imap
    for server in (private, load(account_yaml()).account().imap):
        context = server.tls_context()
        assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
        assert context is server.tls_context()
    assert len(private.tls_context().get_ca_certs()) == 1
    assert "EMAIL_CA_FILE: ca_file" in refusal(account_yaml(), EMAIL_CA_FILE="gone.pem")
    assert "no PEM certificate" in refusal(account_yaml("ca_file: config.yaml"))


def test_providers_fill_in_what_is_not_given(load, account_yaml):
    account = load(account_yaml("provider: iCloud", imap="{}")).account()
    assert where(account.imap) == ("imap.mail.me.com", 993, "tls")
    assert (account.imap.username, account.smtp.username) == ("support", "support@example.com")
    assert account.authserv_ids == (".icloud.com",)
    assert load(account_yaml("provider: gmail")).account().smtp.port == 465
    yaml = account_yaml("provider: gmail", "smtp: {security: starttls}", "authserv_id: [a, b]")
    assert where(load(yaml).account().smtp) == ("smtp.gmail.com", 587, "starttls")
    assert load(yaml).account().authserv_ids == ("a", "b")
    assert [provider_for(a) for a in ("a@GMail.com", "a@example.com")] == ["gmail", None]


def test_a_list_of_senders_needs_something_to_verify_it(load, refusal, home, hermes):
    hermes["EMAIL_ALLOWED_USERS"] = "pat@example.com"
    assert "EMAIL_AUTHSERV_ID" in refusal(**hermes)
    unchecked = load_settings(home, hermes, check_senders=False)
    with pytest.raises(SettingsError, match="nothing verifies"):
        check_admission(unchecked)
    assert load(**hermes, EMAIL_TRUST_FROM_HEADER="yes").account().trust_from_header
    gmail = load(**hermes | {"EMAIL_IMAP_HOST": "imap.gmail.com"})
    assert gmail.account().authserv_ids == ("mx.google.com",)
