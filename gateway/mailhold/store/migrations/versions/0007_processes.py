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
