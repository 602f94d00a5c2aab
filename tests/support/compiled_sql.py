"""Lets the stores of many tests share compiled SQL. Compiling takes much of a short test's time."""

import pytest

from mailhold.store import database

_COMPILED = {}
_DIALECTS = {}


@pytest.fixture
def shared_compiled_sql(monkeypatch):
    create_engine = database.create_engine

    def sharing(*arguments, **options):
        engine = create_engine(*arguments, **options)
        # The dialect object is part of the cache's key.
        engine.dialect = _DIALECTS.setdefault(engine.name, engine.dialect)
        engine.update_execution_options(compiled_cache=_COMPILED)
        return engine

    monkeypatch.setattr(database, "create_engine", sharing)
