"""The database. Each query module holds plain functions that take a transaction first."""

from mailhold.store.database import Store, Tx

__all__ = ["Store", "Tx"]
