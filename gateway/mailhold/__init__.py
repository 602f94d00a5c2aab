"""An email gateway for AI agents: the agent reads mail and drafts; only a human sends.

The names in `__all__` are the whole public Python API. Every module but `testing` is private.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mailhold.adapter import EmailAdapter, SendResult
    from mailhold.agent.handler import Feedback, MessageEvent
    from mailhold.archive.api import Archive
    from mailhold.archive.record import ArchivedMail

__all__ = ["Archive", "ArchivedMail", "EmailAdapter", "Feedback", "MessageEvent", "SendResult"]

_MODULES = {
    "Archive": "archive.api",
    "ArchivedMail": "archive.record",
    "EmailAdapter": "adapter",
    "SendResult": "adapter",
    "Feedback": "agent.handler",
    "MessageEvent": "agent.handler",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts quickly.
    if name not in _MODULES:
        raise AttributeError(f"module 'mailhold' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"mailhold.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
