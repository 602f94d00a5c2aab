"""What a model made of recent threads that are in no project."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from mailhold.store.backend import Tx
from mailhold.store.dossiers.tables import guesses
from mailhold.store.tables import messages


class Guess(NamedTuple):
    ref: str
    project: str | None
    offer: str
    failures: int
    at: datetime


def put(tx: Tx, made: Sequence[Guess]) -> None:
    tx.execute(delete(guesses).where(guesses.c.ref.in_([guess.ref for guess in made])))
    tx.execute(insert(guesses), [guess._asdict() for guess in made])


def by_thread(tx: Tx, since: datetime) -> dict[str, Guess]:
    """The latest about each thread."""
    query = select(messages.c.thread_ref, guesses).join_from(guesses, messages)
    rows = tx.execute(query.where(guesses.c.at >= since).order_by(guesses.c.at, guesses.c.ref))
    return {thread: Guess(*columns) for thread, *columns in rows}


def forget(tx: Tx, before: datetime) -> None:
    tx.execute(delete(guesses).where(guesses.c.at < before))
