"""Keeps the full-text index in FTS5, which holds terms and no text."""

from collections.abc import Sequence

from mailhold.message.model import Message
from mailhold.message.terms import Field, spaced, tags_of, texts_of
from mailhold.store.backend import Tx

_COLUMNS = ", ".join(["rowid", *Field, "tags"])
_VALUES = ", ".join("?" * (len(Field) + 2))


def add(tx: Tx, mails: Sequence[tuple[int, str, Message]]) -> None:
    tx.exec_driver_sql(f"INSERT INTO search({_COLUMNS}) VALUES ({_VALUES})", _rows(mails))


def remove(tx: Tx, mails: Sequence[tuple[int, str, Message]]) -> None:
    delete = f"INSERT INTO search(search, {_COLUMNS}) VALUES ('delete', {_VALUES})"
    tx.exec_driver_sql(delete, _rows(mails))


def purge(tx: Tx) -> bool:
    before = tx.exec_driver_sql("SELECT total_changes()").scalar_one()
    tx.exec_driver_sql("INSERT INTO search(search, rank) VALUES ('merge', -500)")
    return bool(tx.exec_driver_sql("SELECT total_changes()").scalar_one() - before > 1)


def _rows(mails: Sequence[tuple[int, str, Message]]) -> list[tuple[int | str, ...]]:
    rows: list[tuple[int | str, ...]] = []
    for position, account, message in mails:
        texts, tags = texts_of(message), " ".join(tags_of(account, message))
        rows.append((position, *(spaced(texts[field]) for field in Field), tags))
    return rows
