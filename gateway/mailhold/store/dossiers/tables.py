"""Rows name a mail, not its thread, whose ref changes when threads merge."""

from sqlalchemy import Column, ForeignKey, Table

from mailhold.store.tables import metadata
from mailhold.store.types import Integer, Text, Time

assignments = Table(
    "dossier_assignments",
    metadata,
    # Of several in one thread, the highest counts.
    Column("seq", Integer, primary_key=True),
    Column("ref", Text, ForeignKey("messages.ref"), nullable=False, unique=True),
    Column("project", Text, nullable=False),
)

guesses = Table(
    "dossier_guesses",
    metadata,
    Column("ref", Text, ForeignKey("messages.ref"), primary_key=True),
    # NULL if no project fits, or if no answer came.
    Column("project", Text),
    # Stands for the projects that the model could choose from.
    Column("offer", Text, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("at", Time, nullable=False),
)
