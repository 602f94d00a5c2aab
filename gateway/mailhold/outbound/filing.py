"""Finds the folder that our own mail is filed in."""

from mailhold import imap


async def ensure_folder(session: imap.Session, role: imap.Role, override: str | None) -> str:
    """The mailbox's Sent or Drafts folder, made first if there is none."""
    listed = await session.folders()
    name = imap.special_folder(listed, role, override) or imap.default_name(listed, role)
    if all(folder.name.casefold() != name.casefold() for folder in listed):
        await session.create(name)
    return name
