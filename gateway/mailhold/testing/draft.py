"""As much of a draft as a test may rely on."""

from dataclasses import dataclass, field

from mailhold.message.model import Attachment
from mailhold.outbound import draft as stored


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """As it was when it was read."""

    id: str
    state: str
    agent: str
    sender: str
    to: tuple[str, ...]
    cc: tuple[str, ...]
    bcc: tuple[str, ...]
    subject: str
    # What the agent wrote. `text` also has the quoted mail.
    body: str
    text: str = field(repr=False)
    attachments: tuple[Attachment, ...]
    parent_ref: str | None
    # Their codes.
    warnings: tuple[str, ...]
    note: str | None
    raw: bytes = field(repr=False)


def shown(draft: stored.Draft, raw: bytes) -> Draft:
    return Draft(
        id=draft.id,
        state=draft.state.value,
        agent=draft.agent,
        sender=draft.sender,
        to=draft.to,
        cc=draft.cc,
        bcc=draft.bcc,
        subject=draft.subject,
        body=draft.body,
        text=draft.text,
        attachments=draft.attachments,
        parent_ref=draft.parent_ref,
        warnings=tuple(warning.code for warning in draft.warnings),
        note=draft.note,
        raw=raw,
    )
