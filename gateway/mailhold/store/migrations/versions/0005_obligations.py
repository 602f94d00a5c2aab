"""Obligations."""

import sqlalchemy as sa
from alembic import op

from mailhold.store.types import Integer, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "obligation_items",
        sa.Column("source_id", Text, primary_key=True),
        sa.Column("source", Text, nullable=False),
        sa.Column("state", Text, nullable=False),
        sa.Column("event_at", sa.Double(), nullable=False),
        sa.Column("sender_key", Text, nullable=False),
        sa.Column("problem", Text),
        sa.Column("identity", Text, unique=True),
        sa.Column("scope", Text),
        sa.Column("thread_ts", Text),
        sa.Column("sender", Text),
        sa.Column("sender_handle", Text),
        sa.Column("addressing", Text),
        sa.Column("permalink", Text),
        sa.Column("owner_replied_at", sa.Double()),
        sa.Column("body_cleared_at", sa.Double()),
        sa.Column("body", Text),
        sa.Index("ix_obligation_items_state", "state", "event_at", "source_id"),
        sa.Index("ix_obligation_items_scope", "scope", "event_at"),
    )
    op.create_table(
        "obligations",
        sa.Column("id", Text, primary_key=True),
        sa.Column("source_id", Text, nullable=False, unique=True),
        sa.Column("status", Text, nullable=False),
        sa.Column("revision", Integer, nullable=False),
        sa.Column("title", Text, nullable=False),
        sa.Column("context", Text),
        sa.Column("urgency_reason", Text),
        sa.Column("kind", Text),
        sa.Column("est_effort", Text),
        sa.Column("intent_gated", sa.Boolean(), nullable=False),
        sa.Column("batch_rank", Integer),
        sa.Column("priority", Text, nullable=False),
        sa.Column("manual_priority", Text),
        sa.Column("global_rank", Integer),
        sa.Column("snoozed_until", sa.Double()),
        sa.Column("snooze_count", Integer, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("reviewed_at", sa.Double()),
        sa.ForeignKeyConstraint(["source_id"], ["obligation_items.source_id"]),
        sa.Index("ix_obligations_status", "status", "updated_at"),
    )
    op.create_table(
        "obligation_events",
        sa.Column("id", Integer, primary_key=True),
        sa.Column("obligation_id", Text, nullable=False, index=True),
        sa.Column("type", Text, nullable=False),
        sa.Column("actor", Text, nullable=False),
        sa.Column("by", Text, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("before", sa.JSON(), nullable=False),
        sa.Column("after", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["obligation_id"], ["obligations.id"]),
        sqlite_autoincrement=True,
    )
