"""An IMAP client that reads, appends and creates folders. Other changes are in `editing`."""

from mailhold.imap.client import Session
from mailhold.imap.errors import CommandRefused, ImapError, LoginRefused, Silence
from mailhold.imap.folders import (
    Folder,
    Role,
    default_name,
    kept_folders,
    named_folder,
    special_folder,
    special_folders,
    year_folders,
)
from mailhold.imap.login import connect
from mailhold.imap.responses import Entry, FolderStatus

__all__ = [
    "CommandRefused",
    "Entry",
    "Folder",
    "FolderStatus",
    "ImapError",
    "LoginRefused",
    "Role",
    "Session",
    "Silence",
    "connect",
    "default_name",
    "kept_folders",
    "named_folder",
    "special_folder",
    "special_folders",
    "year_folders",
]
