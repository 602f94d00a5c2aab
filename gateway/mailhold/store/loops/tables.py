"""No text of a body is kept here, so none outlives `archive.retention_days`."""

from sqlalchemy import JSON, Boolean, Column, Date, Index, Table

from mailhold.store.tables import metadata
from mailhold.store.types import Integer, Text, Time

loops = Table(
    "loops",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("thread_ref", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("ref", Text, nullable=False, index=True),
    Column("subject", Text, nullable=False),
    Column("counterparty", Text, nullable=False),
    # Everyone on the other side, with a space before and after each.
    Column("parties", Text, nullable=False),
    Column("is_ours", Boolean, nullable=False),
    Column("since", Time, nullable=False),
    Column("latest_at", Time, nullable=False),
    Column("promise", Text),
    Column("due", Date),
    Column("confirmed_at", Time),
    Column("snoozed_until", Time),
    Column("ended_at", Time),
    Column("decided_by", Text),
    Column("replaced_by", Text),
    Index("ix_loops_state_since", "state", "since"),
)

loop_readings = Table(
    "loop_readings",
    metadata,
    Column("ref", Text, primary_key=True),
    Column("traits", Integer, nullable=False),
    Column("promises", JSON, nullable=False),
    # How the mail stood when it was read. Until `watched_until`, a change in that is looked for.
    Column("standing", Integer, nullable=False),
    Column("watched_until", Time, index=True),
    sqlite_with_rowid=False,
)

loop_mutes = Table(
    "loop_mutes",
    metadata,
    # An address, `@domain` or a thread's ref.
    Column("target", Text, primary_key=True),
    Column("since", Time, nullable=False),
    Column("muted_by", Text, nullable=False),
)
