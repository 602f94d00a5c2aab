"""Triage."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey

from mailhold.store.types import Integer, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "triage_runs",
        Column("id", Integer, primary_key=True),
        Column("account", Text, nullable=False),
        Column("started_at", Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "triage_entries",
        Column("ref", Text, ForeignKey("messages.ref"), primary_key=True),
        Column("account", Text, nullable=False),
        Column("run_id", Integer, ForeignKey("triage_runs.id"), nullable=False, index=True),
        Column("state", Text, nullable=False),
        Column("action", Text, nullable=False),
        Column("unheeded", Text),
        Column("decision", JSON, nullable=False),
        Column("decided_at", Double, nullable=False),
        Column("uidvalidity", BigInteger, nullable=False),
        Column("uid", BigInteger, nullable=False),
        Column("was_flagged", Boolean, nullable=False),
        Column("note", Text),
        Column("is_logged", Boolean, nullable=False, index=True),
    )
    op.create_index("ix_triage_entries_state", "triage_entries", ["account", "state", "action"])
    op.create_table(
        "triage_news",
        Column("ref", Text, ForeignKey("messages.ref"), primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("account", Text, nullable=False),
        Column("at", Double, nullable=False),
        Column("is_told", Boolean, nullable=False, index=True),
    )
    op.create_table(
        "triage_proposals",
        Column("id", Integer, primary_key=True),
        Column("account", Text, nullable=False),
        Column("sender", Text, nullable=False),
        Column("action", Text, nullable=False),
        Column("evidence", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("is_told", Boolean, nullable=False),
        Column("created_at", Double, nullable=False),
        sqlite_autoincrement=True,
    )
