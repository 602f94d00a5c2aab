"""What a process builds once, and each test with a home of its own would build again."""

from functools import cache, partial

import jinja2
import pytest
import typer

from mailhold.approvals.web import templating
from mailhold.config import variables
from mailhold.store import database

_COMPILED_SQL, _DIALECTS = {}, {}
_create_engine = database.create_engine


def _engine_sharing_sql(*arguments, **options):
    engine = _create_engine(*arguments, **options)
    # The dialect object is part of the cache's key.
    engine.dialect = _DIALECTS.setdefault(engine.name, engine.dialect)
    engine.update_execution_options(compiled_cache=_COMPILED_SQL)
    return engine


class _Templates(jinja2.BytecodeCache):
    def __init__(self):
        self._compiled = {}

    def load_bytecode(self, bucket):
        bucket.code = self._compiled.get(bucket.key)

    def dump_bytecode(self, bucket):
        self._compiled[bucket.key] = bucket.code


_KEPT = [
    (database, "create_engine", _engine_sharing_sql),
    (typer.main, "get_command", cache(typer.main.get_command)),
    (variables, "resembles_switch", cache(variables.resembles_switch)),
    (templating, "Environment", partial(jinja2.Environment, bytecode_cache=_Templates())),
]


@pytest.fixture(autouse=True)
def built_once(monkeypatch):
    for module, name, kept in _KEPT:
        monkeypatch.setattr(module, name, kept)
