"""Writes that share a commit each keep their own outcome."""

import asyncio
import threading

import pytest

from mailhold.errors import Refused, StoreError
from mailhold.store import facts
from mailhold.store.sharing import MOST_AT_ONCE, SharedWrites

pytestmark = pytest.mark.both_stores


def put(tx, name):
    facts.put(tx, "test", {name: True})
    if name == "bad":
        raise Refused("Not this one.")
    return name


async def queued_up(store, names, cancel=()):
    """The outcomes of writes that all wait before the first runs, and the names then stored."""
    go = threading.Event()
    busy = asyncio.create_task(store.write(lambda _: go.wait()))
    writes = {name: asyncio.create_task(store.write_together(put, name)) for name in names}
    await asyncio.sleep(0)
    for name in cancel:
        writes[name].cancel()
        await asyncio.wait([writes[name]])
    go.set()
    _, *outcomes = await asyncio.gather(busy, *writes.values(), return_exceptions=True)
    return outcomes, set(await store.read(facts.among, "test", names))


async def test_more_writes_than_one_commit_takes_are_all_stored(home):
    names = [f"name {number}" for number in range(2 * MOST_AT_ONCE + 1)]
    assert await queued_up(home.store, names) == (names, set(names))


async def test_a_refused_or_cancelled_write_leaves_no_trace_and_harms_no_other(home):
    outcomes, stored = await queued_up(home.store, ["a", "bad", "gone", "b"], cancel=["gone"])
    assert [type(each) for each in outcomes] == [str, Refused, asyncio.CancelledError, str]
    assert stored == {"a", "b"}


def test_nobody_is_told_of_success_when_the_commit_fails():
    def write(change):
        change(None)
        raise StoreError("The disk is full.")

    shared = SharedWrites(write)
    outcomes = [shared.add(lambda _: "stored") for _ in range(3)]
    shared.flush()
    for outcome in outcomes:
        with pytest.raises(StoreError):
            outcome.result(timeout=0)
