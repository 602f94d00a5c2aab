"""Brings a store to the current schema with Alembic, which is imported only when needed."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from mailhold.errors import StoreError

CURRENT = "0006"
MIGRATIONS = Path(__file__).with_name("migrations")


def is_current(tx: Connection) -> bool:
    if not inspect(tx).has_table("alembic_version"):
        return False
    version = tx.scalar(text("SELECT version_num FROM alembic_version"))
    if version is not None and version > CURRENT:
        raise StoreError(
            f"The store was written by a newer mailhold (format {version}; this one knows up to "
            f"{CURRENT}) and has not been touched. Upgrade mailhold."
        )
    return bool(version == CURRENT)


def upgrade(tx: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
