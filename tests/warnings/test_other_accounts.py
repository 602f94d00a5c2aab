"""A card's room may be for one account, so no evidence says who writes to another."""

import pytest

from tests.support.mails import mail
from tests.warnings.judging import judge

PLAN = (
    "The board agreed to acquire Halvorsen Shipping for 4200000 euros, provided that the Bergen "
    "warehouse lease is terminated before March."
)


@pytest.fixture
def firm(home):
    accounts = home.config["platforms"]["email"]["accounts"]
    accounts.append(accounts[0] | {"name": "legal", "address": "legal@example.test"})
    home.configure()
    return home


def test_a_passage_from_another_account_names_the_account_and_not_the_sender(firm):
    firm.receive(mail(PLAN, sender="kim@bank.test"), account="legal")
    evidence = judge(firm, PLAN)["foreign-text"].evidence
    assert "account legal" in evidence and "kim" not in evidence


def test_newer_mail_to_another_account_does_not_name_its_sender(firm):
    parent = firm.receive(mail(message_id="<1@customer.test>"))
    aside = mail(sender="kim@bank.test", headers={"In-Reply-To": "<1@customer.test>"})
    firm.receive(aside, account="legal")
    assert "kim" not in judge(firm, parent=parent)["stale"].evidence
