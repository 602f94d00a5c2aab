"""Obligations."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "obligation_items",
        sa.Column("source_id", sa.Text(), primary_key=True),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("event_at", sa.Double(), nullable=False),
        sa.Column("sender_key", sa.Text(), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.Column("identity", sa.Text(), unique=True),
        sa.Column("scope", sa.Text()),
        sa.Column("thread_ts", sa.Text()),
        sa.Column("sender", sa.Text()),
        sa.Column("sender_handle", sa.Text()),
        sa.Column("addressing", sa.Text()),
        sa.Column("permalink", sa.Text()),
        sa.Column("owner_replied_at", sa.Double()),
        sa.Column("body_cleared_at", sa.Double()),
        sa.Column("body", sa.Text()),
        sa.Index("ix_obligation_items_state", "state", "event_at", "source_id"),
        sa.Index("ix_obligation_items_scope", "scope", "event_at"),
    )
    op.create_table(
        "obligations",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("source_id", sa.Text(), nullable=False, unique=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("context", sa.Text()),
        sa.Column("urgency_reason", sa.Text()),
        sa.Column("kind", sa.Text()),
        sa.Column("est_effort", sa.Text()),
        sa.Column("intent_gated", sa.Boolean(), nullable=False),
        sa.Column("batch_rank", sa.Integer()),
        sa.Column("priority", sa.Text(), nullable=False),
        sa.Column("manual_priority", sa.Text()),
        sa.Column("global_rank", sa.Integer()),
        sa.Column("snoozed_until", sa.Double()),
        sa.Column("snooze_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("reviewed_at", sa.Double()),
        sa.ForeignKeyConstraint(["source_id"], ["obligation_items.source_id"]),
        sa.Index("ix_obligations_status", "status", "updated_at"),
    )
    op.create_table(
        "obligation_events",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("obligation_id", sa.Text(), nullable=False, index=True),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("before", sa.JSON(), nullable=False),
        sa.Column("after", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["obligation_id"], ["obligations.id"]),
        sqlite_autoincrement=True,
    )
