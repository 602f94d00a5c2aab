"""The schema as it stands. A change here needs a migration beside it."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    Table,
)

from mailhold.store.types import Integer, Text, Time

metadata = MetaData()

facts = Table(
    "facts",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

health = Table(
    "health",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("ok", Boolean, nullable=False),
    Column("detail", Text, nullable=False),
    Column("since", Time, nullable=False),
)

logins = Table(
    "logins",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("person", Text, nullable=False),
    Column("expires_at", Time, nullable=False),
)

agents = Table(
    "agents",
    metadata,
    Column("name", Text, primary_key=True),
    Column("token_hash", Text, nullable=False, unique=True),
    Column("accounts", JSON, nullable=False),
    Column("rights", Text, nullable=False),
    Column("whole_mailbox", Boolean, nullable=False),
    Column("judges", Boolean, nullable=False),
    Column("per_minute", Integer, nullable=False),
    Column("created_at", Time, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("address", Text, nullable=False),
    Column("login", Text, nullable=False),
    Column("baseline_at", Time, nullable=False),
    Column("synced_at", Time),
)

folders = Table(
    "folders",
    metadata,
    Column("account", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("uidvalidity", BigInteger, nullable=False),
    Column("cursor", BigInteger, nullable=False),
    Column("first_new_uid", BigInteger, nullable=False),
    Column("was_relisted", Boolean, nullable=False),
    Column("left_to", BigInteger, nullable=False),
    Column("recent_to", BigInteger, nullable=False),
    Column("whole_to", BigInteger, nullable=False),
    Column("uidnext", BigInteger),
    Column("size", Integer, nullable=False),
    Column("modseq", BigInteger),
)

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("ref", Text, nullable=False, unique=True),
    # Follows the mail's date, whenever it was stored. It is the search index's row id too.
    Column("position", BigInteger, nullable=False, unique=True),
    Column("account", Text, nullable=False),
    Column("identity", Text, nullable=False),
    Column("thread_ref", Text, nullable=False),
    Column("message_id", Text, index=True),
    Column("received_at", Time, nullable=False),
    Column("stored_at", Time, nullable=False),
    Column("is_sent", Boolean, nullable=False),
    Column("is_received", Boolean, nullable=False),
    Column("was_on_server", Boolean, nullable=False),
    Column("released_by", Text),
    # The same as `received_at` until retention removes the text, and then NULL.
    Column("text_since", Time, index=True),
    Column("sender", Text),
    Column("subject", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("text", Text, nullable=False),
    # With the position, thousands of threads are placed without reading a mail.
    Index("ix_messages_thread_ref", "thread_ref", "position"),
)

locations = Table(
    "locations",
    metadata,
    Column("account", Text, primary_key=True),
    Column("folder", Text, primary_key=True),
    Column("uid", BigInteger, primary_key=True),
    # NULL for mail that is not to be stored, so that it is not fetched again.
    Column("position", BigInteger, ForeignKey("messages.position"), index=True),
    Column("flags", Integer, nullable=False),
    sqlite_with_rowid=False,
)

unfetched = Table(
    "unfetched",
    metadata,
    Column("account", Text, primary_key=True),
    Column("folder", Text, primary_key=True),
    Column("uid", BigInteger, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("due_at", Time, nullable=False),
)

gmail_ids = Table(
    "gmail_ids",
    metadata,
    Column("account", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("ref", Text, nullable=False),
    sqlite_with_rowid=False,
)

# Every Message-ID that was seen or mentioned, and every thread ref that was merged away.
thread_links = Table(
    "thread_links",
    metadata,
    Column("key", Text, primary_key=True),
    Column("thread_ref", Text, nullable=False, index=True),
    sqlite_with_rowid=False,
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    # An event is about either a mail or a draft.
    Column("ref", Text, ForeignKey("messages.ref"), index=True),
    Column("draft_id", Text, index=True),
    Column("comment", Text),
    Column("created_at", Time, nullable=False),
    Column("refusal", Text),
    Column("dismissed", Boolean, nullable=False),
    sqlite_autoincrement=True,
)

consumers = Table(
    "consumers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("created_at", Time, nullable=False),
    # NULL for every account.
    Column("accounts", JSON(none_as_null=True)),
    # The agents about whose drafts it is told. NULL until it has said.
    Column("feedback_for", JSON(none_as_null=True)),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("event_id", Integer, ForeignKey("events.id"), primary_key=True),
    Column("consumer", Text, ForeignKey("consumers.name"), primary_key=True),
    Column("state", Text, nullable=False),
    Column("running", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("crashes", Integer, nullable=False),
    Column("due_at", Time),
    Column("error", Text),
    Column("note", Text),
    Index("ix_deliveries_waiting", "consumer", "state", "event_id"),
)

drafts = Table(
    "drafts",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False),
    Column("round", Integer, nullable=False),
    Column("revision", Integer, nullable=False, index=True),
    Column("digest", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("sender", Text, nullable=False),
    Column("message_id", Text, nullable=False, unique=True),
    Column("fingerprint", Text, nullable=False, index=True),
    Column("parent_ref", Text, ForeignKey("messages.ref"), index=True),
    Column("thread_ref", Text, nullable=False, index=True),
    Column("event_id", Integer, ForeignKey("events.id"), index=True),
    Column("event_attempt", Integer),
    Column("created_at", Time, nullable=False),
    Column("held_at", Time, nullable=False),
    # Kept through an undo, unlike the approval itself, since live mode's caps count it.
    Column("went_live_at", Time, index=True),
    Column("supersedes", Text),
    Column("superseded_by", Text),
    Column("decided_by", Text),
    Column("decided_at", Time),
    Column("reason", Text),
    Column("authority", Text),
    Column("route", Text),
    Column("release_at", Time),
    Column("attempts", Integer, nullable=False),
    Column("claim", Text),
    Column("on_wire", Boolean, nullable=False),
    Column("released_at", Time),
    Column("error", Text),
    Column("sent_ref", Text, ForeignKey("messages.ref"), index=True),
    Column("copy_due_at", Time, index=True),
    Column("copy_failures", Integer, nullable=False),
    Column("copy_error", Text),
    Column("bounce_ref", Text, ForeignKey("messages.ref")),
    Column("content", JSON, nullable=False),
    Column("is_forward", Boolean, nullable=False),
    # Whether its agent gave words, as opposed to ready-made MIME. NULL for a person's edit.
    Column("is_composed", Boolean),
    Column("note", Text),
    Column("warnings", JSON, nullable=False),
    Column("has_late_warning", Boolean, nullable=False),
    Column("first_approver", Text),
    Column("comment", Text),
    Column("commented_by", Text),
    # The process that claimed it. Kept, with the claim, while that process has yet to report.
    Column("carrier", Text),
    Index("ix_drafts_state_held_at", "state", "held_at"),
    Index("ix_drafts_agent_state", "agent", "state"),
    Index("ix_drafts_agent_seq", "agent", "seq"),
)

draft_bytes = Table(
    "draft_bytes",
    metadata,
    Column("draft_id", Text, ForeignKey("drafts.id"), primary_key=True),
    Column("raw", LargeBinary, nullable=False),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("draft_id", Text, ForeignKey("drafts.id"), nullable=False),
)

# What one agent has made of a mail. NULL leaves the answer to the server.
marks = Table(
    "marks",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("position", BigInteger, ForeignKey("messages.position"), primary_key=True),
    Column("box", Text),
    Column("is_read", Boolean),
    Column("is_answered", Boolean),
    Column("answered_at", Time),
    Index("ix_marks_box", "agent", "box", "position"),
    Index("ix_marks_is_read", "agent", "is_read", "position"),
    sqlite_with_rowid=False,
)

memos = Table(
    "memos",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("ref", Text, nullable=False, unique=True),
    Column("agent", Text, nullable=False, index=True),
    Column("box", Text, nullable=False),
    Column("is_read", Boolean, nullable=False),
    Column("is_answered", Boolean, nullable=False),
    Column("takes_replies", Boolean, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("subject", Text, nullable=False),
    Column("attachments", JSON, nullable=False),
    Column("text", Text, nullable=False),
)

memo_replies = Table(
    "memo_replies",
    metadata,
    Column("draft_id", Text, ForeignKey("drafts.id"), primary_key=True),
    Column("memo_ref", Text, nullable=False, index=True),
)

# Written before the server is asked. `verified_at` stays NULL if the outcome was never seen.
moves = Table(
    "moves",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("account", Text, nullable=False),
    Column("ref", Text, ForeignKey("messages.ref"), nullable=False, index=True),
    Column("source", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("at", Time, nullable=False, index=True),
    Column("verified_at", Time),
    Column("uidvalidity", BigInteger),
    Column("uid", BigInteger),
)

# Flags that are yet to be set on the server.
owed_flags = Table(
    "owed_flags",
    metadata,
    Column("position", BigInteger, ForeignKey("messages.position"), primary_key=True),
    Column("flag", Text, primary_key=True),
    Column("account", Text, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("due_at", Time, nullable=False),
)

# What the chats are to be told, apart from cards. `key` makes telling it twice harmless.
notices = Table(
    "notices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("account", Text),
    Column("created_at", Time, nullable=False),
    Column("spans", JSON, nullable=False),
    sqlite_autoincrement=True,
)

processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("roles", JSON, nullable=False),
    Column("holds", Boolean, nullable=False),
    Column("started_at", Time, nullable=False),
    Column("silent_since", Time),
    Column("accounts", JSON, nullable=False),
    Column("offers", JSON, nullable=False),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("process", Text, nullable=False, index=True),
    Column("token", Integer, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("at", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("draft_id", Text, index=True),
    Column("detail", Text, nullable=False),
    Column("hash", Text, nullable=False),
)
