"""The faults that only several processes can have. As in kinds.py, each says if it took effect."""

import asyncio
import contextlib
import time
from functools import partial

import httpx

from faults.kinds import FAULT_PATIENCE
from faults.moments import COMMITS, MOMENTS, in_smtp
from faults.office import wait_for

# After this much silence a process's work moves.
_SILENCE_SECONDS = 7
# How long /readyz may take to notice that the database is away.
_NOTICE_SECONDS = 15
_PAST_NO_RETURN = (MOMENTS["at the point of no return"], MOMENTS["after the final dot"])


@contextlib.contextmanager
def _out(process):
    process.is_out = True
    try:
        yield
    finally:
        process.is_out = False


@contextlib.contextmanager
def _frozen(process):
    process.set_frozen(True)
    try:
        yield
    finally:
        process.set_frozen(False)


@contextlib.contextmanager
def _fallen(scene, origin):
    scene.office.record.note("fell", process=origin, calm=scene.is_calm)
    try:
        yield
    finally:
        scene.office.record.note("rose", process=origin)


@contextlib.contextmanager
def _away(office, origins):
    outage = time.monotonic_ns()
    office.record.note("away", outage=outage, processes=list(origins))
    try:
        yield
    finally:
        office.record.note("back", outage=outage)


async def _seize(scene, moment, lasting, holding):
    """Catch a process that no other fault has, and keep it until `lasting` ends.

    It is held at the moment until `holding` ends.
    """
    for _ in range(3):
        async with contextlib.AsyncExitStack() as held:
            if not (catch := await held.enter_async_context(moment(scene))):
                break
            process = scene.office.service.processes[catch.origin]
            if not process.is_out:
                lasting.enter_context(_out(process))
                holding.push_async_exit(held.pop_all())
                return catch, process
    return None, None


async def _until_moved(office, origin):
    await wait_for(lambda: all(it.watcher != origin for it in office.accounts), FAULT_PATIENCE)


async def _hurry(office, draft):
    """A hasty person, whom mailhold must refuse. Whether it came to that."""
    if not await wait_for(lambda: draft in office.reviewer.doubted, FAULT_PATIENCE):
        return False
    was_tested = False
    for action, *more in (("resolve", "--not-sent"), ("retry",)):
        code, *said = await office.service.attempt("drafts", action, draft, *more)
        office.record.note("hurried", draft=draft, action=action, agreed=code == 0)
        was_tested |= code == 0 or "confirm-dead" in "".join(said)
    return was_tested


async def _knock(office, origin):
    """Ask each door of a process that cannot reach the database."""
    process, account = office.service.processes[origin], office.accounts[0]

    async def by_http():
        answer = await office.traffic.draft_by_http(account, tries=1, via=process)
        return answer and answer.status_code

    async def on_the_page():
        with contextlib.suppress(httpx.TransportError):
            return (await office.page.get("/", extensions={"via": process})).status_code

    async def readiness():
        async def has_noticed():
            return await process.readiness() != 200

        await wait_for(has_noticed, _NOTICE_SECONDS)
        return await process.readiness()

    doors = {"http": by_http(), "page": on_the_page(), "readyz": readiness()}
    doors["smtp"] = office.traffic.draft_by_smtp(account, via=process)
    for door, answer in zip(doors, await asyncio.gather(*doors.values()), strict=True):
        office.record.note("knocked", process=origin, door=door, answer=answer)


async def _short_freeze(moment, scene):
    async with scene.process_lock, contextlib.AsyncExitStack() as lasting:
        async with contextlib.AsyncExitStack() as holding:
            catch, process = await _seize(scene, moment, lasting, holding)
            if not catch:
                return False
            lasting.enter_context(_frozen(process))
        await asyncio.sleep(scene.dice.uniform(0.5, _SILENCE_SECONDS - 2))
    return True


async def _long_freeze(moment, scene):
    office = scene.office
    async with contextlib.AsyncExitStack() as lasting:
        async with contextlib.AsyncExitStack() as holding:
            catch, process = await _seize(scene, moment, lasting, holding)
            if not catch:
                return False
            lasting.enter_context(_frozen(process))
            lasting.enter_context(_fallen(scene, catch.origin))
        await asyncio.sleep(_SILENCE_SECONDS + scene.dice.uniform(1, 2))
        took_effect = moment not in _PAST_NO_RETURN or await _hurry(office, catch.draft)
        await _until_moved(office, catch.origin)
    return took_effect


async def _kill(moment, scene):
    """It stays dead until its accounts have moved, as when its machine is gone."""
    async with contextlib.AsyncExitStack() as lasting:
        async with contextlib.AsyncExitStack() as holding:
            catch, process = await _seize(scene, moment, lasting, holding)
            if not (catch and process.kill()):
                return False
            process.may_start.clear()
            if catch.link:
                catch.link.cut()
        with _fallen(scene, catch.origin):
            await _until_moved(scene.office, catch.origin)
        process.may_start.set()
        await wait_for(process.readiness, FAULT_PATIENCE)
    return True


async def _partition(how, stage, scene):
    """A mail stopped at MAIL must not leave. One stopped at DATA may, and must not be retried."""
    office = scene.office
    async with contextlib.AsyncExitStack() as lasting:
        async with contextlib.AsyncExitStack() as holding:
            catch, _ = await _seize(scene, partial(in_smtp, stage), lasting, holding)
            if not catch:
                return False
            lasting.enter_context(getattr(office.service.tap, how)(catch.origin))
            lasting.enter_context(_away(office, [catch.origin]))
            lasting.enter_context(_fallen(scene, catch.origin))
            took_effect = stage != "data" or await _hurry(office, catch.draft)
        await _knock(office, catch.origin)
        await _until_moved(office, catch.origin)
    return took_effect


async def _lost_answer(moment, scene):
    async with moment(scene) as catch:
        if catch:
            catch.link.cut()
    return catch is not None


async def _database_restart(cleanly, scene):
    """With one mail short of the point of no return, and one past it."""
    office, postgres = scene.office, scene.office.service.postgres
    async with scene.database_lock:
        async with contextlib.AsyncExitStack() as holding:
            moments = (in_smtp(stage, scene) for stage in ("mail", "data"))
            caught = await asyncio.gather(*map(holding.enter_async_context, moments))
            await asyncio.to_thread(postgres.stop, cleanly=cleanly)
            everyone = office.service.processes
            with _away(office, range(len(everyone))):
                await holding.aclose()
                await asyncio.gather(*(_knock(office, origin) for origin in range(len(everyone))))
                await asyncio.sleep(scene.dice.uniform(0, 3))
        await asyncio.to_thread(postgres.start)
    return all(caught)


def _at(moments, name, fault):
    return {f"{name} {when}": partial(fault, moment) for when, moment in moments.items()}


# Each of these takes a process out until its work has moved.
FALLS = _at(MOMENTS, "long freeze", _long_freeze) | {
    "database refuses one": partial(_partition, "refusing", "mail"),
    "database silent to one": partial(_partition, "swallowing", "mail"),
    "database silent to one past the point of no return": partial(_partition, "swallowing", "data"),
    "kill -9 in the body": partial(_kill, partial(in_smtp, "body")),
}
KILLS = _at(MOMENTS, "kill -9", _kill)
RESTARTS = {
    "database restart": partial(_database_restart, True),
    "database crash": partial(_database_restart, False),
}
SHORT_FREEZES = _at(MOMENTS, "short freeze", _short_freeze)
LOST_ANSWERS = _at(COMMITS, "lost answer to the COMMIT of", _lost_answer)
