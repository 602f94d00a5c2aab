import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailhold.imap import Folder, default_name, special_folder, utf7


def folders(*lines):
    """Each line is a name, then any attributes after bars."""
    split = [line.split("|") for line in lines]
    return [Folder(name, frozenset(attributes)) for name, *attributes in split]


@pytest.mark.parametrize(
    ("listing", "role", "expected"),
    [
        (["Sent", "Out|\\sent"], "sent", "Out"),
        (["Sent Messages", "Sent"], "sent", "Sent"),
        (["INBOX.Gesendet"], "sent", "INBOX.Gesendet"),
        (["Inbox/BROUILLONS"], "drafts", "Inbox/BROUILLONS"),
        (["Entwu\u0308rfe"], "drafts", "Entwu\u0308rfe"),
        (["[Gmail]/All Mail"], "all", "[Gmail]/All Mail"),
        (["Корзина"], "trash", "Корзина"),
        (["Archive|\\noselect|\\archive"], "archive", None),
        (["Clients/Sent", "Sentinel"], "sent", None),
        (["Archive|\\trash"], "archive", None),
    ],
)
def test_special_folder(listing, role, expected):
    assert special_folder(folders(*listing), role) == expected


def test_the_override_wins():
    assert special_folder(folders("Sent|\\sent"), "sent", "Mine") == "Mine"


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        (["INBOX"], "Drafts"),
        (["INBOX", "INBOX.Trash"], "INBOX.Drafts"),
        (["INBOX", "INBOX/Bills", "Trash"], "Drafts"),
    ],
)
def test_default_name(listing, expected):
    assert default_name(folders(*listing), "drafts") == expected


def test_the_example_in_the_standard():
    assert utf7.encode("~peter/mail/台北/日本語") == "~peter/mail/&U,BTFw-/&ZeVnLIqe-"


@given(st.text())
def test_any_name_survives_encoding(name):
    encoded = utf7.encode(name)
    assert encoded.isascii() and encoded.isprintable()
    assert utf7.decode(encoded) == name


@pytest.mark.parametrize("name", ["R&D", "A&B-C", "Entwürfe", "&2D0-"])
def test_a_name_that_is_not_encoded_is_kept(name):
    assert utf7.decode(name) == name
