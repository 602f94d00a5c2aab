"""Keeps the full-text index. `hits.py` reads it."""

from collections.abc import Sequence

from mailhold.message.model import Message
from mailhold.store.backend import Tx, is_postgres
from mailhold.store.postgres import search as postgres
from mailhold.store.sqlite import search as sqlite

# A mail's position, its account and the message.
Indexed = tuple[int, str, Message]


def add(tx: Tx, mails: Sequence[Indexed]) -> None:
    """Index newly stored mail, which comes in ascending positions."""
    if mails:
        (postgres.add if is_postgres(tx) else sqlite.add)(tx, mails)


def remove(tx: Tx, mails: Sequence[Indexed]) -> None:
    """Take mail out of the index. Each message must be as it was when it was added."""
    (postgres.remove if is_postgres(tx) else sqlite.remove)(tx, mails)


def purge(tx: Tx) -> bool:
    """Do a short step towards really erasing what was removed. False when no more can be done."""
    return not is_postgres(tx) and sqlite.purge(tx)
