"""Who judges, and what they are told. Every judge sees all accounts, Slack and the memory."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Judge:
    # Its last slice is kept under this name. An agent's is `agent:NAME`.
    name: str


# Whoever runs the commands, and the configured model.
OWNER, MODEL = Judge("terminal"), Judge("model")


def instructions() -> str:
    """Markdown, for the configured model and for an agent's skill alike."""
    return Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")
