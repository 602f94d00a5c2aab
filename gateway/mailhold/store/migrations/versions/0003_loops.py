"""Open loops."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "loops",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("thread_ref", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("counterparty", sa.Text(), nullable=False),
        sa.Column("parties", sa.Text(), nullable=False),
        sa.Column("is_ours", sa.Boolean(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("latest_at", sa.Double(), nullable=False),
        sa.Column("promise", sa.Text()),
        sa.Column("due", sa.Date()),
        sa.Column("confirmed_at", sa.Double()),
        sa.Column("snoozed_until", sa.Double()),
        sa.Column("ended_at", sa.Double()),
        sa.Column("decided_by", sa.Text()),
        sa.Column("replaced_by", sa.Text()),
    )
    op.create_index("ix_loops_ref", "loops", ["ref"])
    op.create_index("ix_loops_state_since", "loops", ["state", "since"])
    op.create_table(
        "loop_readings",
        sa.Column("ref", sa.Text(), primary_key=True),
        sa.Column("traits", sa.Integer(), nullable=False),
        sa.Column("promises", sa.JSON(), nullable=False),
        sa.Column("standing", sa.Integer(), nullable=False),
        sa.Column("watched_until", sa.Double()),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_loop_readings_watched_until", "loop_readings", ["watched_until"])
    op.create_table(
        "loop_mutes",
        sa.Column("target", sa.Text(), primary_key=True),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("muted_by", sa.Text(), nullable=False),
    )
