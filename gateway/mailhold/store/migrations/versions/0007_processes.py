"""Several processes on one store."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double

from mailhold.store.types import Integer, Text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "processes",
        Column("id", Text, primary_key=True),
        Column("host", Text, nullable=False),
        Column("pid", Integer, nullable=False),
        Column("roles", JSON, nullable=False),
        Column("holds", Boolean, nullable=False),
        Column("started_at", Double, nullable=False),
        Column("silent_since", Double),
        Column("accounts", JSON, nullable=False),
        Column("offers", JSON, nullable=False),
    )
    op.create_table(
        "leases",
        Column("name", Text, primary_key=True),
        Column("process", Text, nullable=False, index=True),
        Column("token", Integer, nullable=False),
    )
    op.add_column("drafts", Column("carrier", Text))
    if op.get_bind().dialect.name == "postgresql":
        # Among thousands of accounts, one must be found without reading the others' rows.
        op.create_index("by_account_locations", "locations", ["account", "folder", "position"])
        op.create_index("by_account_messages", "messages", ["account", "position"])
        op.create_index("by_account_drafts", "drafts", ["account", "released_at"])
        op.create_index("by_account_moves", "moves", ["account", "verified_at"])
