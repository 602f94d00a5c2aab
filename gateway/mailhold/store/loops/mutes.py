"""Senders, domains and threads that open no new loops."""

from datetime import datetime

from sqlalchemy import delete, func, insert, select

from mailhold import clock
from mailhold.store.backend import Tx
from mailhold.store.loops.tables import loop_mutes
from mailhold.store.tables import thread_links

_JOINED = loop_mutes.outerjoin(thread_links, thread_links.c.key == loop_mutes.c.target)
# A thread goes by the ref that it has now, after any merges.
_TARGET = func.coalesce(thread_links.c.thread_ref, loop_mutes.c.target)


def everything(tx: Tx) -> dict[str, datetime]:
    """Each target, and since when it is muted."""
    query = select(_TARGET, loop_mutes.c.since).select_from(_JOINED)
    return dict(tx.execute(query.order_by(loop_mutes.c.since.desc(), loop_mutes.c.target)).all())


def add(tx: Tx, target: str, by: str) -> None:
    if target not in everything(tx):
        tx.execute(insert(loop_mutes), {"target": target, "since": clock.now(), "muted_by": by})


def remove(tx: Tx, target: str) -> bool:
    stored_as = select(loop_mutes.c.target).select_from(_JOINED).where(_TARGET.in_([target]))
    names = tx.scalars(stored_as).all()
    tx.execute(delete(loop_mutes).where(loop_mutes.c.target.in_(names)))
    return bool(names)
