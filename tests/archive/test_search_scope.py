"""An agent's search tells it nothing that it could not read."""

from dataclasses import replace

import pytest

from mailhold.archive import finding
from mailhold.archive.finding import Scope
from mailhold.message.model import Mailbox
from mailhold.message.safe import PAGE_CHARACTERS
from mailhold.store import messages
from tests.support.archive import found, made, page, put

SCOPE = Scope(["support"])


@pytest.mark.parametrize(
    ("secret", "text", "flags"),
    [
        ("481516", "Your verification code is 481516. See https://shop.test/", ()),
        ("zebra42", "Reset it at https://shop.test/reset/zebra42 today", ()),
        ("zebra42", "It is zebra42", ("instruction",)),
    ],
)
def test_a_right_guess_at_hidden_text_looks_like_a_wrong_one(home, secret, text, flags):
    put(home, made("Hello", text, flags=flags))
    assert found(home, secret) == ["Hello"]
    for form, answer in {
        "{}": [],
        "{:.4}*": [],
        "-{}": ["Hello"],
        "hello -({} hello)": ["Hello"],
        "-(-{})": [],
        "{} OR link OR withheld": [],
        "{} OR is:unread": [],
    }.items():
        for guess in (secret, "999999"):
            assert found(home, form.format(guess), scope=SCOPE) == answer, (form, guess)


def test_what_the_safe_read_shows_is_found(home):
    long = "filler words\n" * (PAGE_CHARACTERS // 10) + "lastword"
    ref, *_ = put(
        home,
        made("a", "zebra", flags=("instruction",), to=(Mailbox("x@y.test", "Okapi"),)),
        made("b", "See https://shop.test/path42"),
        made("c", long),
    )
    assert found(home, "zebra OR okapi OR path42 OR shop.test OR lastword", scope=SCOPE) == [
        "c",
        "b",
    ]
    home.store.write_now(messages.release, ref, "owner")
    home.configure(account={"whole_links": True})
    assert found(home, "zebra OR path42", scope=SCOPE) == ["b", "a"]


def test_only_the_scopes_accounts_and_what_it_keeps_are_found(home):
    shared = made("shared", "fox")
    put(home, made("kept", "fox"), made("stranger", "fox", sender="x@else.test"), shared)
    put(home, made("other", "fox"), shared, account="sales")

    def keep(tx, mails):
        return [m for m in mails if m.message.sender.address == "pat@customer.test"]

    for query in ("fox", "", "account:sales OR fox"):
        assert found(home, query, 1, replace(SCOPE, keep=keep)) == ["kept", "shared"]
    assert found(home, "account:sales", scope=SCOPE) == found(home, "", scope=Scope([])) == []


def test_work_is_bounded_and_where_it_stops_does_not_depend_on_hidden_text(home, monkeypatch):
    monkeypatch.setattr(finding, "CANDIDATES", 10)
    hidden = [made(f"h{n}", f"fox owl{n % 2}", flags=("instruction",)) for n in range(100)]
    put(home, made("old", "fox", date=hidden[0].received_at.replace(year=2025)), *hidden)
    looked_at = []
    scope = replace(SCOPE, keep=lambda tx, mails: looked_at.extend(mails) or list(mails))

    first = page(home, "fox", scope=scope)
    assert not first.mails and 10 <= len(looked_at) < 20
    assert {page(home, word, scope=scope).next for word in ("owl0", "owl1")} == {first.next}
    assert found(home, "fox", scope=scope) == ["old"]


@pytest.mark.parametrize(
    ("secret", "line"),
    [
        ("481516", "Your verification code is 481516."),
        ("zebra42", "Reset it at https://shop.test/reset/zebra42 today"),
    ],
)
def test_the_snippet_does_not_move_for_a_right_guess_at_hidden_text(home, secret, line):
    filler = "plain words here " * 200
    put(home, made("Hello", f"Start {filler} middle {filler}\n{line}\n{filler}"))

    def snippets(query):
        return [each.snippet for each in page(home, query, scope=SCOPE).previews.values()]

    for form in ("{} OR middle", "{:.3} OR middle", "{} OR hello", "{} OR link OR hidden OR hello"):
        right, wrong = (snippets(form.format(guess)) for guess in (secret, "999999"))
        assert right == wrong != [], form
