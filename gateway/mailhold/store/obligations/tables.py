"""The tables of obligations. A change here needs a migration."""

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Index, Table

from mailhold.store.tables import metadata
from mailhold.store.types import Integer, Text, Time

items = Table(
    "obligation_items",
    metadata,
    Column("source_id", Text, primary_key=True),
    Column("source", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("event_at", Time, nullable=False),
    Column("sender_key", Text, nullable=False),
    # Why it was set aside.
    Column("problem", Text),
    # Only for mail. All else about a mail is read from the archive.
    Column("identity", Text, unique=True),
    # Only for Slack.
    Column("scope", Text),
    Column("thread_ts", Text),
    Column("sender", Text),
    Column("sender_handle", Text),
    Column("addressing", Text),
    Column("permalink", Text),
    Column("owner_replied_at", Time),
    Column("body_cleared_at", Time),
    Column("body", Text),
    Index("ix_obligation_items_state", "state", "event_at", "source_id"),
    Index("ix_obligation_items_scope", "scope", "event_at"),
)

obligations = Table(
    "obligations",
    metadata,
    Column("id", Text, primary_key=True),
    Column(
        "source_id", Text, ForeignKey("obligation_items.source_id"), nullable=False, unique=True
    ),
    Column("status", Text, nullable=False),
    # Counts judgments and corrections, but not a mere change of place.
    Column("revision", Integer, nullable=False),
    Column("title", Text, nullable=False),
    Column("context", Text),
    Column("urgency_reason", Text),
    Column("kind", Text),
    Column("est_effort", Text),
    Column("intent_gated", Boolean, nullable=False),
    Column("batch_rank", Integer),
    Column("priority", Text, nullable=False),
    Column("manual_priority", Text),
    Column("global_rank", Integer),
    Column("snoozed_until", Time),
    Column("snooze_count", Integer, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("updated_at", Time, nullable=False),
    Column("reviewed_at", Time),
    Index("ix_obligations_status", "status", "updated_at"),
)

history = Table(
    "obligation_events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("obligation_id", Text, ForeignKey("obligations.id"), nullable=False, index=True),
    Column("type", Text, nullable=False),
    # `agent` or `user`, and then which.
    Column("actor", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("before", JSON, nullable=False),
    Column("after", JSON, nullable=False),
    sqlite_autoincrement=True,
)
