"""Who judges, what they may see, and what they are told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mailhold.store import Tx
from mailhold.store.messages import StoredMail


@dataclass(frozen=True, slots=True)
class Judge:
    # Its last slice is kept under this name. An agent's is `agent:NAME`.
    name: str
    # Of some mails, those within its reach. None for all.
    keep: Callable[[Tx, Sequence[StoredMail]], list[StoredMail]] | None = None
    # Whether it gets what belongs to no mailbox: Slack's messages and the memory pages.
    sees_private: bool = False

    def within_reach(self, tx: Tx, mails: Sequence[StoredMail]) -> list[StoredMail]:
        return self.keep(tx, mails) if self.keep else list(mails)


# Whoever runs the commands, and the configured model.
OWNER = Judge("terminal", sees_private=True)
MODEL = Judge("model", sees_private=True)


def instructions() -> str:
    """Markdown, for the configured model and for an agent's skill alike."""
    return Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")
