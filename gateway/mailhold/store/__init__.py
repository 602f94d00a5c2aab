"""The database. Each query module holds plain functions that take a transaction first."""

from mailhold.store.backend import Tx
from mailhold.store.database import Store

__all__ = ["Store", "Tx"]
