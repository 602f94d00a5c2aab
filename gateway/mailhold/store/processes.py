"""The processes that share a PostgreSQL store. On SQLite there are none: one has a file lock."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, insert, select, text, update

from mailhold import clock
from mailhold.cluster.roles import Role
from mailhold.errors import NotFound, Refused
from mailhold.outbound.states import State
from mailhold.store import audit
from mailhold.store.backend import Tx, is_postgres
from mailhold.store.tables import drafts, leases, processes

# Until then a silent process may only be frozen, so its switch still counts.
FORGOTTEN_AFTER = timedelta(minutes=10)

# Each process keeps one session open, with an advisory lock whose key is its id.
_PRESENT = text(
    "SELECT classid::bigint << 32 | objid::bigint FROM pg_locks "
    "WHERE locktype = 'advisory' AND objsubid = 1 AND granted "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)
_SHORT = processes.c["id", "host", "pid", "roles", "holds", "started_at", "silent_since"]
_IN_DOUBT = select(drafts.c.carrier, drafts.c.id).where(
    drafts.c.state.in_([State.SENDING, State.UNKNOWN]), drafts.c.carrier.is_not(None)
)


@dataclass(frozen=True, slots=True)
class Profile:
    """What a process says of itself."""

    id: str
    host: str
    pid: int
    # None for a program that embeds the adapter, and sends while no service runs.
    roles: list[str]
    # Whether its switch is on.
    holds: bool
    started_at: datetime


@dataclass(frozen=True, slots=True)
class Process(Profile):
    silent_since: datetime | None
    is_present: bool
    # The drafts that it is sending, or was when it fell silent.
    carries: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"{self.id} (pid {self.pid} on {self.host})"

    @property
    def is_forgettable(self) -> bool:
        is_old = self.silent_since and clock.now() - self.silent_since > FORGOTTEN_AFTER
        return bool(is_old) and not self.is_present and not self.carries


def present(tx: Tx) -> set[str]:
    """As it is now, even in a transaction that began earlier."""
    return {f"{key:012x}" for key in tx.scalars(_PRESENT)} if is_postgres(tx) else set()


def listing(tx: Tx) -> list[Process]:
    rows = tx.execute(select(*_SHORT).order_by(processes.c.started_at, processes.c.id)).all()
    if not rows:
        return []
    here, in_doubt = present(tx), tx.execute(_IN_DOUBT).all()
    return [
        Process(
            **row._asdict(),
            is_present=row.id in here,
            carries=tuple(draft for carrier, draft in in_doubt if carrier == row.id),
        )
        for row in rows
    ]


def is_served(tx: Tx) -> bool:
    return any(process.is_present and process.roles for process in listing(tx))


def is_enrolled(tx: Tx, process_id: str) -> bool:
    return tx.scalar(select(processes.c.id).where(processes.c.id == process_id)) is not None


def enrol(tx: Tx, profile: Profile, accounts: Collection[str], offers: Collection[str]) -> None:
    """`accounts` are those in its settings, and `offers` the leases that it could work under."""
    tx.execute(delete(processes).where(processes.c.id == profile.id))
    row = asdict(profile) | {"accounts": list(accounts), "offers": list(offers)}
    tx.execute(insert(processes), row)


def offers(tx: Tx, *, is_settled: bool) -> dict[str, list[str]]:
    """Until things have settled after an outage, whoever was there before it counts too."""
    counts: ColumnElement[bool] = processes.c.id.in_(present(tx))
    if not is_settled:
        counts |= processes.c.silent_since.is_(None)
    query = select(processes.c.id, processes.c.offers).where(counts)
    return {row.id: row.offers for row in tx.execute(query)}


def couriers_accounts(tx: Tx) -> set[str]:
    """In the settings of any process that sends, and has not left."""
    rows = tx.execute(select(processes.c.roles, processes.c.accounts))
    return {name for roles, names in rows if not roles or Role.COURIER in roles for name in names}


def withdraw_offers(tx: Tx, process_id: str) -> None:
    tx.execute(update(processes).where(processes.c.id == process_id).values(offers=[]))


def needs_roll_call(everyone: Collection[Process]) -> bool:
    return any(it.is_present == bool(it.silent_since) or it.is_forgettable for it in everyone)


def call_roll(tx: Tx) -> None:
    for process in listing(tx):
        if process.is_forgettable:
            give_up(tx, process.id)
        elif process.is_present == bool(process.silent_since):
            since = None if process.is_present else clock.now()
            this = processes.c.id == process.id
            tx.execute(update(processes).where(this).values(silent_since=since))


def remove(tx: Tx, process_id: str) -> None:
    """Its leases stay: a program that has done sending may still be running its agent."""
    tx.execute(delete(processes).where(processes.c.id == process_id))


def give_up(tx: Tx, process_id: str) -> None:
    remove(tx, process_id)
    tx.execute(delete(leases).where(leases.c.process == process_id))


def confirm_dead(tx: Tx, process_id: str, by: str) -> Process:
    """A person's word that it will never wake. Its mail in doubt can then be resolved."""
    for process in listing(tx):
        if process.id == process_id.strip().lower():
            if process.is_present:
                raise Refused(f"Process {process.label} is running. Stop it first.")
            give_up(tx, process.id)
            audit.append(tx, "confirm-dead", by, process=process.id, host=process.host)
            return process
    raise NotFound(f"There is no process {process_id!r}. `mailhold processes list` shows them.")


def silent_carrier(tx: Tx, draft_id: str) -> Process | None:
    """The process that may yet send this draft, if it has neither reported nor been given up."""
    return next((process for process in listing(tx) if draft_id in process.carries), None)
