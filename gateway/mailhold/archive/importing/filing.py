"""How a mail was filed: as sent, as something to skip, or neither."""

import csv
import re
from collections.abc import Iterable
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from functools import lru_cache
from typing import Literal

from mailhold.archive.importing.found import Skip, header_of
from mailhold.imap import utf7
from mailhold.imap.folders import Folder, Role, special_folder

Filing = Skip | Literal["sent"] | None

# The first that applies wins: sent mail in the trash is trash.
_ROLES: dict[Role, Filing] = {
    "junk": Skip.SPAM,
    "trash": Skip.TRASH,
    "drafts": Skip.DRAFT,
    "sent": "sent",
}
_ENDING = re.compile(r"(?i)(?:-\d+)?(?:\.(?:mbox|mbx|sbd))?$")
_MAILDIR_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")
_FIRST_HOP = re.compile(rb"(?im)^received:")
_LABELS = re.compile(rb"(?im)^x-gmail-labels:(.*(?:\n[ \t].*)*)")
_MOZILLA_STATUS = re.compile(rb"(?im)^x-mozilla-status: *([0-9a-f]{4})\s")
_MOZILLA_EXPUNGED = 0x0008


def strongest(filings: Iterable[Filing]) -> Filing:
    given = [filing for filing in filings if filing]
    return next((filing for filing in given if isinstance(filing, Skip)), "sent" if given else None)


def by_folder(name: str) -> Filing:
    """The name of a directory or an mbox file. Maildir++ writes `.Sent.2019` for Sent/2019."""
    name = _ENDING.sub("", utf7.decode(name), count=1)
    levels = name.split(".") if name.lower().startswith((".", "inbox.")) else [name]
    return strongest(_by_name(each) or _by_name(re.sub("[-_]", " ", each)) for each in levels)


def by_maildir_flags(file_name: str) -> Filing:
    flags = found[1] if (found := _MAILDIR_FLAGS.search(file_name)) else ""
    return Skip.TRASH if "T" in flags else Skip.DRAFT if "D" in flags else None


def by_header(raw: bytes) -> Filing:
    """What an export wrote on top. Anything below the first Received is the sender's own."""
    top = _FIRST_HOP.split(header_of(raw), maxsplit=1)[0]
    if (status := _MOZILLA_STATUS.search(top)) and int(status[1], 16) & _MOZILLA_EXPUNGED:
        return Skip.TRASH
    labels = _LABELS.search(top)
    return _by_labels(labels[1][:4000]) if labels else None


@lru_cache(maxsize=1024)
def _by_labels(value: bytes) -> Filing:
    text = " ".join(value.decode(errors="replace").split())
    try:
        # Gmail encodes the whole list as one word, commas and all.
        text = " ".join(str(make_header(decode_header(text))).split())
    except (HeaderParseError, LookupError, ValueError):
        return None
    labels = [label.strip() for label in next(csv.reader([text], skipinitialspace=True), [])]
    return strongest(Skip.CHAT if label == "Chat" else _by_name(label) for label in labels)


@lru_cache(maxsize=1024)
def _by_name(name: str) -> Filing:
    return next((to for role, to in _ROLES.items() if special_folder([Folder(name)], role)), None)
