"""What a person may see and say of the processes."""

from mailhold.cluster.standing import Standing, standings
from mailhold.errors import Refused
from mailhold.store import Store, processes
from mailhold.store.processes import Process


class Processes:
    def __init__(self, store: Store) -> None:
        if store.presence is None:
            raise Refused("A SQLite store has one process at most. `mailhold status` shows it.")
        self._store = store

    async def everyone(self) -> tuple[Standing, ...]:
        return await self._store.read(standings)

    async def confirm_dead(self, process_id: str, by: str) -> Process:
        return await self._store.write(processes.confirm_dead, process_id, by)
