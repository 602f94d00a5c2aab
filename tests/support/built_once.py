"""What a process builds once, and each test with a home of its own would build again."""

from functools import cache, partial

import jinja2
import pytest
import typer

from mailhold.approvals.web import templating
from mailhold.config import variables


class _Templates(jinja2.BytecodeCache):
    def __init__(self):
        self._compiled = {}

    def load_bytecode(self, bucket):
        bucket.code = self._compiled.get(bucket.key)

    def dump_bytecode(self, bucket):
        self._compiled[bucket.key] = bucket.code


_KEPT = [
    (typer.main, "get_command", cache(typer.main.get_command)),
    (variables, "resembles_switch", cache(variables.resembles_switch)),
    (templating, "Environment", partial(jinja2.Environment, bytecode_cache=_Templates())),
]


@pytest.fixture(autouse=True)
def built_once(monkeypatch, shared_compiled_sql):
    """Holds for every test of the file or folder that imports it."""
    for module, name, kept in _KEPT:
        monkeypatch.setattr(module, name, kept)
