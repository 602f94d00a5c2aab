"""Backups, the files that a restore refuses, and upgrades."""

import contextlib
import shutil
import sqlite3
import stat
import threading
from types import SimpleNamespace

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from mailhold.errors import Refused, StoreError
from mailhold.operations.restoring import restore
from mailhold.store import Store, audit, facts, locks, schema, snapshots

pytestmark = pytest.mark.on_sqlite


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def contents(folder):
    return {p.name: p.read_bytes() for p in folder.iterdir() if p.suffix != ".lock"}


def crash_with_log(path, statement):
    """Leave a change in the -wal file alone, as a killed process does."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)
        files = {file: file.read_bytes() for file in (path, snapshots.log_of(path))}
    for file, content in files.items():
        file.write_bytes(content)


@pytest.fixture
def backup(home, tmp_path):
    home.store.write_now(facts.put, "test", {"words": "a telling phrase"})
    snapshots.take(home.store.path, file := tmp_path / "it's 100% a?backup")
    home.store.close()
    return file


@pytest.fixture
def no_room(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))


def test_a_backup_is_private_and_of_one_moment_while_others_write(home, tmp_path):
    stop, store, file = threading.Event(), home.store, tmp_path / "backup"

    def both(tx):
        facts.put(tx, "test", {"seq": audit.append(tx, "test", "test")})

    def write():
        while not stop.is_set():
            store.write_now(both)

    store.write_now(both)
    (writer := threading.Thread(target=write)).start()
    try:
        for _ in range(3):
            snapshots.take(store.path, file)
            noted = query(file, "SELECT value FROM facts WHERE scope = 'test'")
            assert noted == query(file, "SELECT max(seq) FROM audit")
    finally:
        stop.set()
        writer.join()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert {path.name for path in tmp_path.iterdir()} == {".mailhold", "backup"}


@pytest.mark.parametrize(
    "name", ["mailhold.db", "mailhold.db-wal", "soft", "hard", "config.yaml", "."]
)
def test_a_backup_replaces_only_a_backup(home, name):
    home.store.close()
    (home.path / "soft").symlink_to(home.store.path)
    (home.path / "hard").hardlink_to(home.store.path)
    before = contents(home.path)
    with pytest.raises(Refused):
        snapshots.take(home.store.path, home.path / name)
    assert contents(home.path) == before


def test_a_damaged_store_does_not_replace_a_good_backup(home, backup):
    before, content = backup.read_bytes(), home.store.path.read_bytes()
    home.store.path.write_bytes(content[:-8192] + b"\xff" * 8192)
    with pytest.raises(StoreError, match="damaged"):
        snapshots.take(home.store.path, backup)
    assert backup.read_bytes() == before


def foreign(file):
    file.unlink()
    query(file, "CREATE TABLE recipes (name)")


SPOILS = {
    "cut short": (lambda f: f.write_bytes(f.read_bytes()[:50_000]), "damaged"),
    "one letter": (lambda f: f.write_bytes(f.read_bytes().replace(b"telli", b"selli")), "damaged"),
    "empty": (lambda f: f.write_bytes(b""), "not a mailhold backup"),
    "text": (lambda f: f.write_text("Notes. " * 99), "not a mailhold backup"),
    "foreign": (foreign, "not a mailhold backup"),
    "newer": (lambda f: query(f, "UPDATE alembic_version SET version_num='9999'"), "newer"),
    "missing": (lambda f: f.unlink(), "No such file"),
}


@pytest.mark.parametrize(("spoil", "saying"), SPOILS.values(), ids=SPOILS)
def test_a_restore_refuses_a_bad_file_and_touches_nothing(home, backup, spoil, saying):
    spoil(backup)
    before = contents(home.path)
    with pytest.raises((Refused, StoreError), match=saying):
        restore(home.settings, backup, "test")
    assert contents(home.path) == before


def test_a_restore_refuses_while_the_store_is_in_use(home, backup):
    with home.seemingly_served(), pytest.raises(Refused, match="is running"):
        restore(home.settings, backup, "test")
    with contextlib.closing(Store(home.store.path)), pytest.raises(Refused, match="open"):
        restore(home.settings, backup, "test")


@pytest.mark.parametrize("fate", ["sound", "overwritten", "deleted"])
def test_a_stale_log_stays_out_of_the_restored_store(home, backup, fate):
    path, words = home.store.path, "SELECT value FROM facts WHERE scope = 'test'"
    crash_with_log(path, """UPDATE facts SET value = '"later"' WHERE scope = 'test'""")
    if fate == "overwritten":
        path.write_bytes(b"rubbish" * 999)
    elif fate == "deleted":
        path.unlink()
    kept = restore(home.settings, backup, "test").replaced
    assert query(path, words) == [('"a telling phrase"',)]
    assert query(path, "PRAGMA journal_mode") == [("wal",)]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    if fate == "sound":
        assert query(kept, words) == [('"later"',)]
        restore(home.settings, kept, "test")
        assert query(path, words) == [('"later"',)]
    elif fate == "overwritten":
        assert kept.read_bytes() == b"rubbish" * 999


@pytest.fixture
def old_store(home):
    engine = create_engine(f"sqlite:///{home.settings.store_path}")
    with engine.begin() as tx:
        config = Config(attributes={"connection": tx})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, "0002")
    engine.dispose()
    return home.settings.store_path


def test_an_upgrade_backs_up_first_and_that_backup_can_be_restored(home, old_store):
    version = "SELECT version_num FROM alembic_version"
    Store(old_store).close()
    backup = home.path / "mailhold.db.format-0002"
    assert query(backup, version) == [("0002",)]
    assert query(old_store, version) == [(schema.CURRENT,)]
    restore(home.settings, backup, "test")
    assert query(old_store, version) == [(schema.CURRENT,)]


def test_an_upgrade_stops_without_room_or_under_a_running_service(home, old_store, no_room):
    before = contents(home.path)
    with pytest.raises(StoreError, match=r"needs an upgrade.*no room"):
        Store(old_store)
    with locks.beside(old_store, locks.SERVICE).held(1), pytest.raises(StoreError, match="older"):
        Store(old_store)
    assert contents(home.path) == before


@pytest.mark.parametrize("change", [query, crash_with_log])
def test_a_newer_store_keeps_its_bytes(home, change):
    home.store.close()
    change(home.store.path, "UPDATE alembic_version SET version_num = '9999'")
    before = contents(home.path)
    with pytest.raises(StoreError, match="newer mailhold"):
        Store(home.store.path)
    assert before.items() <= contents(home.path).items()
