"""Column types that make PostgreSQL behave as SQLite does."""

from datetime import UTC, datetime

import sqlalchemy
from sqlalchemy import Dialect, Double, TypeDecorator

# Sorted by code point, whatever the database's language is.
Text = sqlalchemy.Text().with_variant(sqlalchemy.Text(collation="C"), "postgresql")
# SQLite's has 64 bits too, but numbers its rows only under this name.
Integer = sqlalchemy.Integer().with_variant(sqlalchemy.BigInteger(), "postgresql")


class Time(TypeDecorator[datetime]):
    """An aware time, kept as seconds since the epoch so that every database compares it alike."""

    impl = Double
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> float | None:
        return None if value is None else value.timestamp()

    def process_result_value(self, value: float | None, dialect: Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)
