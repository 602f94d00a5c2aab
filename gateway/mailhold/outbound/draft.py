"""A draft as the store keeps it, and the digest that an approval names."""

import hashlib
import json
from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from mailhold.message.model import Attachment, FrozenMail
from mailhold.outbound.states import State


class Authority(StrEnum):
    PERSON = "person"
    LIVE_MODE = "live-mode"
    DIGEST = "digest"


class Route(StrEnum):
    SMTP = "smtp"
    DRAFTS = "drafts"


# Each of these takes a second, deliberate confirmation.
GRAVE = frozenset({"secret", "lookalike-domain", "foreign-text", "hidden-content"})
STALE = "stale"
# The error, and then the reason, of a draft against which nothing speaks but the restore itself.
FROM_BACKUP = "The store was restored from a backup, and this may have been sent after that."
# The author of the owner's digest. No agent's name can have a colon.
DIGEST_AGENT = "mailhold:digest"


class Caution(NamedTuple):
    """One of a draft's `warnings`."""

    code: str
    detail: str
    # For reviewers alone, since it may name mail that the draft's agent cannot read.
    evidence: str = ""

    @property
    def is_grave(self) -> bool:
        return self.code in GRAVE

    @property
    def in_full(self) -> str:
        return f"{self.detail} {self.evidence}".rstrip()


@dataclass(frozen=True, slots=True)
class Draft:
    id: str
    state: State
    # Counts the returns to `held`. A button names its round, so a replayed click is void.
    round: int
    # The number of the latest audit entry about this draft.
    revision: int
    digest: str
    account: str
    agent: str
    sender: str
    to: tuple[str, ...]
    cc: tuple[str, ...]
    bcc: tuple[str, ...]
    subject: str
    text: str
    # The start of `text`, before the signature and the quote.
    body: str
    attachments: tuple[Attachment, ...]
    message_id: str
    fingerprint: str
    warnings: tuple[Caution, ...]
    parent_ref: str | None
    thread_ref: str
    created_at: datetime
    held_at: datetime
    supersedes: str | None = None
    superseded_by: str | None = None
    decided_by: str | None = None
    decided_at: datetime | None = None
    # A reviewer's reason for rejecting, or ours for holding mail that was cleared to go.
    reason: str | None = None
    authority: Authority | None = None
    route: Route | None = None
    release_at: datetime | None = None
    attempts: int = 0
    # The Date of the latest attempt that went far enough to have been delivered.
    released_at: datetime | None = None
    error: str | None = None
    sent_ref: str | None = None
    copy_due_at: datetime | None = None
    copy_failures: int = 0
    copy_error: str | None = None
    bounce_ref: str | None = None
    # It passes its parent on, and so does not answer it.
    is_forward: bool = False
    # The agent's word to the reviewer. No recipient sees it.
    note: str | None = None
    # Where it takes two people: the one who approved before `decided_by`.
    first_approver: str | None = None
    # A reviewer's latest request for changes.
    comment: str | None = None
    commented_by: str | None = None
    # A warning came up after the draft was held, and no approver has been told of it yet.
    has_late_warning: bool = False

    @property
    def is_grave(self) -> bool:
        return any(warning.is_grave for warning in self.warnings)

    @property
    def recipients(self) -> tuple[str, ...]:
        return self.to + self.cc + self.bcc

    def with_bytes(self, raw: bytes) -> FrozenMail:
        return FrozenMail(
            raw=raw,
            message_id=self.message_id,
            sender=self.sender,
            to=self.to,
            cc=self.cc,
            bcc=self.bcc,
            subject=self.subject,
            text=self.text,
            body=self.body,
            attachments=self.attachments,
            fingerprint=self.fingerprint,
        )

    def as_json(self) -> dict[str, Any]:
        """The public shape. Fields may be added, never removed."""
        return {
            "id": self.id,
            "state": self.state.value,
            "digest": self.digest,
            "account": self.account,
            "agent": self.agent,
            "from": self.sender,
            "to": list(self.to),
            "cc": list(self.cc),
            "bcc": list(self.bcc),
            "subject": self.subject,
            "text": self.text,
            "attachments": [asdict(attachment) for attachment in self.attachments],
            "parent_ref": self.parent_ref,
            "thread_ref": self.thread_ref,
            "message_id": self.message_id,
            "warnings": [{"code": code, "detail": detail} for code, detail, _ in self.warnings],
            "needs_confirmation": self.is_grave,
            "created_at": self.created_at.isoformat(),
            "decided_by": self.decided_by,
            "decided_at": self.decided_at and self.decided_at.isoformat(),
            "reason": self.reason,
            "error": self.error,
            "supersedes": self.supersedes,
            "superseded_by": self.superseded_by,
            "note": self.note,
            "first_approver": self.first_approver,
            "comment": self.comment,
        }


def digest_of(account: str, mail: FrozenMail) -> str:
    """Covers the envelope too, since Bcc recipients appear nowhere in the bytes."""
    envelope = json.dumps([account, mail.sender, mail.to, mail.cc, mail.bcc])
    return hashlib.sha256(envelope.encode() + b"\n" + mail.raw).hexdigest()
