"""The threads that the owner has put in a project by hand."""

from sqlalchemy import delete, insert, select

from mailhold.store.backend import Tx
from mailhold.store.dossiers.tables import assignments
from mailhold.store.messages import StoredMail
from mailhold.store.tables import messages


def put(tx: Tx, mail: StoredMail, project: str) -> None:
    remove(tx, mail.thread_ref)
    tx.execute(insert(assignments), {"ref": mail.ref, "project": project})


def remove(tx: Tx, thread_ref: str) -> None:
    in_thread = select(messages.c.ref).where(messages.c.thread_ref == thread_ref)
    tx.execute(delete(assignments).where(assignments.c.ref.in_(in_thread)))


def by_thread(tx: Tx) -> dict[str, str]:
    """Each thread's project. Where assigned threads have merged, the later assignment's."""
    query = select(messages.c.thread_ref, assignments.c.project).join_from(assignments, messages)
    return dict(tx.execute(query.order_by(assignments.c.seq)).all())
