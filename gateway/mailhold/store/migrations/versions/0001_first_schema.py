"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("baseline_at", sa.Double(), nullable=False),
        sa.Column("synced_at", sa.Double()),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "agents",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("accounts", sa.JSON(), nullable=False),
        sa.Column("rights", sa.Text(), nullable=False),
        sa.Column("whole_mailbox", sa.Boolean(), nullable=False),
        sa.Column("judges", sa.Boolean(), nullable=False),
        sa.Column("per_minute", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("token_hash"),
    )
    op.create_table(
        "audit",
        sa.Column("seq", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("draft_id", sa.Text()),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("seq"),
    )
    op.create_index("ix_audit_draft_id", "audit", ["draft_id"])
    op.create_table(
        "consumers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("accounts", sa.JSON(none_as_null=True)),
        sa.Column("feedback_for", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "facts",
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "name"),
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("account", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("spans", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "folders",
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("uidvalidity", sa.BigInteger(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("first_new_uid", sa.BigInteger(), nullable=False),
        sa.Column("was_relisted", sa.Boolean(), nullable=False),
        sa.Column("left_to", sa.BigInteger(), nullable=False),
        sa.Column("recent_to", sa.BigInteger(), nullable=False),
        sa.Column("whole_to", sa.BigInteger(), nullable=False),
        sa.Column("uidnext", sa.BigInteger()),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("modseq", sa.BigInteger()),
        sa.PrimaryKeyConstraint("account", "name"),
    )
    op.create_table(
        "health",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("ok", sa.Boolean(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "name"),
    )
    op.create_table(
        "logins",
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("token_hash"),
    )
    op.create_table(
        "messages",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("thread_ref", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text()),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("stored_at", sa.Double(), nullable=False),
        sa.Column("is_sent", sa.Boolean(), nullable=False),
        sa.Column("is_received", sa.Boolean(), nullable=False),
        sa.Column("was_on_server", sa.Boolean(), nullable=False),
        sa.Column("released_by", sa.Text()),
        sa.Column("text_since", sa.Double()),
        sa.Column("sender", sa.Text()),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("position"),
        sa.UniqueConstraint("ref"),
    )
    op.create_index("ix_messages_message_id", "messages", ["message_id"])
    op.create_index("ix_messages_text_since", "messages", ["text_since"])
    op.create_index("ix_messages_thread_ref", "messages", ["thread_ref", "position"])
    op.create_table(
        "thread_links",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("thread_ref", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_thread_links_thread_ref", "thread_links", ["thread_ref"])
    op.create_table(
        "gmail_ids",
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("account", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "unfetched",
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("uid", sa.BigInteger(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("account", "folder", "uid"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("ref", sa.Text()),
        sa.Column("draft_id", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("refusal", sa.Text()),
        sa.Column("dismissed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["ref"], ["messages.ref"]),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_events_ref", "events", ["ref"])
    op.create_index("ix_events_draft_id", "events", ["draft_id"])
    op.create_table(
        "locations",
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("uid", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger()),
        sa.Column("flags", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["position"], ["messages.position"]),
        sa.PrimaryKeyConstraint("account", "folder", "uid"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_locations_position", "locations", ["position"])
    op.create_table(
        "deliveries",
        sa.Column("event_id", sa.Integer(), nullable=False),
        sa.Column("consumer", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("running", sa.Boolean(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.ForeignKeyConstraint(["consumer"], ["consumers.name"]),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"]),
        sa.PrimaryKeyConstraint("event_id", "consumer"),
    )
    op.create_index("ix_deliveries_waiting", "deliveries", ["consumer", "state", "event_id"])
    op.create_table(
        "drafts",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("parent_ref", sa.Text()),
        sa.Column("thread_ref", sa.Text(), nullable=False),
        sa.Column("event_id", sa.Integer()),
        sa.Column("event_attempt", sa.Integer()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("held_at", sa.Double(), nullable=False),
        sa.Column("went_live_at", sa.Double()),
        sa.Column("supersedes", sa.Text()),
        sa.Column("superseded_by", sa.Text()),
        sa.Column("decided_by", sa.Text()),
        sa.Column("decided_at", sa.Double()),
        sa.Column("reason", sa.Text()),
        sa.Column("authority", sa.Text()),
        sa.Column("route", sa.Text()),
        sa.Column("release_at", sa.Double()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("claim", sa.Text()),
        sa.Column("on_wire", sa.Boolean(), nullable=False),
        sa.Column("released_at", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.Column("sent_ref", sa.Text()),
        sa.Column("copy_due_at", sa.Double()),
        sa.Column("copy_failures", sa.Integer(), nullable=False),
        sa.Column("copy_error", sa.Text()),
        sa.Column("bounce_ref", sa.Text()),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("is_forward", sa.Boolean(), nullable=False),
        sa.Column("is_composed", sa.Boolean()),
        sa.Column("note", sa.Text()),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("has_late_warning", sa.Boolean(), nullable=False),
        sa.Column("first_approver", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.Column("commented_by", sa.Text()),
        sa.ForeignKeyConstraint(["bounce_ref"], ["messages.ref"]),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"]),
        sa.ForeignKeyConstraint(["parent_ref"], ["messages.ref"]),
        sa.ForeignKeyConstraint(["sent_ref"], ["messages.ref"]),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("id"),
        sa.UniqueConstraint("message_id"),
    )
    op.create_index("ix_drafts_agent_seq", "drafts", ["agent", "seq"])
    op.create_index("ix_drafts_agent_state", "drafts", ["agent", "state"])
    op.create_index("ix_drafts_copy_due_at", "drafts", ["copy_due_at"])
    op.create_index("ix_drafts_event_id", "drafts", ["event_id"])
    op.create_index("ix_drafts_fingerprint", "drafts", ["fingerprint"])
    op.create_index("ix_drafts_parent_ref", "drafts", ["parent_ref"])
    op.create_index("ix_drafts_revision", "drafts", ["revision"])
    op.create_index("ix_drafts_sent_ref", "drafts", ["sent_ref"])
    op.create_index("ix_drafts_state_held_at", "drafts", ["state", "held_at"])
    op.create_index("ix_drafts_thread_ref", "drafts", ["thread_ref"])
    op.create_index("ix_drafts_went_live_at", "drafts", ["went_live_at"])
    op.create_table(
        "draft_bytes",
        sa.Column("draft_id", sa.Text(), nullable=False),
        sa.Column("raw", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["draft_id"], ["drafts.id"]),
        sa.PrimaryKeyConstraint("draft_id"),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("draft_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["draft_id"], ["drafts.id"]),
        sa.PrimaryKeyConstraint("agent", "key"),
    )
    op.create_table(
        "marks",
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("box", sa.Text()),
        sa.Column("is_read", sa.Boolean()),
        sa.Column("is_answered", sa.Boolean()),
        sa.Column("answered_at", sa.Double()),
        sa.PrimaryKeyConstraint("agent", "position"),
        sa.ForeignKeyConstraint(["position"], ["messages.position"]),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_marks_box", "marks", ["agent", "box", "position"])
    op.create_index("ix_marks_is_read", "marks", ["agent", "is_read", "position"])
    op.create_table(
        "memos",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("box", sa.Text(), nullable=False),
        sa.Column("is_read", sa.Boolean(), nullable=False),
        sa.Column("is_answered", sa.Boolean(), nullable=False),
        sa.Column("takes_replies", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("attachments", sa.JSON(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("ref"),
    )
    op.create_index("ix_memos_agent", "memos", ["agent"])
    op.create_table(
        "memo_replies",
        sa.Column("draft_id", sa.Text(), nullable=False),
        sa.Column("memo_ref", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("draft_id"),
        sa.ForeignKeyConstraint(["draft_id"], ["drafts.id"]),
    )
    op.create_index("ix_memo_replies_memo_ref", "memo_replies", ["memo_ref"])
    op.create_table(
        "moves",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("verified_at", sa.Double()),
        sa.Column("uidvalidity", sa.BigInteger()),
        sa.Column("uid", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
        sa.ForeignKeyConstraint(["ref"], ["messages.ref"]),
    )
    op.create_index("ix_moves_ref", "moves", ["ref"])
    op.create_index("ix_moves_at", "moves", ["at"])
    op.create_table(
        "owed_flags",
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("flag", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("position", "flag"),
        sa.ForeignKeyConstraint(["position"], ["messages.position"]),
    )
    for change in ("UPDATE", "DELETE"):
        op.execute(
            f"CREATE TRIGGER audit_no_{change.lower()} BEFORE {change} ON audit "
            "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
        )
