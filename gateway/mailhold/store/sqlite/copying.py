"""Whole tables into and out of SQLite, with each value as the database keeps it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, cast

from sqlalchemy import JSON, Table, insert, select

from mailhold.store.backend import Tx

Row = tuple[Any, ...]


def rows(tx: Tx, table: Table) -> Iterator[Row]:
    is_json = [isinstance(it.type, JSON) for it in table.c]
    query = select(table).order_by(*table.primary_key).compile(tx)
    for row in _driver(tx).execute(str(query)):
        yield tuple(map(_as_written, row, is_json))


def add_rows(tx: Tx, table: Table, new: Iterable[Row]) -> None:
    _driver(tx).executemany(str(insert(table).compile(tx)), new)


def last_id(tx: Tx, table: Table) -> int:
    """The highest that was ever given out, where SQLite keeps count."""
    query = "SELECT seq FROM sqlite_sequence WHERE name = ?"
    return tx.exec_driver_sql(query, (table.name,)).scalar() or 0


def skip_ids(tx: Tx, table: Table, last: int) -> None:
    if table.dialect_options["sqlite"]["autoincrement"] and last > last_id(tx, table):
        tx.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        tx.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))


def _as_written(value: object, is_json: bool) -> object:
    """SQLite turns JSON that is a bare number into a number."""
    return json.dumps(value) if is_json and isinstance(value, int | float) else value


def _driver(tx: Tx) -> sqlite3.Connection:
    return cast(sqlite3.Connection, tx.connection.driver_connection)
