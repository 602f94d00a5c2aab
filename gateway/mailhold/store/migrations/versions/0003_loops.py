"""Open loops."""

import sqlalchemy as sa
from alembic import op

from mailhold.store.types import Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "loops",
        sa.Column("id", Text, primary_key=True),
        sa.Column("kind", Text, nullable=False),
        sa.Column("state", Text, nullable=False),
        sa.Column("thread_ref", Text, nullable=False),
        sa.Column("account", Text, nullable=False),
        sa.Column("ref", Text, nullable=False),
        sa.Column("subject", Text, nullable=False),
        sa.Column("counterparty", Text, nullable=False),
        sa.Column("parties", Text, nullable=False),
        sa.Column("is_ours", sa.Boolean(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("latest_at", sa.Double(), nullable=False),
        sa.Column("promise", Text),
        sa.Column("due", sa.Date()),
        sa.Column("confirmed_at", sa.Double()),
        sa.Column("snoozed_until", sa.Double()),
        sa.Column("ended_at", sa.Double()),
        sa.Column("decided_by", Text),
        sa.Column("replaced_by", Text),
    )
    op.create_index("ix_loops_ref", "loops", ["ref"])
    op.create_index("ix_loops_state_since", "loops", ["state", "since"])
    op.create_table(
        "loop_readings",
        sa.Column("ref", Text, primary_key=True),
        sa.Column("traits", Integer, nullable=False),
        sa.Column("promises", sa.JSON(), nullable=False),
        sa.Column("standing", Integer, nullable=False),
        sa.Column("watched_until", sa.Double()),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_loop_readings_watched_until", "loop_readings", ["watched_until"])
    op.create_table(
        "loop_mutes",
        sa.Column("target", Text, primary_key=True),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("muted_by", Text, nullable=False),
    )
