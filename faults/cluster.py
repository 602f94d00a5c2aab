"""Several services on a private PostgreSQL, each with a home and a way to it of its own."""

import asyncio
import contextlib
import json

from faults.database_tap import IN_THE_CLEAR, DatabaseTap
from tests.support.postgres import Postgres

# The address that people know the page by. The balancer stands for it, so nothing connects there.
_PAGE = {"web": {"url": "http://127.0.0.1"}}


class Cluster:
    """Commands run in one more home, where no service does and which no partition cuts off."""

    def __init__(self, postgres, tap, processes, console):
        self.postgres, self.tap, self.processes = postgres, tap, processes
        self.attempt, self.command = console.attempt, console.command
        self._confirming, self._confirmed = asyncio.Lock(), set()

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, folder, settings, start):
        """`settings` has those of each process, and `start(folder, settings)` makes a service."""
        with Postgres() as postgres:
            database = postgres.new_database(with_schema=False)

            def service(name, its, port):
                store = {"url": postgres.url(database, port) + IN_THE_CLEAR}
                approvals = its["approvals"] | _PAGE
                return start(folder / name, its | {"store": store, "approvals": approvals})

            async with DatabaseTap(postgres.port, len(settings)) as tap:
                processes = [
                    service(f"process{number}", its, tap.ports[number])
                    for number, its in enumerate(settings)
                ]
                yield cls(postgres, tap, processes, service("console", settings[0], None))

    @property
    def crashes(self):
        return sum(process.crashes for process in self.processes)

    async def run(self):
        """Until cancelled."""
        async with asyncio.TaskGroup() as group:
            for process in self.processes:
                group.create_task(process.run())

    async def confirm_the_killed(self):
        """As a careful person does: only of a process that they know to be dead."""
        async with self._confirming:
            killed = {pid for process in self.processes for pid in process.killed_pids}
            if killed <= self._confirmed:
                return
            code, output, _ = await self.attempt("processes", "list")
            if code:
                return
            for listed in json.loads(output):
                if listed["pid"] in killed and listed["carries"]:
                    code, *_ = await self.attempt("processes", "confirm-dead", listed["id"])
                    if code:
                        return
            self._confirmed = killed
