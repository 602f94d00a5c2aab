"""What a restored store knows of its gap: the time between the backup and the restore."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import column, delete, insert, select, table

from mailhold.outbound.draft import FROM_BACKUP
from mailhold.outbound.states import State
from mailhold.store import facts
from mailhold.store.backend import Tx
from mailhold.store.tables import facts as fact_rows
from mailhold.store.tables import idempotency_keys

# For how long an agent is taken to repeat a request.
RETRIES_LAST = timedelta(hours=24)

_SCOPE, _FORGOTTEN = "restore", "forgotten-keys"
# More than can have been given out in a gap that nothing remembers.
_EVENTS_SKIPPED = 1_000_000
_COUNTERS = table("sqlite_sequence", column("name"), column("seq"))


@dataclass(frozen=True, slots=True)
class Restore:
    at: datetime
    # Of its entry in the audit log.
    seq: int
    # Until then any idempotency key that the store does not know may be one from the gap.
    keys_doubted_until: datetime


def latest(tx: Tx) -> Restore | None:
    if (stored := facts.get(tx, _SCOPE, "latest")) is None:
        return None
    at, seq, until = stored
    return Restore(datetime.fromisoformat(at), seq, datetime.fromisoformat(until))


def record(tx: Tx, restore: Restore, used_keys: Collection[str]) -> None:
    stored = [restore.at.isoformat(), restore.seq, restore.keys_doubted_until.isoformat()]
    facts.put(tx, _SCOPE, {"latest": stored})
    known = {key_name(row.agent, row.key) for row in tx.execute(select(idempotency_keys))}
    if lost := set(used_keys) - known - forgotten_keys(tx):
        rows = [{"scope": _FORGOTTEN, "name": name, "value": True} for name in lost]
        tx.execute(insert(fact_rows), rows)


def suggests_leaving(state: str, error: str | None) -> bool:
    """Whether a draft so recorded, or an edit of it, has or may have gone to a server."""
    if state == State.UNKNOWN:
        return error != FROM_BACKUP
    return state in (State.SENDING, State.SENT, State.FILED, State.SUPERSEDED)


def key_name(agent: str, key: str) -> str:
    return json.dumps([agent, key])


def is_forgotten(tx: Tx, agent: str, key: str) -> bool:
    return bool(facts.get(tx, _FORGOTTEN, key_name(agent, key)))


def forgotten_keys(tx: Tx) -> set[str]:
    return set(tx.scalars(select(fact_rows.c.name).where(fact_rows.c.scope == _FORGOTTEN)))


def last_event_id(tx: Tx) -> int:
    return tx.scalar(select(_COUNTERS.c.seq).where(_COUNTERS.c.name == "events")) or 0


def skip_event_ids(tx: Tx, given_out: int) -> None:
    """An agent's cursor or late acknowledgement from the gap must not pass over new mail."""
    last = max(last_event_id(tx), given_out) + _EVENTS_SKIPPED
    tx.execute(delete(_COUNTERS).where(_COUNTERS.c.name == "events"))
    tx.execute(insert(_COUNTERS), {"name": "events", "seq": last})
