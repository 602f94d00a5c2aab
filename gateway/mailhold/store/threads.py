"""Joins mail into threads by the ids it carries, in whatever order it is stored."""

from collections.abc import Mapping, Sequence
from itertools import chain

from sqlalchemy import bindparam, insert, select, update

from mailhold.message.model import Message
from mailhold.store.backend import Tx
from mailhold.store.tables import drafts, messages, thread_links

MOST_REFERENCES = 50

_THREAD_OF = select(thread_links.c.thread_ref).where(thread_links.c.key == bindparam("key"))
_LINK = insert(thread_links)


def keys_of(message: Message) -> list[str]:
    mentioned = (*message.references, *message.in_reply_to)
    own = (message.message_id, message.original_message_id)
    return [key for key in (*mentioned[:1], *mentioned[-MOST_REFERENCES:], *own) if key]


def join(tx: Tx, keys_by_name: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Give each named mail its thread ref, merging threads that a mail turns out to connect."""
    wanted = set(chain.from_iterable(keys_by_name.values()))
    found = select(thread_links).where(thread_links.c.key.in_(wanted))
    stored = {row.key: row.thread_ref for row in tx.execute(found)}
    stored_threads = set(stored.values())
    links = dict(stored)
    merged_into: dict[str, str] = {}

    def root(thread: str) -> str:
        while thread in merged_into:
            thread = merged_into[thread]
        return thread

    threads: dict[str, str] = {}
    for name, keys in keys_by_name.items():
        known = list(dict.fromkeys(root(links[key]) for key in keys if key in links))
        # A ref that somebody may already hold outlives one made in this batch.
        known.sort(key=lambda thread: thread not in stored_threads)
        threads[name] = thread = known[0] if known else f"t{name}"
        merged_into.update(dict.fromkeys(known[1:], thread))
        links.update(dict.fromkeys(keys, thread))

    new_links = {key: root(thread) for key, thread in links.items() if key not in stored}
    for lost in stored_threads & merged_into.keys():
        new_links[lost] = root(lost)
        for table in (thread_links, messages, drafts):
            tx.execute(update(table).where(table.c.thread_ref == lost), {"thread_ref": root(lost)})
    if new_links:
        rows = [{"key": key, "thread_ref": thread} for key, thread in new_links.items()]
        tx.execute(_LINK, rows)
    return {name: root(thread) for name, thread in threads.items()}


def current(tx: Tx, thread_ref: str) -> str:
    """The ref that a thread goes by now, after any merges."""
    return tx.scalar(_THREAD_OF, {"key": thread_ref}) or thread_ref


def link(tx: Tx, message_id: str, thread_ref: str) -> str:
    """Tie an id of our own making to a thread, and return the thread's current ref."""
    thread_ref = current(tx, thread_ref)
    tx.execute(_LINK, {"key": message_id, "thread_ref": thread_ref})
    return thread_ref
