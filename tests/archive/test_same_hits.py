"""PostgreSQL finds what SQLite finds, also in mail that is beyond a tsvector's limits."""

import contextlib
import itertools
import random
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert, select

from mailhold.archive.query import parse_query
from mailhold.config.store_url import DatabaseUrl
from mailhold.message.criteria import Phrase
from mailhold.message.model import Attachment, Mailbox
from mailhold.store import Store, hits, messages, precedents, retention, tables
from mailhold.store.postgres import lexemes
from tests.support.archive import START, made

pytestmark = pytest.mark.slow

LONG = "x" * 3000
CUT = "y" * lexemes.LONGEST
WORDS = ["the", "fox", "foxes", "owl", "red", "北", "京", "subject", "running", "run", "1e5", "é"]
WORDS += ["a\uffffb", "\uffff0", CUT[:-1], CUT, f"{CUT}z", LONG, f"{LONG}z", "𐐨" * 600]
PEOPLE = ["pat@shop.test", "fox@mail.shop.test", f"{'o' * 1500}@a.test", f"{'o' * 1500}@b.test"]
MANY_NUMBERS = " ".join(f"w{n:0100}" for n in range(11_000))
MANY_WORDS = " ".join(
    "𐐨" * 22 + chr(0x1_0600 + n // 110) + chr(0x1_0600 + n % 110) for n in range(12_000)
)
AT_THE_LIMITS = [
    made("late", f"{'so ' * 17_000}needle in hay"),
    made("frequent", f"{'ha ho ' * 300}ha hum"),
    made("huge", f"{MANY_NUMBERS} last straw", to=(Mailbox("only@huge.test"),)),
    made("wordy", f"{MANY_WORDS} final say"),
    made("escaped", " ".join(f"{n}{chr(0xFFFF) * 150}" for n in range(1200))),
    made("long", f"{'q' * 40_000} {'k' * 2500}end"),
    made("ends here", "there begins", name="whom"),
    made("nul\0led", "", to=(Mailbox("odd@nul.test", "a\0b"),)),
]


def words(dice, most):
    weights = [1 / rank**1.5 for rank in range(1, len(WORDS) + 1)]
    return " ".join(dice.choices(WORDS, weights, k=dice.randint(0, most)))


def some_mail(dice, number):
    def boxes():
        return tuple(Mailbox(a, words(dice, 2)) for a in dice.sample(PEOPLE, dice.randint(0, 1)))

    return made(
        f"{number} {words(dice, 3)}",
        words(dice, 25),
        sender=dice.choice(PEOPLE),
        name=words(dice, 2),
        to=boxes(),
        cc=boxes(),
        attachments=(Attachment(words(dice, 2), 1, "a/b"),) * dice.randint(0, 1),
        references=(f"<{dice.randrange(20)}@thread.test>",),
        date=START + timedelta(days=100 + dice.randrange(100)),
    )


def some_query(dice, depth):
    minus = dice.choice(["", "", "-"])
    if depth and dice.random() < 0.7:
        parts = (some_query(dice, depth - 1) for _ in range(dice.randint(2, 3)))
        return f"{minus}({dice.choice([' ', ' OR ']).join(parts)})"
    if dice.random() < 0.3:
        person = f"{dice.choice(['from', 'to', 'cc'])}:{dice.choice([*PEOPLE, '@shop.test'])}"
        marks = ["is:unread", "is:starred", "in:inbox", "in:sent", "has:attachment"]
        return minus + dice.choice([*marks, person, person, "account:b", "after:2026/06/01"])
    field = dice.choice(["", "", "", "subject:", "from:", "to:", "filename:"])
    phrase = " ".join(dice.choices(WORDS, k=dice.choice([1, 1, 2])))
    if dice.random() < 0.3:
        return f'{minus}{field}"{phrase[: dice.randint(1, len(phrase))]}"*'
    return f'{minus}{field}"{phrase}"'


def fill(tx):
    dice = random.Random(1)
    messages.add(tx, "a", AT_THE_LIMITS, sent=True, on_server=False)
    for account, sent in itertools.product("ab", (False, True)):
        mails = [some_mail(dice, f"{account}{sent}{n}") for n in range(60)]
        messages.add(tx, account, mails, sent=sent, on_server=False)
    numbers = {c.name: c.type.python_type() for c in tables.folders.c if not c.nullable}
    for name in ("inbox", "archive"):
        tx.execute(insert(tables.folders), numbers | {"account": "a", "name": name, "role": name})
    stored = [None, *sorted(tx.scalars(select(tables.messages.c.position)))]
    places = [
        {"account": "a", "folder": folder, "uid": uid, "position": at, "flags": dice.randrange(8)}
        for folder in ("inbox", "archive")
        for uid, at in enumerate([None, *dice.sample(stored, 60)])
    ]
    tx.execute(insert(tables.locations), places)


@pytest.fixture(scope="module")
def on_both(postgres, tmp_path_factory):
    """Gives a query's answer, once it has proved the same on both databases."""
    with (
        postgres.database() as url,
        contextlib.closing(Store(DatabaseUrl(url))) as server,
        contextlib.closing(Store(tmp_path_factory.mktemp("hits") / "mailhold.db")) as file,
    ):
        for store in (server, file):
            store.write_now(fill)

        def answer(query, *arguments):
            expected = file.read_now(query, *arguments)
            assert server.read_now(query, *arguments) == expected, arguments
            return expected

        yield answer


def subjects(tx, query):
    found = hits.positions(tx, parse_query(query, START).wanted, 10, hits.END)
    return [mail.message.subject for mail in hits.mails_at(tx, found)]


def test_mail_beyond_the_limits_of_a_tsvector_is_found(on_both):
    """It is the oldest, so that only the index leads to it."""
    cases = {
        '"so needle in hay"': ["late"],
        '"needle hay"': [],
        '"ho ha hum"': ["frequent"],
        '"ho hum"': [],
        f'"w{10_999:0100} last straw" to:only@huge.test': ["huge"],
        "w00* subject:huge": ["huge"],
        f"straw -w{7:0100}": [],
        f"w{11_000:0100}": [],
        '"final say" subject:wordy -straw': ["wordy"],
        "stra* -needle": ["huge"],
        "to:only@huge.test -straw": [],
        "subject:straw": [],
        f"1199{chr(0xFFFF) * 150}": ["escaped"],
        f"{'k' * 2500}end": ["long"],
        f"{'k' * 2500}e*": ["long"],
        "k" * 2500: [],
        f"subject:long -{'k' * 2500}": ["long"],
        "qqq*": ["long"],
        "here there whom": ["ends here"],
        '"here there" OR "begins ends" OR "here whom"': [],
        '"nul led" to:"a b"': ["nul\0led"],
    }
    assert {query: on_both(subjects, query) for query in cases} == cases


def test_generated_queries_have_the_same_hits(on_both, monkeypatch):
    dice = random.Random(2)
    everything = on_both(hits.positions, parse_query("", START).wanted, 1000, hits.END)
    threads = {mail.thread_ref for mail in on_both(hits.mails_at, everything[:10])}
    # The others are slow to read.
    ordinary = everything[: -len(AT_THE_LIMITS)]
    counts = set()
    for _ in range(250):
        wanted = parse_query(some_query(dice, dice.randint(0, 2)), START).wanted
        before = dice.choice([hits.END, hits.END, dice.choice(everything)])
        since = dice.choices([0, ordinary[-1], dice.choice(ordinary)], [1, 10, 4])[0]
        monkeypatch.setattr("mailhold.store.postgres.hits._GLANCE", dice.choice([1, 8, 128]))
        limit = dice.choice([1, 10, 1000, 1000])
        counts.add(len(on_both(hits.positions, wanted, limit, before, since)))
        on_both(hits.in_threads, wanted, threads)
    assert len(counts) > 40
    assert on_both(hits.positions, Phrase(()), 1, hits.END) == []


def test_the_same_mail_has_words_near_each_other(on_both):
    dice = random.Random(3)
    groups = [dice.sample(WORDS[:9], dice.randint(1, 4)) for _ in range(25)]
    groups += [[dice.choice(WORDS[12:]), *dice.sample(WORDS[:3], 2)] for _ in range(6)]
    for span, most in ((3, 1000), (7, 1000), (7, 2)):
        assert sum(map(bool, on_both(hits.holders_of, groups, span, most))) > 10
    limits = [["hay", "needle", "so"], ["hum", "ho"], ["ends", "begins"]]
    assert list(map(len, on_both(hits.holders_of, limits, 7, 8))) == [1, 1, 0]
    assert on_both(hits.holders_of, [["hay", "so"]], 3, 8) == []


def test_the_same_mail_was_sent_before(on_both):
    for account, address in itertools.product("ab", [*PEOPLE, "@huge.test", "no@shop.test"]):
        is_known = address in PEOPLE or (account, address) == ("a", "@huge.test")
        assert on_both(precedents.has_written_to, account, address) == is_known
    assert len(on_both(precedents.sent_texts_with, "b", ["the", "fox"], 5)) == 5
    for terms in (["ends"], []):
        assert on_both(precedents.sent_texts_with, "a", terms, 5) == []
    assert {"nul.test", "a.test"} < on_both(precedents.written_domains)


@pytest.mark.both_stores
def test_a_huge_mail_leaves_the_index_with_its_text(home):
    home.store.write_now(messages.add, "a", AT_THE_LIMITS[2:3], sent=False, on_server=False)
    assert home.store.write_now(retention.remove_text, datetime(2100, 1, 1, tzinfo=UTC)) == 1
    found = [home.store.read_now(subjects, query) for query in ("straw", "to:only@huge.test")]
    assert found == [[], ["huge"]]


@pytest.mark.on_postgres
def test_a_draft_is_compared_only_with_the_beginning_of_a_huge_mail(home):
    """Otherwise a stranger's mail would be read whole for each phrase of every draft."""
    mails = [
        made("huge", f"{MANY_NUMBERS} last straw"),
        made("wordy", f"we say {MANY_WORDS} no go"),
    ]
    home.store.write_now(messages.add, "a", mails, sent=False, on_server=False)
    groups = [["say", "we"], ["last", "straw"], ["no", "go"]]
    assert list(map(len, home.store.read_now(hits.holders_of, groups, 7, 8))) == [1, 0, 0]
    asked = lexemes.query_for_beginning(["not", "there"])
    assert home.tamper("SELECT at FROM search_candidates(?::tsquery)", asked) == []
