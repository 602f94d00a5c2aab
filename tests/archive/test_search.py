import hashlib
import random
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest

from mailhold import clock
from mailhold.archive.finding import Scope
from mailhold.message import terms
from mailhold.message.model import Attachment, Kind, Mailbox
from mailhold.store import retention
from tests.support.archive import found, made, page, put
from tests.support.mails import mail


def expect(home, cases):
    """A person and an agent find the same in mail that hides nothing."""
    for scope in (None, Scope(["support", "sales"])):
        got = {
            query: "".join(sorted(s[0] for s in found(home, query, 2, scope))) for query in cases
        }
        assert got == cases


def add_sales(home):
    accounts = home.config["platforms"]["email"]["accounts"]
    accounts.append({**accounts[0], "name": "sales", "address": "sales@example.test"})
    home.configure()


@pytest.mark.both_stores
def test_words_phrases_and_how_they_combine(home):
    put(
        home,
        made("1 Invoice", "The red fox. Don’t follow up."),
        made("2 Order", "a fox that is red, and invoices"),
        made("3 Lunch", "blue whale or not"),
    )
    expect(
        home,
        {
            "": "123",
            "FOX red": "12",
            "fox AND red": "12",
            '"red fox"': "1",
            "“red fox”": "1",
            '"red\nfox': "1",
            "fox -invoice": "2",
            "fox NOT invoice": "2",
            '-"red fox"': "23",
            "-fox -whale": "",
            "invoice OR whale": "13",
            "red invoice OR whale": "1",
            "(red invoice) OR whale": "13",
            "-(red invoice)": "23",
            "invoice OR -fox": "13",
            "((fox": "12",
            "fox) OR": "",
            "whale or": "3",
            "invoice": "1",
            "invo*": "12",
            '"red f"*': "1",
            "subject:invo*": "1",
            "Subject: order": "2",
            "subject:(order OR lunch OR fox)": "23",
            "-subject:order": "13",
            "don't follow-up": "1",
            "fox - red": "12",
            "?!": "",
            "body:fox": "",
        },
    )
    assert page(home, 'Café, "red fox" -blue from:pat invo*').words == ("Café", "red fox", "invo")


@pytest.mark.both_stores
def test_people_are_found_by_address_domain_local_part_and_name(home):
    sam = Mailbox("sam@mail.shop.test", "Sam Müller")
    put(
        home,
        made("1", sender="Pat@Shop.test", name="Pat Lee", to=(sam,)),
        made("2", sender="pat@shop.test.other.test", name="pat@shop.test", cc=(sam,)),
        made("3", "Pat Lee", sender="not.pat@mail.shop.test"),
        made("4", sender="support@example.test"),
    )
    expect(
        home,
        {
            "from:pat@shop.test": "1",
            "from:<PAT@shop.test>": "1",
            'from:"Pat Lee <pat@shop.test>"': "1",
            "-from:pat@shop.test": "234",
            "from:@shop.test": "13",
            "from:*@mail.shop.test": "3",
            "from:shop.test": "123",
            "from:pat": "123",
            'from:"pat lee"': "1",
            "from:me": "4",
            "to:muller": "12",
            "to:sam@mail.shop.test": "12",
            "cc:sam": "2",
            "from:sam": "",
            "sam@mail.shop.test": "12",
        },
    )


@pytest.mark.both_stores
def test_filters_work_alone_negated_and_among_words(home):
    add_sales(home)
    home.receive(mail("fox", subject="1"))
    home.receive(mail("fox", subject="2"), flags=["\\seen", "\\flagged"], account="sales")
    home.receive(mail("owl", subject="3"), flags=["\\seen"], in_sent=True)
    put(home, made("4", attachments=(Attachment("Q3 plan.pdf", 1, "a/b"),), kind=Kind.LIST))
    expect(
        home,
        {
            "is:unread": "1",
            "-is:unread": "234",
            "is:read fox": "2",
            "is:starred": "2",
            "in:sent": "3",
            "in:inbox": "12",
            "-in:inbox -in:sent": "4",
            "is:unread OR owl": "13",
            "(fox is:read) OR (in:sent -fox)": "23",
            "-(is:unread OR in:sent) in:anywhere": "24",
            "has:attachment": "4",
            "-has:attachment": "123",
            "filename:pdf": "4",
            "plan": "4",
            "kind:list": "4",
            "account:Sales": "2",
            "-account:sales fox": "1",
            "account:nobody": "",
            terms.tag("has", "attachment"): "",
        },
    )


@pytest.mark.both_stores
def test_days_are_those_of_the_configured_time_zone(home):
    home.configure(timezone="Asia/Tokyo")
    midnight = datetime(2020, 1, 30, 15, tzinfo=UTC)
    put(
        home,
        made("1", date=midnight - timedelta(seconds=1)),
        made("2", date=midnight),
        made("3", date=clock.now() - timedelta(days=3)),
    )
    expect(
        home,
        {
            "before:2020/01/31": "1",
            "after:2020-1-31": "23",
            "-after:2020-01-31": "1",
            f"before:{midnight.timestamp():.0f}": "1",
            "before:2020-01-31T00:00:01": "12",
            "after:2020-01-30T15:00:00Z": "23",
            "after:2020-01-30T16:00:01+01:00": "3",
            "after:0001-01-01T00:00+14:00 before:9999-12-31T23:59-12:00": "123",
            "after:2020/01/31 before:2020/02": "2",
            "before:2020/01/31 OR newer_than:4d": "13",
            "older_than:1w": "12",
            "newer_than:2d": "",
            "after:0001/01/01 before:9999/12/31 newer_than:999999y": "123",
        },
    )
    assert "2026/01/31" in page(home, "before:31/01/2020").notes[0]


def test_an_operator_that_only_gmail_has_is_noted(home):
    assert "label: is not an operator" in page(home, "fox -label:work").notes[0]
    assert page(home, '"size:large" subject:list:all 10:30').notes == ()


@pytest.mark.both_stores
def test_words_are_found_in_any_script(home):
    cases = [
        ("Le CAFÉ—crème", ["cafe", "Crème", unicodedata.normalize("NFD", "café")], ["caf"]),
        ("Straße Łódź İzmir ﬁnal", ["STRASSE", "lodz", "izmir", "final"], []),
        ("Ёлка нет ΟΔΌΣ", ["елка", "οδος"], ["het"]),
        ("明天在北京开会", ["北京", "京", "会", "北京开会"], ["京北", "北会"]),
        ("請求\n書をＰＤＦでｶﾞｲﾄﾞ", ["請求書", "pdf", "ガイド", "書をPDF", "「請求」"], ["カイト"]),
        (unicodedata.normalize("NFD", "회의를 시작"), ["회의", "의"], ["호"]),
        ("ส่งใบแจ้งหนี้แล้ว", ["ใบแจ้งหนี้"], ["ใบเสร็จ"]),
        ("किताब שָׁלוֹם مُحَمَّد", ["किताब", "שלום", "محمد"], ["क"]),
        ("re\u00adfund\u00a0so\u200bon🥳party", ["refund", "soon", "party"], []),
    ]
    put(home, *(made(str(n), text) for n, (text, _, _) in enumerate(cases)))
    expect(home, {word: str(n) for n, (_, words, _) in enumerate(cases) for word in words})
    expect(home, {word: "" for _, _, words in cases for word in words})


def test_the_terms_of_stored_mail_never_change():
    """If this fails, stores that exist can no longer take mail out of their index."""
    codes = [*range(0xD800), *range(0xE000, 0x20100)]
    made_now = terms.line_of(" ".join(map(chr, codes))) + terms.line_of("か\u3099 ｶﾞ e\u0301")
    made_now += " ".join(terms.tags_of("a", made("", to=(Mailbox("É@a.b.test"),)).message))
    assert hashlib.sha256(made_now.encode()).hexdigest()[:16] == "598f194eea5e556d"


@pytest.mark.both_stores
def test_text_that_retention_removes_leaves_nothing_in_the_index(home):
    put(home, made("Kept", "Zürich 北京"))
    assert home.store.write_now(retention.remove_text, datetime(2100, 1, 1, tzinfo=UTC)) == 1
    assert (found(home, "zurich OR 京"), found(home, "kept from:@customer.test")) == ([], ["Kept"])


PIECES = [
    *"\"“”«()（）-*:^+{}[],'\\%_;\0\ud800§京é🙂 \n",
    *["OR", " OR ", " AND ", "NOT ", "NEAR(", " -(", "fox", " owl ", "a@b.c", "2026/1/1", "7d"],
    *["from:", "to:", "subject:", "before:", "after:", "newer_than:", "account:", "tags:", "is:"],
    *[" is:unread ", " in:inbox ", " has:attachment ", " in:anywhere ", " after:2026/01/01 "],
]


def test_nothing_typed_is_an_error_and_the_index_agrees_with_the_recheck(home):
    home.receive(mail("fox 京"))
    put(home, made("a", "owl fox"), made("b", "owl", sender="a@b.c"))
    dice = random.Random(1)
    queries = ["".join(dice.choices(PIECES, k=dice.randint(1, 14))) for _ in range(500)]
    atoms = ["fox", "owl", "is:unread", "in:inbox", "from:a@b.c", "after:2026/06/01", "in:anywhere"]

    def tree(depth):
        if depth == 0 or dice.random() < 0.2:
            return dice.choice(["", "-"]) + dice.choice(atoms)
        parts = dice.choice([" ", " OR "]).join(tree(depth - 1) for _ in range(dice.randint(2, 3)))
        return f"{dice.choice(['', '-'])}({parts})"

    for query in [*queries, *(tree(3) for _ in range(150))]:
        assert found(home, query) == found(home, query, scope=Scope(["support"])), query


@pytest.mark.both_stores
def test_a_huge_query_is_cut_and_says_so(home):
    put(home, made("a", "fox"))
    many = [f"w{n}" for n in range(10_000)]
    for query in (
        " OR ".join(["fox", *many]),
        " -".join(["fox", *many]),
        " OR ".join(["fox", *(f"after:{2000 + n}" for n in range(5000))]),
        f'fox -"{" ".join(many)}"',
        "(" * 1000 + "fox",
        "".join(f"fox OR -(is:unread w{n} OR -" + "(" * (n % 2) for n in range(1000)),
        "".join(f"fox OR w{n} -w{n}x OR (" for n in range(1000)),
        "".join(f"fox OR (w{n} -v{n} -(" for n in range(1000)),
    ):
        hits = page(home, query)
        assert len(hits.mails) == 1 and hits.notes, query[:40]


@pytest.mark.parametrize("limit", [1, 2, 3, 50])
def test_mail_in_two_accounts_is_shown_once_on_any_page(home, limit):
    add_sales(home)
    mails = [made(str(n), "fox") for n in range(7)]
    put(home, *mails[:5])
    put(home, *reversed(mails[2:]), account="sales")
    assert found(home, "fox", limit) == found(home, "", limit) == list("6543210")
    assert found(home, "account:support", limit) == list("43210")
    assert found(home, "", limit, Scope(["support", "sales"])) == list("6543210")
    assert page(home, "fox", 7).next is None


async def test_the_reviewer_searches_withheld_text_too(home):
    put(home, made("a", "the secret plan", flags=("instruction",)), made("b"))
    hits = await home.reviewer.search("secret")
    assert [each.message.subject for each in hits.mails] == ["a"]
