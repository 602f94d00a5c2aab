"""SQLite's write-ahead log."""

from mailhold.store.backend import Tx


def empty(tx: Tx) -> None:
    """If a reader is in the way, it stays as it is."""
    patience = tx.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
    # Writers wait for as long as this does.
    tx.exec_driver_sql("PRAGMA busy_timeout=500").close()
    try:
        tx.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
    finally:
        tx.exec_driver_sql(f"PRAGMA busy_timeout={patience:d}").close()
