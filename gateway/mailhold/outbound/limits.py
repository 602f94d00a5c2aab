"""The stated limits on outgoing mail. Each refusal names its setting, or the provider."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mailhold.config import Account, Settings
from mailhold.errors import Refused, TooLarge, TooMany
from mailhold.message.compose import Letter
from mailhold.message.model import File, FrozenMail

LONGEST_SUBJECT = 10_000


def check_before_composing(mail: Letter | bytes, settings: Settings) -> None:
    """Refuse what is plainly too much before any work is spent on it."""
    if isinstance(mail, Letter):
        check_subject(mail.subject)
        sizes = (len(file.content) for file in mail.files)
        check_size(len(mail.body) + len(mail.html or "") + sum(sizes), settings)
        lists = [
            [field] if isinstance(field, str) else field for field in (mail.to, mail.cc, mail.bcc)
        ]
        check_recipients(len({str(name).lower() for names in lists for name in names}), settings)
    else:
        check_size(len(mail), settings)


def check(mail: FrozenMail, settings: Settings, account: Account | None) -> None:
    check_size(len(mail.raw), settings)
    check_recipients(len(mail.recipients), settings)
    if account is None or account.preset is None:
        return
    title, limits = account.preset.title, account.preset.limits
    if limits.bytes_a_mail and len(mail.raw) > limits.bytes_a_mail:
        raise TooLarge(
            f"The mail is too large: {len(mail.raw):,} bytes, and {title} takes "
            f"{limits.bytes_a_mail:,}. Attachments grow by a third; send a link instead."
        )
    if limits.recipients_a_mail and len(mail.recipients) > limits.recipients_a_mail:
        raise Refused(
            f"The mail has {len(mail.recipients):,} recipients, and {title} takes "
            f"{limits.recipients_a_mail:,}. Split it."
        )


def check_size(size: int, settings: Settings) -> None:
    if size > (most := settings.limits.max_outgoing_bytes):
        raise TooLarge(
            f"The mail is too large: at least {size:,} bytes, and limits.max_outgoing_bytes is "
            f"{most:,}. Attachments grow by a third when encoded; send a link instead."
        )


def check_subject(subject: str | None) -> None:
    if subject and len(subject) > LONGEST_SUBJECT:
        raise TooLarge(
            f"The subject has {len(subject):,} characters, and may have {LONGEST_SUBJECT:,}. "
            "Put the text in the body."
        )


def check_room(held: int, settings: Settings) -> None:
    if held >= settings.limits.max_held_per_agent:
        raise TooMany(
            f"This agent has {held:,} drafts held, the most that limits.max_held_per_agent "
            "allows. Approve or reject some, or raise the limit.",
            retry_after=60,
        )


def read_files(sources: Sequence[tuple[str | Path, str | None]], settings: Settings) -> list[File]:
    """Read attachments, each a path and perhaps another name, but never more than could be sent."""
    files, size = [], 0
    for source, name in sources:
        if not isinstance(name, str | None):
            raise Refused(f"file_name must be text, not {type(name).__name__}.")
        try:
            path = _local_path(str(source))
            if not path.is_file():
                raise Refused(f"Cannot attach {str(source)!r}: there is no such file.")
            size += path.stat().st_size
            check_size(size, settings)
            files.append(File(name or path.name, path.read_bytes()))
        except OSError as error:
            raise Refused(f"Cannot attach {str(source)!r}: {error.strerror}.") from None
    return files


def _local_path(source: str) -> Path:
    try:
        return Path(unquote(urlsplit(source).path) if source.startswith("file://") else source)
    except ValueError:
        raise Refused(f"Cannot attach {source!r}: that is not the address of a file.") from None


def check_recipients(count: int, settings: Settings) -> None:
    if count > (most := settings.limits.max_recipients):
        raise Refused(
            f"The mail has {count:,} recipients, and limits.max_recipients is {most:,}. "
            "Split it, or raise the limit."
        )
