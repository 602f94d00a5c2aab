"""What a database says of its own health."""

import time
from dataclasses import dataclass

from sqlalchemy import text

from mailhold.store.backend import Tx
from mailhold.store.sqlite import retirement


@dataclass(frozen=True, slots=True)
class ServerState:
    version: str
    is_read_only: bool
    syncs: bool
    # As the server saw this client. None for a Unix socket.
    client_address: str | None
    has_tls: bool
    # By how many seconds at least this machine's clock is off the server's.
    skew: float


_SERVER = text("""
    SELECT split_part(current_setting('server_version'), ' ', 1),
        pg_is_in_recovery() OR current_setting('default_transaction_read_only')::bool,
        current_setting('fsync')::bool, host(inet_client_addr()),
        coalesce((SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()), false),
        extract(epoch FROM clock_timestamp())::float8
""")


def damage(tx: Tx) -> str | None:
    """Of a SQLite store."""
    answer = str(tx.exec_driver_sql("PRAGMA quick_check(1)").scalar())
    return None if answer == "ok" else " ".join(answer.split())


def why_retired(tx: Tx) -> str | None:
    """Of a SQLite store."""
    return retired.advice if (retired := retirement.of(tx)) else None


def server_state(tx: Tx) -> ServerState:
    """Of a PostgreSQL store."""
    asked_at = time.time()
    version, is_read_only, syncs, client, has_tls, its_time = tx.execute(_SERVER).one()
    skew = max(asked_at - its_time, its_time - time.time(), 0)
    return ServerState(version, is_read_only, syncs, client, has_tls, skew)
