"""Brings a store to the current schema with Alembic, which is imported only when needed."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from mailhold.errors import StoreError

CURRENT = "0007"
OLDER_IS_RUNNING = "The store needs an upgrade, but an older mailhold is running on it. Stop that."
MIGRATIONS = Path(__file__).with_name("migrations")


def format_of(tx: Connection) -> str | None:
    """None for a store that is yet to be made."""
    version: str | None = None
    if inspect(tx).has_table("alembic_version"):
        version = tx.scalar(text("SELECT version_num FROM alembic_version"))
    elif inspect(tx).get_table_names():
        raise StoreError(
            "The store is another program's database, and has not been touched. Check store.url."
        )
    refuse_newer(version)
    return version


def refuse_newer(version: str | None, what: str = "The store") -> None:
    if version is not None and version > CURRENT:
        raise StoreError(
            f"{what} was written by a newer mailhold (format {version}; this one knows up to "
            f"{CURRENT}) and has not been touched. Upgrade mailhold."
        )


def upgrade(tx: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
