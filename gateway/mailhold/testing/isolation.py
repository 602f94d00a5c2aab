"""Keeps a test's process away from its owner's real mailbox while a sandbox is open."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from mailhold.adapter import EmailAdapter
from mailhold.outbound.draft import Draft
from mailhold.outbound.proposal import Proposal
from mailhold.sandbox.home import take_variables

_open_homes: set[Path] = set()
_propose, _connect = EmailAdapter._propose, EmailAdapter.connect


@contextlib.contextmanager
def isolated(home: Path) -> Iterator[None]:
    before = take_variables()
    os.environ["MAILHOLD_HOME"] = str(home)
    _open_homes.add(home.resolve())
    try:
        with mock.patch.multiple(EmailAdapter, _propose=_propose_inside, connect=_connect_inside):
            yield
    finally:
        _open_homes.remove(home.resolve())
        take_variables()
        os.environ.update(before)


async def _propose_inside(adapter: EmailAdapter, proposal: Proposal) -> Draft:
    _require_sandbox(adapter)
    return await _propose(adapter, proposal)


async def _connect_inside(adapter: EmailAdapter) -> bool:
    _require_sandbox(adapter)
    return await _connect(adapter)


def _require_sandbox(adapter: EmailAdapter) -> None:
    """An adapter built as its module was imported has read the real settings already."""
    home = adapter._settings.home
    if home.resolve() not in _open_homes:
        raise RuntimeError(
            f"This EmailAdapter belongs to {home}, not to the sandbox, so it was stopped. "
            "Build it inside the test, with no home, and not as its module is imported."
        )
