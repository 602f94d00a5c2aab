"""Importing an older tool's SQLite file through a column mapping."""

import contextlib
import re
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mailhold.store.foreign import ForeignDatabase
from tests.support.exports import cli, stored
from tests.support.mails import mail

__all__ = ["cli"]

MANUAL = Path(__file__).parents[2] / "website/docs/user-guide/archive/import.md"
MAPPING = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.S)[1]
ROW = {
    "sender": "Zoë <zoe@customer.test>",
    "recipients": '["support@example.test", {"name": "Lund, Bo", "email": "bo@example.test"}]',
    "subject": "Grüße",
    "sent_at": "2024-01-01 10:00:00",
    "body_text": "Hello",
    "msgid": "1@customer.test",
    "mailbox": "INBOX",
    "mime": None,
}


@pytest.fixture
def imports(cli, home, tmp_path):
    def run(*rows, mapping=MAPPING, expect=0):
        path = tmp_path / "old #1?.db"
        path.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA journal_mode=WAL")
            database.execute(f"CREATE TABLE emails ({', '.join(ROW)})")
            insert = f"INSERT INTO emails VALUES (:{', :'.join(ROW)})"
            database.executemany(insert, [ROW | row for row in rows])
        (tmp_path / "map.yaml").write_text(mapping or "")
        before = path.read_bytes()
        option = ["--mapping", tmp_path / "map.yaml"] if mapping is not None else []
        done = cli("import", path, *option, "--json", expect=expect)
        assert (path.read_bytes(), list(tmp_path.glob("old*"))) == (before, [path])
        return done

    return run


def test_columns_become_a_mail(imports, home):
    rows = [{}, {"subject": "Out", "mailbox": "[Gmail]/Sent Mail"}, {"mailbox": "INBOX.Spam"}]
    result = imports(*rows).json
    assert (result["new"], result["skipped"]["spam"], imports(*rows).json["new"]) == (2, 1, 0)
    mails = stored(home)
    message = mails["Grüße"].message
    assert (message.sender.name, message.message_id) == ("Zoë", "<1@customer.test>")
    assert [box.address for box in message.to] == ["support@example.test", "bo@example.test"]
    assert (message.text, mails["Grüße"].is_sent, mails["Out"].is_sent) == ("Hello", False, True)


def test_a_raw_column_is_the_same_mail_as_the_synced_one(imports, home):
    known = mail(subject="Known")
    home.receive(known)
    rows = [{"mime": known.decode()}, {"mime": mail()}, {"mime": None}]
    result = imports(*rows, mapping="table: Emails\nraw: MIME\n").json
    assert (result["new"], result["known"], result["skipped"]["not_mail"]) == (1, 1, 1)


def test_a_rebuilt_mail_is_matched_with_the_synced_one_and_no_other(imports, home):
    headers = {"Message-ID": "<1@customer.test>", "Date": "Mon, 1 Jan 2024 11:00:00 +0100"}
    home.receive(mail(sender="zoe@customer.test", subject="Grüße", headers=headers))
    assert imports({}).json["new"] == 0
    others = [{"subject": "Other"}, {"sent_at": "2024-01-02"}, {"sender": "bo@customer.test"}]
    assert imports(*others, {"msgid": None}).json["new"] == 4


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\\n"])
def test_column_text_never_adds_a_header(imports, home, end):
    extra = f"{end}Reply-To: other@else.test"
    row = {name: ROW[name] + extra for name in ("sender", "subject", "msgid")}
    imports({**row, "recipients": f'["a@b.test{extra}"]', "body_text": extra.lstrip()})
    [each] = stored(home).values()
    assert each.message.reply_to == ()
    assert "Reply-To" in each.message.subject


def test_dates_as_tools_keep_them(imports, home):
    dates = [1704103200, 1704103200.5, 1704103200000, "2024-01-01T11:00:00+01:00"]
    dates += ["2024-01-01T10:00:00Z", "Mon, 1 Jan 2024 05:00:00 -0500"]
    imports(*({"sent_at": date, "subject": str(date)} for date in dates))
    found = [each.message.date for each in stored(home).values()]
    assert found == [datetime(2024, 1, 1, 10, tzinfo=UTC)] * len(dates)
    error = imports({}, {"sent_at": "01/02/2024 10:00"}, expect=1).err
    assert "row 2 of emails: sent_at is '01/02/2024 10:00'" in error


@pytest.mark.parametrize(
    ("mapping", "said"),
    [
        (None, "--mapping FILE. Its tables are: emails."),
        ("table: mails\nraw: mime", "no table 'mails'. Its tables are: emails."),
        ("table: emails\nraw: eml", "line 2: emails has no column 'eml'. Its columns are: sender,"),
        ("table: emails\nform: sender", "'form' is not a key. The keys are: table, raw, from"),
        ("table: emails\nraw: [a, b]", "needs the name of one column"),
        ("table: emails", "name the column"),
        ("raw: mime", "name the table"),
        ("", "expected lines such as"),
    ],
)
def test_a_wrong_mapping_says_what_there_is(imports, mapping, said):
    assert said in imports({}, mapping=mapping, expect=2).err


def test_the_file_is_opened_read_only(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.execute("CREATE TABLE t (a)")
    foreign = ForeignDatabase(tmp_path / "old.db")
    with contextlib.closing(foreign), pytest.raises(sqlite3.OperationalError, match="readonly"):
        foreign._connection.execute("DROP TABLE t")
