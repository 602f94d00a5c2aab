"""What the chats are to be told, apart from cards. Each room keeps its own place in the list."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, insert, select

from mailhold import clock
from mailhold.spans import Span, Style, Text
from mailhold.store.backend import Tx
from mailhold.store.tables import notices

# A notice with such a key stands for the test card, and goes to every room.
TEST_CARD = "test-card:"
# Older news is not posted, to a new room or after a long stop.
_NEWS_FOR = timedelta(days=2)
_KEPT_FOR = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Notice:
    id: int
    key: str
    account: str | None
    text: Text


def add(tx: Tx, key: str, text: Text, account: str | None = None) -> None:
    """For the account's rooms, or with none for each service's own. A repeated key adds nothing."""
    now = clock.now()
    tx.execute(delete(notices).where(notices.c.created_at < now - _KEPT_FOR))
    if tx.scalar(select(notices.c.id).where(notices.c.key == key)) is None:
        spans = [[span.text, span.style.name] for span in text]
        row = {"key": key, "account": account, "created_at": now, "spans": spans}
        tx.execute(insert(notices), row)


def remove(tx: Tx, key: str) -> None:
    tx.execute(delete(notices).where(notices.c.key == key))


def number_while_news(tx: Tx, key: str) -> int | None:
    """None once it is so old that a room may have passed over it without posting it."""
    is_news = notices.c.created_at >= clock.now() - _NEWS_FOR
    number: int | None = tx.scalar(select(notices.c.id).where(notices.c.key == key, is_news))
    return number


def after(tx: Tx, notice_id: int, most: int = 100) -> list[Notice]:
    is_news = notices.c.created_at >= clock.now() - _NEWS_FOR
    query = select(notices).where(notices.c.id > notice_id, is_news).order_by(notices.c.id)
    return [
        Notice(row.id, row.key, row.account, tuple(Span(s, Style[style]) for s, style in row.spans))
        for row in tx.execute(query.limit(most))
    ]
