"""A change to a draft, by a person or by its agent. It always makes a new mail."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mailhold import clock
from mailhold.config import Settings
from mailhold.message.compose import revise
from mailhold.message.model import File, FrozenMail
from mailhold.outbound import limits
from mailhold.outbound.draft import Draft


@dataclass(frozen=True, slots=True)
class Edit:
    """What to change. None leaves a field as it is."""

    body: str | None = None
    subject: str | None = None
    to: str | Sequence[str] | None = None
    cc: str | Sequence[str] | None = None
    bcc: str | Sequence[str] | None = None
    add_files: Sequence[File] = ()
    # Positions among the card's files, from 0.
    drop_files: Collection[int] = ()
    # Whether the signature and the quoted parent stay below the body.
    keep_trailer: bool = True


def revised(settings: Settings, draft: Draft, raw: bytes, edit: Edit) -> FrozenMail:
    added = len(edit.body or "") + sum(len(file.content) for file in edit.add_files)
    limits.check_size(added, settings)
    limits.check_subject(edit.subject)
    mail = revise(
        draft.with_bytes(raw),
        body=edit.body,
        subject=edit.subject,
        to=edit.to,
        cc=edit.cc,
        bcc=edit.bcc,
        add_files=edit.add_files,
        drop_files=edit.drop_files,
        keep_trailer=edit.keep_trailer,
        now=clock.now().astimezone(settings.zone),
    )
    account = next((each for each in settings.accounts if each.name == draft.account), None)
    limits.check(mail, settings, account)
    return mail
