"""The moments at which a process is caught for a fault.

Each is a block that gives mailhold work, holds whichever process takes it at that point, and lets
it go on at the end. It yields a `Catch`, or None if no process came by.
"""

import asyncio
import contextlib
from dataclasses import dataclass, field
from functools import partial

from faults.kinds import sprung
from faults.office import wait_for
from faults.tap import IMAP_STAGES, SMTP_STAGES, Link, Stage

_WORK_SECONDS = 8


def _audited(action):
    return rb"(?s)\AINSERT INTO audit .*\0" + bytes([len(action)]) + action + rb"\0"


_NO_RETURN = rb"\AUPDATE drafts SET (on_wire|released_at)=\S+, (on_wire|released_at)=\S+ WHERE"


@dataclass
class Catch:
    origin: int
    # The connection that is held, and the draft that is on its way, where there is one.
    link: Link | None = None
    draft: str | None = None


@dataclass
class _HandlerTrap:
    sprung: asyncio.Event = field(default_factory=asyncio.Event)
    released: asyncio.Event = field(default_factory=asyncio.Event)
    pid: int | None = None

    async def __call__(self, pid):
        if not self.sprung.is_set():
            self.pid = pid
            self.sprung.set()
            await self.released.wait()


async def _give_work(office, account, give, fate="page"):
    """It returns when that is through, since more would only slow a busy machine."""

    def is_through():
        queues = (office.traffic.unhanded, office.traffic.unreviewed, office.reviewer.leaving)
        return not any(case.account is account for queue in queues for case in queue.values())

    await give(account, fate)
    await wait_for(is_through, _WORK_SECONDS)


@contextlib.asynccontextmanager
async def _held(tap, stage, side, lure):
    with tap.trap(stage, side) as trap:
        is_sprung = await sprung(trap, lure)
    try:
        yield Catch(trap.link.origin, trap.link) if is_sprung else None
    finally:
        if is_sprung:
            trap.link.flowing.set()


@contextlib.asynccontextmanager
async def in_smtp(name, scene):
    office, account = scene.office, scene.dice.choice(scene.office.accounts)
    stage = SMTP_STAGES[name]
    lure = partial(_give_work, office, account, office.traffic.draft_by_http)
    async with _held(account.smtp, stage, stage.sides[-1], lure) as catch:
        if catch and (to := catch.link.recipient):
            cases = (office.traffic.cases[number] for number in sorted(office.reviewer.drafts))
            *_, case = (c for c in cases if c.account is account and to in c.envelope["recipients"])
            catch.draft = office.reviewer.drafts[case.number]
        yield catch


def in_database(pattern, side, scene, fate="page"):
    """The work is a mail that comes in and is answered, which passes every kind of write."""
    office, account = scene.office, scene.dice.choice(scene.office.accounts)
    lure = partial(_give_work, office, account, office.traffic.deliver, fate)
    return _held(office.service.tap, Stage(pattern), side, lure)


@contextlib.asynccontextmanager
async def _at_no_return(scene):
    """The commit is made, and the process has yet to hear of it and to say DATA."""
    async with in_database(_NO_RETURN, "answer", scene) as catch:
        if catch:
            drafts = scene.office.reviewer.drafts.values()
            catch.draft = next(it for it in drafts if it.encode() in catch.link.statement)
        yield catch


def _in_fetch(scene):
    account = scene.dice.choice(scene.office.accounts)
    lure = partial(_give_work, scene.office, account, scene.office.traffic.deliver)
    return _held(account.imap, IMAP_STAGES["fetch"], "answer", lure)


@contextlib.asynccontextmanager
async def _in_handler(scene):
    office, trap = scene.office, _HandlerTrap()
    office.traffic.before_reply.append(trap)
    try:
        await sprung(trap, partial(_give_work, office, office.accounts[0], office.traffic.deliver))
        processes = enumerate(office.service.processes)
        yield next((Catch(origin) for origin, it in processes if trap.pid in it.pids), None)
    finally:
        office.traffic.before_reply.remove(trap)
        trap.released.set()


MOMENTS = {
    "after the claim": partial(in_smtp, "mail"),
    "at the point of no return": _at_no_return,
    "after the final dot": partial(in_smtp, "dot"),
    "in a write": partial(in_database, rb"\AINSERT INTO (audit|messages) ", "request"),
    "in a fetch": _in_fetch,
    "in the handler": _in_handler,
}
COMMITS = {
    name: partial(in_database, pattern, "answer", fate=fate)
    for name, pattern, fate in [
        ("a new mail", rb"\AINSERT INTO messages ", "page"),
        ("the feed's turn", rb"\AUPDATE deliveries SET [^\0]*attempts=\(deliveries", "page"),
        ("a new draft", rb"\AINSERT INTO drafts ", "page"),
        ("a chat's card", rb"(?s)\AINSERT INTO facts .*/topic/", "page"),
        ("an approval", _audited(b"approve"), "chat"),
        ("a claim", _audited(b"claim"), "page"),
        ("the point of no return", _NO_RETURN, "page"),
        ("an outcome", _audited(b"send"), "page"),
    ]
}
