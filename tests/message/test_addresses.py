import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.errors import Refused
from mailhold.message.addresses import (
    checked_address,
    checked_addresses,
    matches,
    read_author,
    read_mailboxes,
)
from mailhold.message.model import Mailbox

PIECES = [*'ab.@<>,;:"()\\ \t\n=ü\u200b', "a@x.test", "<b@y.test>", "=?utf-8?q?", "?="]
texts = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
seeded = settings(derandomize=True, max_examples=400, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (" Pat@Example.COM ", "Pat@example.com"),
        ("Pat Doe <pat+x@example.com>", "pat+x@example.com"),
        ('"Doe, Pat" <pat@example.com>', "pat@example.com"),
        ("pat@example.com <pat@example.com>", "pat@example.com"),
        ("o'neil@example.com (Pat)", "o'neil@example.com"),
        ("jö@Straße.example", "jö@xn--strae-oqa.example"),
        ('"a..b"@example.jp', '"a..b"@example.jp'),
        ("علی\u200cرضا <ali@example.com>", "ali@example.com"),
    ],
)
def test_an_outgoing_address_comes_back_bare(text, address):
    assert checked_address(text) == address


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("a@x.test\r\nBcc: b@y.test", "line break"),
        ("a@x.test\n", "line break"),
        ("Pat\u2028<a@x.test>", "line break"),
        ("a\u200b@x.test", "U\\+200B"),
        ("<a@x\u00ad.test>", "U\\+00AD"),
        ("\u202ePat <a@x.test>", "U\\+202E"),
        ("a\x00@x.test", "U\\+0000"),
        ("a@x.test, b@y.test", "more than one address"),
        ("a@x.test b@y.test", "more than one way"),
        ("boss@y.test <a@x.test>", "more than one way"),
        ("Pat <a@x.test", "more than one way"),
        ("team: a@x.test;", "more than one way"),
        ("pat", "not an address"),
        ("Pat a@x.test", "not an address"),
        ("a@b@x.test", "not an address"),
        ('"b@y.test"@x.test', "not an address"),
        ("=?utf-8?q?b=40y.test?=@x.test", "not an address"),
        ("<a@x..test>", "valid domain"),
        ("a@-x.test", "valid domain"),
        ("a" * 250 + "@x.test", "longer"),
    ],
)
def test_a_doubtful_outgoing_address_is_refused(text, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        checked_address(text)
    assert str(refusal.value).isprintable()


def test_lists_are_read_as_people_type_them():
    typed = 'a@x.test; "Doe, Pat" <b@x.test>,, A@X.test,'
    assert checked_addresses(typed) == ("a@x.test", "b@x.test")
    assert checked_addresses(["a@x.test, b@x.test", "", "b@x.test"]) == ("a@x.test", "b@x.test")


@pytest.mark.parametrize("value", ["a@x.test,\nb@x.test", ["a@x.test\r"], "pat, Bo <b@x.test>"])
def test_one_bad_entry_refuses_the_list(value):
    with pytest.raises(Refused):
        checked_addresses(value)


@pytest.mark.parametrize(
    ("address", "pattern", "expected"),
    [
        ("a@x.test", "*", True),
        ("Kim@X.test", "kim@x.TEST", True),
        ("JÖ@Köln.example", "jö@xn--kln-sna.example", True),
        ("a@x.test", "@x.test", True),
        ("a@sub.x.test", "@x.test", False),
        ("a@xx.test", "@x.test", False),
        ("b@x.test", "a@x.test", False),
        ('"a@x.test"@evil.test', "@x.test", False),
        ("\u212aim@x.test", "kim@x.test", False),
        ("a@\u212a.test", "@k.test", False),
        ("boß@x.test", "boss@x.test", False),
        ("a@straße.test", "@strasse.test", False),
        ("x.test", "@x.test", False),
        ("", "", False),
    ],
)
def test_patterns(address, pattern, expected):
    assert matches(address, [pattern]) is expected


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ("a@X.test", ""),
        ("Pat  Doe <a@x.test>", "Pat Doe"),
        ("a@x.test (Pat (P) Doe)", "Pat (P) Doe"),
        ('"boss@y.test" <a@x.test>', "boss@y.test"),
        (r'"Pat \" <boss@y.test>" <a@x.test>', 'Pat " <boss@y.test>'),
        ("(<boss@y.test>) Pat <a@x.test>", "Pat"),
        ("Doe, Pat <a@x.test>", "Doe, Pat"),
        ("Pat @ Work <a@x.test>", "Pat @ Work"),
        ("=?utf-8?q?Doe,_Pat?= <a@x.test>", "Doe, Pat"),
        ("=?utf-8?q?boss@y.test?= <a@x.test>", "boss@y.test"),
        ("=?utf-8?q?=3Cboss=40y.test=3E=2C=0D=0Ax?= <a@x.test>", "<boss@y.test>, x"),
        ("Pat <@relay.test:a(c)@x.test>", "Pat"),
    ],
)
def test_the_author_is_the_address_never_the_name(value, name):
    assert read_author([value]) == Mailbox("a@x.test", name)


@pytest.mark.parametrize(
    "values",
    [
        [],
        ["<>"],
        ["boss@y.test <a@x.test>"],
        ["<boss@y.test> <a@x.test>"],
        ["boss@y.test, a@x.test"],
        ["boss@y.test", "a@x.test"],
        ["boss@y.test", "nobody"],
        ["boss@y.test, <a@b@x.test>"],
        ["a@x.test: boss@y.test;"],
        ["=?utf-8?q?boss=40y.test?="],
        ["=?utf-8?q?<a@x.test>?= <boss@y.test>"],
        ['"Pat <boss@y.test>'],
        ["boss\u200b@y.test"],
    ],
)
def test_no_author_where_programs_would_disagree(values):
    assert read_author(values) is None


def test_recipients_come_from_every_header_and_group_despite_bad_ones():
    values = [
        "Team: a@x.test, Bo <b@x.test>;, b@, undisclosed:;",
        '=?utf-8?q?Boss_<boss@y.test>?= <c@x.test>; A@x.test, "open <d@x.test>',
    ]
    assert [box.address for box in read_mailboxes(values)] == [f"{n}@x.test" for n in "abcd"]


@seeded
@given(texts)
def test_an_accepted_address_is_read_back_as_itself(text):
    try:
        address = checked_address(text)
    except Refused:
        return
    assert checked_address(address) == address
    assert read_mailboxes([address]) == (Mailbox(address),)


@seeded
@given(texts)
def test_an_empty_entry_changes_no_author(text):
    assert read_author([text]) == read_author([f",{text}"])
