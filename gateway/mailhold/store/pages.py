"""On PostgreSQL, the one true copy of each file that the owner and mailhold both edit."""

import base64
import hashlib
from dataclasses import dataclass

from sqlalchemy import select

from mailhold.store import facts
from mailhold.store.backend import Tx
from mailhold.store.tables import facts as table

_PAGES, _DIGESTS = "pages", "page-digests"


@dataclass(frozen=True, slots=True)
class Page:
    content: bytes
    modified: float

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:32]


def digests(tx: Tx, start: str) -> dict[str, str]:
    """By path within a home. That of a page that was removed is empty."""
    these = (table.c.scope == _DIGESTS, table.c.name.startswith(start, autoescape=True))
    return {row.name: row.value for row in tx.execute(select(table).where(*these))}


def get(tx: Tx, path: str) -> Page | None:
    found = facts.get(tx, _PAGES, path)
    return Page(base64.b64decode(found[0]), found[1]) if found else None


def replace(tx: Tx, path: str, before: str, page: Page | None) -> bool:
    """Only if its digest is still `before`."""
    digest = page.digest if page else ""
    if (facts.get(tx, _DIGESTS, path) or "") not in (before, digest):
        return False
    facts.put(tx, _PAGES, {path: page and [base64.b64encode(page.content).decode(), page.modified]})
    facts.put(tx, _DIGESTS, {path: digest})
    return True
