"""Notes that are posted to one agent's inbox. They are no mail, and never reach a server."""

import secrets
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, delete, exists, insert, select, update

from mailhold import clock
from mailhold.message.model import Attachment
from mailhold.outbound.states import State
from mailhold.store.backend import Tx
from mailhold.store.boxes import INBOX, Standing, Wanted
from mailhold.store.tables import drafts, memo_replies, memos

MOST_KEPT = 10_000

_IS_ANSWERED = memos.c.is_answered | exists().where(
    memo_replies.c.memo_ref == memos.c.ref,
    memo_replies.c.draft_id == drafts.c.id,
    drafts.c.state == State.SENT,
)


@dataclass(frozen=True, slots=True)
class Memo:
    ref: str
    created_at: datetime
    subject: str
    text: str
    attachments: tuple[Attachment, ...]
    takes_replies: bool
    standing: Standing


def add(
    tx: Tx, agent: str, subject: str, text: str, files: Collection[Attachment], takes_replies: bool
) -> str:
    ref = f"n{secrets.token_hex(8)}"
    row = {"ref": ref, "agent": agent, "created_at": clock.now(), "takes_replies": takes_replies}
    content = {"subject": subject, "text": text, "attachments": [asdict(file) for file in files]}
    tx.execute(insert(memos), row | content | asdict(Standing(INBOX, False, False)))
    theirs = select(memos.c.seq).where(memos.c.agent == agent).order_by(memos.c.seq.desc())
    tx.execute(delete(memos).where(memos.c.seq.in_(theirs.offset(MOST_KEPT))))
    return ref


def find(tx: Tx, agent: str, ref: str) -> Memo | None:
    return next(iter(_matching(tx, 1, memos.c.agent == agent, memos.c.ref == ref)), None)


def listing(tx: Tx, agent: str, wanted: Wanted, limit: int) -> list[Memo]:
    """Newest first."""
    conditions = [memos.c.agent == agent, memos.c.box == wanted.box]
    if wanted.is_read is not None:
        conditions.append(memos.c.is_read == wanted.is_read)
    if wanted.is_answered is not None:
        conditions.append(_IS_ANSWERED if wanted.is_answered else ~_IS_ANSWERED)
    return _matching(tx, limit, *conditions)


def mark(tx: Tx, refs: Collection[str], **standing: str | bool | None) -> None:
    if refs and (values := {name: value for name, value in standing.items() if value is not None}):
        tx.execute(update(memos).where(memos.c.ref.in_(refs)), values)


def note_reply(tx: Tx, ref: str, draft_id: str) -> None:
    tx.execute(delete(memo_replies).where(memo_replies.c.draft_id == draft_id))
    tx.execute(insert(memo_replies), {"draft_id": draft_id, "memo_ref": ref})


def answered_by(tx: Tx, draft_ids: Collection[str]) -> dict[str, str]:
    """For each of these drafts that replies to a note, the note's ref."""
    query = select(memo_replies.c.draft_id, memo_replies.c.memo_ref)
    return dict(tx.execute(query.where(memo_replies.c.draft_id.in_(draft_ids))).all())


def _matching(tx: Tx, limit: int, *conditions: ColumnElement[bool]) -> list[Memo]:
    query = select(memos, _IS_ANSWERED.label("has_answer")).where(*conditions)
    return [
        Memo(
            row.ref,
            row.created_at,
            row.subject,
            row.text,
            tuple(Attachment(**file) for file in row.attachments),
            row.takes_replies,
            Standing(row.box, row.is_read, bool(row.has_answer)),
        )
        for row in tx.execute(query.order_by(memos.c.seq.desc()).limit(limit))
    ]
