"""The first schema."""

import sqlalchemy as sa
from alembic import op

from mailhold.store.types import Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", Text, nullable=False),
        sa.Column("address", Text, nullable=False),
        sa.Column("login", Text, nullable=False),
        sa.Column("baseline_at", sa.Double(), nullable=False),
        sa.Column("synced_at", sa.Double()),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "agents",
        sa.Column("name", Text, nullable=False),
        sa.Column("token_hash", Text, nullable=False),
        sa.Column("accounts", sa.JSON(), nullable=False),
        sa.Column("rights", Text, nullable=False),
        sa.Column("whole_mailbox", sa.Boolean(), nullable=False),
        sa.Column("judges", sa.Boolean(), nullable=False),
        sa.Column("per_minute", Integer, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("token_hash"),
    )
    op.create_table(
        "audit",
        sa.Column("seq", Integer, autoincrement=False, nullable=False),
        sa.Column("at", Text, nullable=False),
        sa.Column("action", Text, nullable=False),
        sa.Column("actor", Text, nullable=False),
        sa.Column("draft_id", Text),
        sa.Column("detail", Text, nullable=False),
        sa.Column("hash", Text, nullable=False),
        sa.PrimaryKeyConstraint("seq"),
    )
    op.create_index("ix_audit_draft_id", "audit", ["draft_id"])
    op.create_table(
        "consumers",
        sa.Column("name", Text, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("accounts", sa.JSON(none_as_null=True)),
        sa.Column("feedback_for", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "facts",
        sa.Column("scope", Text, nullable=False),
        sa.Column("name", Text, nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "name"),
    )
    op.create_table(
        "notices",
        sa.Column("id", Integer, nullable=False),
        sa.Column("key", Text, nullable=False),
        sa.Column("account", Text),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("spans", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "folders",
        sa.Column("account", Text, nullable=False),
        sa.Column("name", Text, nullable=False),
        sa.Column("role", Text, nullable=False),
        sa.Column("uidvalidity", sa.BigInteger(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("first_new_uid", sa.BigInteger(), nullable=False),
        sa.Column("was_relisted", sa.Boolean(), nullable=False),
        sa.Column("left_to", sa.BigInteger(), nullable=False),
        sa.Column("recent_to", sa.BigInteger(), nullable=False),
        sa.Column("whole_to", sa.BigInteger(), nullable=False),
        sa.Column("uidnext", sa.BigInteger()),
        sa.Column("size", Integer, nullable=False),
        sa.Column("modseq", sa.BigInteger()),
        sa.PrimaryKeyConstraint("account", "name"),
    )
    op.create_table(
        "health",
        sa.Column("kind", Text, nullable=False),
        sa.Column("name", Text, nullable=False),
        sa.Column("ok", sa.Boolean(), nullable=False),
        sa.Column("detail", Text, nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "name"),
    )
    op.create_table(
        "logins",
        sa.Column("token_hash", Text, nullable=False),
        sa.Column("kind", Text, nullable=False),
        sa.Column("person", Text, nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("token_hash"),
    )
    op.create_table(
        "messages",
        sa.Column("id", Integer, nullable=False),
        sa.Column("ref", Text, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("account", Text, nullable=False),
        sa.Column("identity", Text, nullable=False),
        sa.Column("thread_ref", Text, nullable=False),
        sa.Column("message_id", Text),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("stored_at", sa.Double(), nullable=False),
        sa.Column("is_sent", sa.Boolean(), nullable=False),
        sa.Column("is_received", sa.Boolean(), nullable=False),
        sa.Column("was_on_server", sa.Boolean(), nullable=False),
        sa.Column("released_by", Text),
        sa.Column("text_since", sa.Double()),
        sa.Column("sender", Text),
        sa.Column("subject", Text, nullable=False),
        sa.Column("kind", Text, nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("text", Text, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("position"),
        sa.UniqueConstraint("ref"),
    )
    op.create_index("ix_messages_message_id", "messages", ["message_id"])
    op.create_index("ix_messages_text_since", "messages", ["text_since"])
    op.create_index("ix_messages_thread_ref", "messages", ["thread_ref", "position"])
    op.create_table(
        "thread_links",
        sa.Column("key", Text, nullable=False),
        sa.Column("thread_ref", Text, nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_thread_links_thread_ref", "thread_links", ["thread_ref"])
    op.create_table(
        "gmail_ids",
        sa.Column("account", Text, nullable=False),
        sa.Column("id", Text, nullable=False),
        sa.Column("ref", Text, nullable=False),
        sa.PrimaryKeyConstraint("account", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "unfetched",
        sa.Column("account", Text, nullable=False),
        sa.Column("folder", Text, nullable=False),
        sa.Column("uid", sa.BigInteger(), nullable=False),
        sa.Column("failures", Integer, nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("account", "folder", "uid"),
    )
    op.create_table(
        "events",
        sa.Column("id", Integer, nullable=False),
        sa.Column("kind", Text, nullable=False),
        sa.Column("ref", Text),
        sa.Column("draft_id", Text),
        sa.Column("comment", Text),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("refusal", Text),
        sa.Column("dismissed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["ref"], ["messages.ref"]),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_events_ref", "events", ["ref"])
    op.create_index("ix_events_draft_id", "events", ["draft_id"])
    op.create_table(
        "locations",
        sa.Column("account", Text, nullable=False),
        sa.Column("folder", Text, nullable=False),
        sa.Column("uid", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger()),
        sa.Column("flags", Integer, nullable=False),
        sa.ForeignKeyConstraint(["position"], ["messages.position"]),
        sa.PrimaryKeyConstraint("account", "folder", "uid"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_locations_position", "locations", ["position"])
    op.create_table(
        "deliveries",
        sa.Column("event_id", Integer, nullable=False),
        sa.Column("consumer", Text, nullable=False),
        sa.Column("state", Text, nullable=False),
        sa.Column("running", sa.Boolean(), nullable=False),
        sa.Column("attempts", Integer, nullable=False),
        sa.Column("failures", Integer, nullable=False),
        sa.Column("crashes", Integer, nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("error", Text),
        sa.Column("note", Text),
        sa.ForeignKeyConstraint(["consumer"], ["consumers.name"]),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"]),
        sa.PrimaryKeyConstraint("event_id", "consumer"),
    )
    op.create_index("ix_deliveries_waiting", "deliveries", ["consumer", "state", "event_id"])
    op.create_table(
        "drafts",
        sa.Column("seq", Integer, nullable=False),
        sa.Column("id", Text, nullable=False),
        sa.Column("state", Text, nullable=False),
        sa.Column("round", Integer, nullable=False),
        sa.Column("revision", Integer, nullable=False),
        sa.Column("digest", Text, nullable=False),
        sa.Column("account", Text, nullable=False),
        sa.Column("agent", Text, nullable=False),
        sa.Column("sender", Text, nullable=False),
        sa.Column("message_id", Text, nullable=False),
        sa.Column("fingerprint", Text, nullable=False),
        sa.Column("parent_ref", Text),
        sa.Column("thread_ref", Text, nullable=False),
        sa.Column("event_id", Integer),
        sa.Column("event_attempt", Integer),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("held_at", sa.Double(), nullable=False),
        sa.Column("went_live_at", sa.Double()),
        sa.Column("supersedes", Text),
        sa.Column("superseded_by", Text),
        sa.Column("decided_by", Text),
        sa.Column("decided_at", sa.Double()),
        sa.Column("reason", Text),
        sa.Column("authority", Text),
        sa.Column("route", Text),
        sa.Column("release_at", sa.Double()),
        sa.Column("attempts", Integer, nullable=False),
        sa.Column("claim", Text),
        sa.Column("on_wire", sa.Boolean(), nullable=False),
        sa.Column("released_at", sa.Double()),
        sa.Column("error", Text),
        sa.Column("sent_ref", Text),
        sa.Column("copy_due_at", sa.Double()),
        sa.Column("copy_failures", Integer, nullable=False),
        sa.Column("copy_error", Text),
        sa.Column("bounce_ref", Text),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("is_forward", sa.Boolean(), nullable=False),
        sa.Column("is_composed", sa.Boolean()),
        sa.Column("note", Text),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("has_late_warning", sa.Boolean(), nullable=False),
        sa.Column("first_approver", Text),
        sa.Column("comment", Text),
        sa.Column("commented_by", Text),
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
        sa.Column("draft_id", Text, nullable=False),
        sa.Column("raw", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["draft_id"], ["drafts.id"]),
        sa.PrimaryKeyConstraint("draft_id"),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("agent", Text, nullable=False),
        sa.Column("key", Text, nullable=False),
        sa.Column("draft_id", Text, nullable=False),
        sa.ForeignKeyConstraint(["draft_id"], ["drafts.id"]),
        sa.PrimaryKeyConstraint("agent", "key"),
    )
    op.create_table(
        "marks",
        sa.Column("agent", Text, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("box", Text),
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
        sa.Column("seq", Integer, nullable=False),
        sa.Column("ref", Text, nullable=False),
        sa.Column("agent", Text, nullable=False),
        sa.Column("box", Text, nullable=False),
        sa.Column("is_read", sa.Boolean(), nullable=False),
        sa.Column("is_answered", sa.Boolean(), nullable=False),
        sa.Column("takes_replies", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("subject", Text, nullable=False),
        sa.Column("attachments", sa.JSON(), nullable=False),
        sa.Column("text", Text, nullable=False),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("ref"),
    )
    op.create_index("ix_memos_agent", "memos", ["agent"])
    op.create_table(
        "memo_replies",
        sa.Column("draft_id", Text, nullable=False),
        sa.Column("memo_ref", Text, nullable=False),
        sa.PrimaryKeyConstraint("draft_id"),
        sa.ForeignKeyConstraint(["draft_id"], ["drafts.id"]),
    )
    op.create_index("ix_memo_replies_memo_ref", "memo_replies", ["memo_ref"])
    op.create_table(
        "moves",
        sa.Column("id", Integer, nullable=False),
        sa.Column("account", Text, nullable=False),
        sa.Column("ref", Text, nullable=False),
        sa.Column("source", Text, nullable=False),
        sa.Column("target", Text, nullable=False),
        sa.Column("actor", Text, nullable=False),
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
        sa.Column("flag", Text, nullable=False),
        sa.Column("account", Text, nullable=False),
        sa.Column("failures", Integer, nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("position", "flag"),
        sa.ForeignKeyConstraint(["position"], ["messages.position"]),
    )
    _make_audit_append_only()


def _make_audit_append_only() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            "RAISE integrity_constraint_violation USING MESSAGE = 'the audit log is append-only'; "
            "END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
            "EXECUTE FUNCTION refuse_audit_change()"
        )
        return
    for change in ("UPDATE", "DELETE"):
        op.execute(
            f"CREATE TRIGGER audit_no_{change.lower()} BEFORE {change} ON audit "
            "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
        )
