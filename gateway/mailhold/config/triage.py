"""When `run` does triage. What it does is in each account's rules.md."""

from pydantic import Field

from mailhold.config import values
from mailhold.config.section import Section


class Triage(Section):
    # None leaves triage to its command.
    every_minutes: float | None = Field(default=None, ge=1, le=7 * 24 * 60)
    # None is every account that has a mailbox.
    accounts: tuple[values.AccountName, ...] | None = None
