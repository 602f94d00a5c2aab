"""Statements with more values than PostgreSQL's protocol can carry apart from their text."""

from typing import Any

from psycopg import ClientCursor, Cursor
from sqlalchemy import Engine, event
from sqlalchemy.engine.default import DefaultExecutionContext

MOST_VALUES = 65_535


def allow_on(engine: Engine) -> None:
    event.listen(engine, "do_execute", _execute)


def _execute(
    cursor: Cursor[Any], statement: Any, values: Any, context: DefaultExecutionContext
) -> bool:
    """False leaves the statement to SQLAlchemy."""
    if len(values) <= MOST_VALUES:
        return False
    with ClientCursor(cursor.connection) as quoting:
        cursor.execute(quoting.mogrify(statement, values).encode(), prepare=False)
    return True
