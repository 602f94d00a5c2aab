"""The search index."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        return
    # The text is folded before it gets here, so the tokenizer only has to split it.
    op.execute(
        "CREATE VIRTUAL TABLE search USING fts5("
        "body, subject, authors, recipients, copied, files, tags, "
        "content='', columnsize=0, tokenize='ascii')"
    )
    # Merging eight segments at a time, not four, makes a first sync rewrite the index less often.
    op.execute("INSERT INTO search(search, rank) VALUES ('automerge', 8)")
    op.execute("CREATE INDEX search_unread ON locations (position, flags) WHERE flags & 1")
    op.execute("CREATE INDEX search_flagged ON locations (position, flags) WHERE flags & 4")
    op.execute("CREATE INDEX search_sent ON messages (position, is_sent) WHERE is_sent")
