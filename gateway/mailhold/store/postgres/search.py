"""Keeps the full-text index: for each mail its lexemes, and each field's terms in their order."""

from collections.abc import Sequence

from mailhold.message.model import Message
from mailhold.message.terms import Field, line_of, tags_of, texts_of
from mailhold.store.backend import Tx
from mailhold.store.postgres import lexemes

_INSERT = (
    f"INSERT INTO search (position, terms, tags, {', '.join(Field)}) "
    f"VALUES (%s, %s::tsvector, %s{', %s' * len(Field)})"
)


def add(tx: Tx, mails: Sequence[tuple[int, str, Message]]) -> None:
    tx.exec_driver_sql(_INSERT, [_row(*mail) for mail in mails])


def remove(tx: Tx, mails: Sequence[tuple[int, str, Message]]) -> None:
    positions = [position for position, _, _ in mails]
    tx.exec_driver_sql("DELETE FROM search WHERE position = ANY(%(at)s)", {"at": positions})


def _row(position: int, account: str, message: Message) -> tuple[int | str, ...]:
    texts, tags = texts_of(message), tags_of(account, message)
    lines = {field: line_of(texts[field]) for field in Field}
    return position, lexemes.vector_of(lines, tags), f" {' '.join(tags)} ", *lines.values()
