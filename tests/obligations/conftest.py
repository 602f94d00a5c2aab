from functools import cache

import pytest
import typer

from tests.cli.conftest import cli

__all__ = ["cli"]

_built_once = cache(typer.main.get_command)


@pytest.fixture(autouse=True)
def _one_command_tree(monkeypatch):
    """Building it takes longer than most commands do."""
    monkeypatch.setattr(typer.main, "get_command", _built_once)
