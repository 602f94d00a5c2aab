"""For testing your own agent with pytest. In conftest.py:

    pytest_plugins = ["mailhold.testing"]

PYTEST_DONT_REWRITE: or pytest would warn when this is imported before it is loaded as a plugin.
"""

from collections.abc import Iterator

import pytest

from mailhold.sandbox.sink import SentMail
from mailhold.testing.draft import Draft
from mailhold.testing.sandbox import Sandbox

__all__ = ["Draft", "Sandbox", "SentMail", "mailhold_sandbox"]


@pytest.fixture
def mailhold_sandbox() -> Iterator[Sandbox]:
    """An empty mailbox with every door open. Approved mail goes to its sink and nowhere else."""
    with Sandbox() as sandbox:
        yield sandbox
