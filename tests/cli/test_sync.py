import pytest

from tests.support.dovecot import Mailbox
from tests.support.mails import mail
from tests.support.rig import account_entry
from tests.support.syncing import aged


@pytest.fixture
def history(office, dovecot):
    dovecot.seed(office.address, [aged("old", 400), aged("older", 500), aged("recent", 1)])


def test_one_pass_takes_90_days_and_all_takes_the_rest(cli, history):
    account = {"account": "support", "new": 1, "remaining": 2, "unfetched": 0, "error": None}
    assert cli("sync", "--json").json == {"new": 1, "remaining": 2, "accounts": [account]}
    again = cli("sync")
    assert "support: 0 new mails." in again.out and "2 older mails left" in again.out
    whole = cli("sync", "--all", "--json")
    assert (whole.json["new"], whole.json["remaining"], whole.err) == (2, 0, "")


def test_a_failing_account_exits_1_and_the_others_are_synced(cli, office, dovecot, smtp):
    other = Mailbox(dovecot)
    other.deliver(mail())
    accounts = office.config["platforms"]["email"]["accounts"]
    accounts.append(account_entry(other.address, dovecot.imaps_port, smtp, "sales"))
    office.configure(account={"password": "not-the-password"})
    done = cli("sync", "--json", expect=1)
    assert [(a["new"], bool(a["error"])) for a in done.json["accounts"]] == [(0, True), (1, False)]
    assert "support: " in done.err and "not-the-password" not in done.err + done.out
    assert cli("sync", "--account", "sales").out == "sales: 0 new mails.\n"


def test_a_terminal_gets_a_progress_bar(terminal, history):
    screen = terminal("sync", "--all")
    screen.expect("Syncing")
    screen.expect("3 new mails")
    assert screen.exit_status() == 0
