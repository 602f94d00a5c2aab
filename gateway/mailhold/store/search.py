"""The full-text index."""

from collections.abc import Sequence

from mailhold.message.model import Message
from mailhold.store.database import Tx

# A mail's position, its account and the message.
Indexed = tuple[int, str, Message]


def add(tx: Tx, mails: Sequence[Indexed]) -> None:
    """Index newly stored mail, which comes in ascending positions."""
    rows = [(position, message.subject, message.text) for position, _, message in mails]
    tx.exec_driver_sql("INSERT INTO search(rowid, subject, body) VALUES (?, ?, ?)", rows)


def remove(tx: Tx, mails: Sequence[Indexed]) -> None:
    """Take mail out of the index. Each message must be as it was when it was added."""
    rows = [(position, message.subject, message.text) for position, _, message in mails]
    tx.exec_driver_sql(
        "INSERT INTO search(search, rowid, subject, body) VALUES ('delete', ?, ?, ?)", rows
    )


def purge(tx: Tx) -> bool:
    """Do a short step towards really erasing what was removed. False when that is complete."""
    before = tx.exec_driver_sql("SELECT total_changes()").scalar_one()
    tx.exec_driver_sql("INSERT INTO search(search, rank) VALUES ('merge', -500)")
    return bool(tx.exec_driver_sql("SELECT total_changes()").scalar_one() - before > 1)
