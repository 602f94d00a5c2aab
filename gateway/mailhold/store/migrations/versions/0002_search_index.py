"""The search index."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        _on_postgres()
    else:
        _on_sqlite()
    op.execute("CREATE INDEX search_sent ON messages (position, is_sent) WHERE is_sent")


def _on_sqlite() -> None:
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


def _on_postgres() -> None:
    lines = ["body", "subject", "authors", "recipients", "copied", "files", "tags"]
    columns = ", ".join(f'{line} text COLLATE "C" NOT NULL' for line in lines)
    op.execute(
        f"CREATE TABLE search (position bigint PRIMARY KEY, terms tsvector NOT NULL, {columns})"
    )
    # Trying to compress them takes time and gains nothing.
    op.execute("ALTER TABLE search ALTER terms SET STORAGE EXTERNAL")
    # Every search reads the whole pending list, and the write that fills it has to empty it.
    op.execute(
        "CREATE INDEX search_terms ON search USING gin (terms) WITH (gin_pending_list_limit = 512)"
    )
    # Statistics would keep samples of text that retention has removed, and no plan needs them.
    for table, column in [("messages", "text"), *(("search", c) for c in ("terms", *lines))]:
        op.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
    # A function, for its settings: whatever the planner believes, only the index is quick here.
    op.execute(
        "CREATE FUNCTION search_candidates(tsquery) RETURNS TABLE (at bigint) LANGUAGE sql STABLE "
        "SET enable_seqscan = off SET enable_bitmapscan = on SET work_mem = '32MB' "
        "SET max_parallel_workers_per_gather = 0 SET gin_fuzzy_search_limit = 0 "
        "AS 'SELECT position FROM search WHERE terms @@ $1'"
    )
    op.execute("CREATE INDEX search_unread ON locations (position) WHERE flags & 1 <> 0")
    op.execute("CREATE INDEX search_flagged ON locations (position) WHERE flags & 4 <> 0")
