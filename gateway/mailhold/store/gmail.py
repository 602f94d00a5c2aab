"""Gmail's id for each stored mail, by which it is known under another label without a download."""

from collections.abc import Collection, Mapping

from sqlalchemy import delete, insert, select

from mailhold.store.backend import Tx
from mailhold.store.folders import Folder, Role
from mailhold.store.tables import gmail_ids, messages


def remember(tx: Tx, account: str, refs_by_id: Mapping[str, str]) -> None:
    if refs_by_id:
        these = (gmail_ids.c.account == account, gmail_ids.c.id.in_(refs_by_id))
        tx.execute(delete(gmail_ids).where(*these))
        rows = [{"account": account, "id": key, "ref": ref} for key, ref in refs_by_id.items()]
        tx.execute(insert(gmail_ids), rows)


def settled(tx: Tx, folder: Folder, ids: Collection[str]) -> dict[str, str]:
    """By id, the refs of the mail about which its turning up in this folder says nothing new."""
    # In Sent it may prove that a draft left. In the inbox, mail to oneself has yet to arrive.
    if folder.role is Role.SENT:
        return {}
    query = (
        select(gmail_ids.c.id, gmail_ids.c.ref)
        .join(messages, messages.c.ref == gmail_ids.c.ref)
        .where(gmail_ids.c.account == folder.account, gmail_ids.c.id.in_(ids))
    )
    if folder.role is Role.INBOX:
        query = query.where(messages.c.is_received)
    return dict(tx.execute(query).all())
