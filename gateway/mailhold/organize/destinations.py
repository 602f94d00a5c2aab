"""Which folder a box stands for. Trash, Spam, Sent and Drafts are never one."""

from collections.abc import Sequence

from mailhold import imap
from mailhold.config import Account
from mailhold.errors import Refused
from mailhold.organize.places import INBOX
from mailhold.store import boxes

_LONGEST_NAME = 100


def checked_box(name: str) -> str:
    """The name as it is kept: the three that we know are in lower case."""
    name = name.strip()
    if name.lower() in (boxes.INBOX, boxes.ARCHIVE, boxes.QUARANTINE):
        return name.lower()
    is_plain = name.isprintable() and set(name).isdisjoint("/\\*%") and not name.startswith("#")
    if not (is_plain and name.strip(".") and len(name) <= _LONGEST_NAME):
        raise Refused(f"A box's name is 1 to {_LONGEST_NAME} characters, without / \\ * or %.")
    _require_safe([imap.Folder(name)], name)
    return name


def folder_for(account: Account, listed: Sequence[imap.Folder], box: str) -> str:
    """It may have yet to be made."""
    box = checked_box(box)
    if box == boxes.INBOX:
        return INBOX
    named, usual = account.folders, imap.default_name(listed, "archive")
    if box == boxes.ARCHIVE and not named.archive:
        return imap.special_folder(listed, "archive") or imap.special_folder(listed, "all") or usual
    name = {boxes.ARCHIVE: named.archive, boxes.QUARANTINE: named.quarantine}.get(box) or box
    prefix = "" if name.upper().startswith(INBOX) else usual.removesuffix("Archive")
    folder = imap.named_folder(listed, name) or prefix + name
    ours = [imap.named_folder(listed, own) or own for own in (named.sent, named.drafts) if own]
    is_new = all(each.name != folder for each in listed)
    _require_safe([*listed, *[imap.Folder(folder)] * is_new], folder, ours)
    return folder


def _require_safe(listed: Sequence[imap.Folder], name: str, ours: Sequence[str] = ()) -> None:
    sent = imap.special_folders(listed, "sent") + imap.special_folders([imap.Folder(name)], "sent")
    if name not in imap.kept_folders(listed) or name in (*sent, *ours):
        raise Refused(
            f"Mail cannot be moved to {name!r}: Trash, Spam, Sent and Drafts are closed. "
            "Use `archive`, or another name."
        )
