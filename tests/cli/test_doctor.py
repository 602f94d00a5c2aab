import asyncio
import socket

import pytest

from mailhold.doctor import finding
from mailhold.doctor.team import check_team
from tests.support.mails import mail
from tests.support.telegram import Telegram


@pytest.fixture
def doctor(cli):
    def run(expect=0):
        report = cli("doctor", "--json", expect=expect).json
        assert report["ok"] is (expect == 0)
        return {each["check"]: f"{each['result']}: {each['detail']}" for each in report["checks"]}

    return run


def test_a_sound_home_passes_and_is_told_whom_it_trusts(cli, doctor, office, mailbox, smtp):
    (office.path / "config.yaml").chmod(0o600)
    found = doctor()
    assert "Python handler" in found.pop("trust")
    assert {check for check, text in found.items() if text.startswith("ok")} == {
        *("settings", "permissions", "store", "audit", "web"),
        *("imap", "idle", "sent", "drafts", "admission", "smtp"),
    }
    assert (smtp.logins, smtp.received) == ([mailbox.address], [])
    assert "No check failed" in cli("doctor").out


@pytest.mark.parametrize("release", ["none", "drafts"])
def test_smtp_is_not_even_connected_to_unless_mail_leaves_by_it(doctor, home, smtp, release):
    home.configure(email={"release": release})
    assert doctor(expect=1)["smtp"].startswith("skipped")
    assert smtp.connections == 0


def test_it_suggests_the_authserv_id_and_leaves_the_mailbox_alone(doctor, office, mailbox):
    office.configure(
        email={"allowed_senders": ["pat@customer.test"]}, account={"folders": {"sent": "Outbox"}}
    )
    assert "no mail to learn" in doctor(expect=1)["admission"]
    for server in ("mx.shop.test", "mx.shop.test", "forged.test"):
        results = f"{server}; dmarc=pass header.from=customer.test"
        mailbox.append(mail(headers={"Authentication-Results": results}))
    found = doctor(expect=1)
    assert found["admission"].endswith("set authserv_id: mx.shop.test")
    assert "no folder 'Outbox'" in found["sent"]
    assert [flags for _, flags in mailbox.messages()] == [set()] * 3
    with mailbox.client() as imap:
        assert b"Outbox" not in b"".join(imap.list()[1])

    office.configure(email={"authserv_id": "mx.wrong.test"})
    assert doctor()["admission"].startswith("warning: No recent mail")
    office.configure(email={"authserv_id": "mx.shop.test"})
    assert doctor()["admission"].startswith("ok")


@pytest.mark.parametrize("provider", ["proton", "163", "qq"])
def test_no_id_is_suggested_where_a_sender_can_forge_it(cli, doctor, office, mailbox, provider):
    listed = {"allowed_senders": ["pat@customer.test"]}
    office.configure(email=listed, account={"provider": provider})
    results = "forged.test; dmarc=pass header.from=customer.test"
    mailbox.append(mail(headers={"Authentication-Results": results}))
    for said in (doctor(expect=1)["admission"], cli("run", expect=2).err):
        assert "can forge the header" in said and "forged.test" not in said
    office.configure(email={"authserv_id": "forged.test"})
    assert doctor()["admission"].startswith("warning: Anyone can pass")


def test_each_fault_is_named_with_its_fix(doctor, home):
    (home.path / "pw").write_text("hunter2")
    (home.path / "pw").chmod(0o644)
    home.configure(email={"allowed_senders": None}, account={"password": None})
    home.configure(account={"password": {"file": "pw"}})
    with socket.create_server(("127.0.0.1", home.settings.approvals.web.port)):
        found = doctor(expect=1)
    assert "chmod go=" in found["permissions"] and str(home.path / "pw") in found["permissions"]
    assert "Check imap.port" in found["imap"]
    assert "refused the login" in found["smtp"]
    assert "Nobody is admitted" in found["admission"]
    assert found["web"].startswith("failed") and "approvals.web.port" in found["web"]
    assert "hunter2" not in str(found)


def test_silent_servers_are_given_up_on(doctor, home, smtp, monkeypatch):
    monkeypatch.setattr(finding, "PATIENCE_SECONDS", 0.2)
    smtp.stall("greeting")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        home.configure(account={"imap": {"port": silent.getsockname()[1]}})
        found = doctor(expect=1)
    assert "gave no answer" in found["imap"] and "gave no answer" in found["smtp"]


def test_telegram_is_tested_without_posting(doctor, home):
    with Telegram() as telegram:
        home.configure(approvals={"telegram": telegram.settings()})
        assert doctor(expect=1)["telegram"].startswith("ok")
        wrong = f"{telegram.token}x"
        home.configure(approvals={"telegram": {"token": wrong}})
        found = doctor(expect=1)["telegram"]
    assert found.startswith("failed") and wrong not in found
    assert telegram.messages == []


@pytest.mark.on_sqlite
def test_wrong_settings_and_a_damaged_store_are_findings(doctor, home):
    home.settings.store_path.write_bytes(b"not a database" * 100)
    assert doctor(expect=1)["store"].startswith("failed")
    home.configure(email={"suppress_outbound": "maybe"})
    assert "true/false" in doctor(expect=2)["settings"]


def test_with_no_chat_it_says_how_to_add_one(cli, doctor, home):
    assert doctor(expect=1)["chat"].startswith("skipped: None is set up. To approve in one, run")
    checks = cli("doctor", "--test-card", "--json", expect=1).json["checks"]
    assert [each["result"] for each in checks if each["check"] == "chat"] == ["failed"]


def test_a_running_service_that_is_in_trouble_or_posts_no_card_fails(cli, home, monkeypatch):
    monkeypatch.setattr(finding, "PATIENCE_SECONDS", 1)
    with Telegram() as telegram:
        home.configure(approvals={"telegram": telegram.settings()})
        asyncio.run(home.reviewer.report_channel("telegram", False, "It has a webhook."))
        with home.seemingly_served():
            checks = cli("doctor", "--test-card", "--json", expect=1).json["checks"]
    failed = {each["check"]: each["detail"] for each in checks if each["result"] == "failed"}
    assert "webhook" in failed["telegram service"] and "still owed" in failed["telegram card"]


PEOPLE = [{"name": "ann", "ids": ["telegram:1"]}, {"name": "bo", "ids": ["web:bo"]}]


@pytest.mark.parametrize(
    ("account", "doubt"),
    [
        ({}, None),
        ({"approvals": {"two_people": "always", "approvers": ["ann", "bo"]}}, None),
        ({"approvals": {"two_people": "grave"}}, "someone's ids there: telegram:2"),
        ({"approvals": {"approvers": ["bo"]}}, "telegram:5, where nobody may approve"),
        ({"approvals": {"approvers": ["ann", "slack:U1"]}}, "slack:U1 never sees a card"),
        ({"release": "none"}, "no card can be approved"),
    ],
)
def test_team_settings_that_nobody_could_mean_are_warned_of(home, account, doubt):
    telegram = {"token": "1:a", "chat_id": 5, "approvers": [1, 2]}
    home.configure(account=account, approvals={"people": PEOPLE, "telegram": telegram})
    found = check_team(home.settings, home.settings.account())
    assert [doubt in each.detail for each in found] == ([True] if doubt else [])
