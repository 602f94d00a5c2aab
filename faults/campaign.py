"""Rounds of overlapping faults under traffic, each followed by the wait for mail to flow again."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from faults.kinds import GENERAL, INCOMING, OUTGOING, SILENCES
from faults.office import Office, wait_for

MAILS_PER_FAULT = 10
# The longest that it waits for mail to flow again.
PATIENCE = 90
_BURST_SECONDS = 4
_GENERAL_PER_ROUND = 3
# A silence is found only by a time limit, so these rounds are slow, and have no other faults.
_SILENT_EVERY = 12


@dataclass
class Scene:
    """What the faults of one round share."""

    office: Office
    dice: random.Random
    # Connections that have gone dead for good, each with its account.
    silenced: list = field(default_factory=list)
    # Whether nothing else in the round keeps an account from being watched.
    is_calm: bool = False
    process_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    dovecot_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    clock_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    database_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _smtp_stalled: asyncio.Event = field(default_factory=asyncio.Event)

    def stalled(self, where):
        if where.startswith("smtp"):
            self._smtp_stalled.set()

    async def bad_moment(self):
        """Any moment, or more often one at which a mail is halfway out."""
        await asyncio.sleep(self.dice.uniform(0.3, 2))
        if self.dice.random() < 0.6:
            await wait_for(self._smtp_stalled.is_set, 2)


class Deck:
    """Deals every kind before any comes again. One that had no effect goes back on top."""

    def __init__(self, kinds, dice):
        self.kinds, self._dice, self._left = kinds, dice, []

    def deal(self):
        self._left = self._left or self._dice.sample([*self.kinds], len(self.kinds))
        return self._left.pop()

    def put_back(self, kind):
        self._left.append(kind)


class Campaign:
    """`recoveries` has, for each fault that took effect, the seconds until mail flowed again."""

    def __init__(self, office, seed):
        self.counts, self.misses, self.recoveries = Counter(), 0, []
        self._office, self._dice = office, random.Random(seed)
        self._next_silent = 0
        self._general, self._incoming, self._outgoing, self._silences = (
            Deck(kinds, self._dice) for kinds in (GENERAL, INCOMING, OUTGOING, SILENCES)
        )

    async def run(self, faults):
        """Ends early if mail stops flowing, or if faults keep having no effect."""
        number = 0
        while (left := faults - self.counts.total()) > 0 and self.misses <= faults + 20:
            number += 1
            began, plan = time.monotonic(), self._plan(number, left)
            slowest = await self._round(number, plan)
            print(
                f"round {number}: {self.counts.total()} faults,",
                f"{self._office.traffic.mails} mails,",
                f"{time.monotonic() - began:.0f} s, flowing after {slowest:.1f} s",
                flush=True,
            )
            if slowest >= PATIENCE:
                return

    def _plan(self, number, most):
        """Each fault's deck, kind and account. One with no account hits them all."""
        accounts = self._dice.sample(self._office.accounts, len(self._office.accounts))
        slots = {
            self._general: [None] * _GENERAL_PER_ROUND,
            self._incoming: accounts,
            self._outgoing: accounts * 2,
        }
        unseen = {deck: len(deck.kinds.keys() - self.counts.keys()) for deck in slots}
        if any(unseen.values()):
            slots = {deck: slots[deck][: unseen[deck]] for deck in slots}
        elif number >= self._next_silent:
            self._next_silent = number + _SILENT_EVERY
            slots = {self._silences: accounts}
        wanted = [(deck, account) for deck in slots for account in slots[deck]]
        return [(deck, deck.deal(), account) for deck, account in wanted[:most]]

    def _scene(self, plan):
        return Scene(self._office, random.Random(self._dice.random()))

    async def _round(self, number, plan):
        office, scene = self._office, self._scene(plan)
        async with asyncio.TaskGroup() as group:
            owed = MAILS_PER_FAULT * (self.counts.total() + len(plan)) - office.traffic.mails
            for _ in range(owed):
                account, delay = scene.dice.choice(office.accounts), scene.dice.random()
                group.create_task(self._mail(account, delay * _BURST_SECONDS))
            running = {group.create_task(self._inject(scene, *fault)): fault[1:] for fault in plan}
            in_chat = office.accounts[number % len(office.accounts)]
            waits = {}
            for account in office.accounts:
                faults = [task for task, (_, hit) in running.items() if hit in (account, None)]
                fate = "chat" if account is in_chat else "page"
                waits[account] = group.create_task(self._recovery(scene, account, faults, fate))
        slowest = max(wait.result() for wait in waits.values())
        self.recoveries += [
            (waits[account].result() if account else slowest, kind, number)
            for task, (kind, account) in running.items()
            if task.result()
        ]
        return slowest

    async def _mail(self, account, delay):
        await asyncio.sleep(delay)
        await self._office.traffic.ordinary(account)

    async def _inject(self, scene, deck, kind, account):
        took_effect = await deck.kinds[kind](scene, *filter(None, [account]))
        self._office.record.note(
            "fault", kind=kind, account=account and account.name, hit=took_effect
        )
        if took_effect:
            self.counts[kind] += 1
        else:
            self.misses += 1
            deck.put_back(kind)
        return took_effect

    async def _recovery(self, scene, account, faults, fate):
        """Seconds until a new mail has been answered, and what was held up has moved on too."""
        if not faults:
            return 0
        await asyncio.wait(faults)
        traffic, reviewer, cleared_at = (
            self._office.traffic,
            self._office.reviewer,
            time.monotonic(),
        )
        probe = await traffic.deliver(account, fate)

        def has_caught_up():
            owed = (traffic.unhanded, traffic.unreviewed, reviewer.leaving)
            cases = (case for queue in owed for case in queue.values())
            return not any(it.account is account and it.began_at < cleared_at for it in cases)

        await wait_for(lambda: probe.number in reviewer.sent, PATIENCE)
        answered_after = time.monotonic() - cleared_at
        for link in (link for hit, link in scene.silenced if hit is account):
            link.cut()
        await wait_for(has_caught_up, cleared_at + PATIENCE - time.monotonic())
        seconds = time.monotonic() - cleared_at
        self._office.record.note(
            "flowing", case=probe.number, via=fate, answered_after=answered_after, after=seconds
        )
        return seconds
