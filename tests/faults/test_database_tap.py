"""The proxy stops a transaction where it says, and the store bears an answer that it loses."""

import asyncio
import contextlib

import pytest

from faults.database_tap import IN_THE_CLEAR, DatabaseTap
from faults.tap import Stage
from mailhold.config.store_url import DatabaseUrl
from mailhold.errors import StoreError
from mailhold.store import Store, facts
from tests.support.waiting import eventually


@pytest.fixture
async def tapped(postgres):
    async with DatabaseTap(postgres.port, 1) as tap:
        url = postgres.url(postgres.new_database(), tap.ports[0]) + IN_THE_CLEAR
        with contextlib.closing(await asyncio.to_thread(Store, DatabaseUrl(url))) as store:
            yield tap, store


async def write_and_lose(tap, store, side):
    with tap.trap(Stage(rb"(?s)\AINSERT INTO facts .*colour"), side) as trap:
        writing = asyncio.create_task(store.write(facts.put, "test", {"colour": "red"}))
        await eventually(trap.sprung.is_set)
    trap.link.cut()
    with pytest.raises(StoreError):
        await writing


@pytest.mark.parametrize(("side", "stored"), [("request", None), ("answer", "red")])
async def test_a_write_is_cut_before_its_statement_or_after_its_commit(tapped, side, stored):
    tap, store = tapped
    await write_and_lose(tap, store, side)
    assert await store.read(facts.get, "test", "colour") == stored


async def test_a_commit_whose_answer_was_lost_wakes_its_own_process(tapped):
    tap, store = tapped
    with store.changes.listen() as changed:
        await eventually(changed.is_set)
        changed.clear()
        await write_and_lose(tap, store, "answer")
        await eventually(changed.is_set)
