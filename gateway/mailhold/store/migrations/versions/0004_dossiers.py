"""Dossiers."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey

from mailhold.store.types import Integer, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "dossier_assignments",
        Column("seq", Integer, primary_key=True),
        Column("ref", Text, ForeignKey("messages.ref"), nullable=False, unique=True),
        Column("project", Text, nullable=False),
    )
    op.create_table(
        "dossier_guesses",
        Column("ref", Text, ForeignKey("messages.ref"), primary_key=True),
        Column("project", Text),
        Column("offer", Text, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("at", Double, nullable=False),
    )
