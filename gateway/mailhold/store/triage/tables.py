"""Triage's tables. Senders and subjects are not copied: they are read from the mail."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, Index, Table

from mailhold.store.tables import metadata
from mailhold.store.types import Integer, Text, Time

runs = Table(
    "triage_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("account", Text, nullable=False),
    Column("started_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

# The last word on each mail. One that changes the mailbox is written before the server is asked.
entries = Table(
    "triage_entries",
    metadata,
    Column("ref", Text, ForeignKey("messages.ref"), primary_key=True),
    Column("account", Text, nullable=False),
    Column("run_id", Integer, ForeignKey("triage_runs.id"), nullable=False, index=True),
    Column("state", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("unheeded", Text),
    Column("decision", JSON, nullable=False),
    Column("decided_at", Time, nullable=False),
    Column("uidvalidity", BigInteger, nullable=False),
    Column("uid", BigInteger, nullable=False),
    Column("was_flagged", Boolean, nullable=False),
    Column("note", Text),
    Column("is_logged", Boolean, nullable=False, index=True),
    Index("ix_triage_entries_state", "account", "state", "action"),
)

news = Table(
    "triage_news",
    metadata,
    Column("ref", Text, ForeignKey("messages.ref"), primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("account", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("is_told", Boolean, nullable=False, index=True),
)

proposals = Table(
    "triage_proposals",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("account", Text, nullable=False),
    Column("sender", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("evidence", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("is_told", Boolean, nullable=False),
    Column("created_at", Time, nullable=False),
    sqlite_autoincrement=True,
)
