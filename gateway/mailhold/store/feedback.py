"""Tells a draft's agent what a reviewer made of it."""

from mailhold.outbound.draft import Draft
from mailhold.store.database import Tx


def changes_asked(tx: Tx, draft: Draft) -> None:
    """Raises `Refused` if no agent would ever hear of it."""


def rejected(tx: Tx, draft: Draft) -> None:
    pass
