"""The search index."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("CREATE VIRTUAL TABLE search USING fts5(subject, body, content='', columnsize=0)")
