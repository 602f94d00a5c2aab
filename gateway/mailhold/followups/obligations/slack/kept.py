"""Where the renewed tokens are: in a file, or on PostgreSQL in the database. All of this blocks."""

import json
from pathlib import Path
from typing import Any

from mailhold.followups.obligations.slack.failures import NoAccess
from mailhold.store import Store
from mailhold.store.tokens import Slot

TOKEN_FILE = "secrets/slack-intake.json"


def in_file(home: Path) -> dict[str, Any] | None:
    try:
        kept = json.loads((home / TOKEN_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    except OSError as error:
        raise NoAccess(f"{home / TOKEN_FILE} cannot be read: {error.strerror}.") from None
    match kept:
        case {"access_token": str(), "refresh_token": str(), "expires_at": float() | int()}:
            return dict(kept) if "origin" in kept else None
    return None


def slot_for(home: Path, store: Store, origin: str) -> Slot:
    """`origin` stands for the tokens in the settings."""
    spare = (home / TOKEN_FILE).with_suffix(f".{origin[:16]}.unsaved")
    return Slot(store, f"slack-intake/{origin}", spare)


def take_over(home: Path, store: Store) -> None:
    if kept := in_file(home):
        slot_for(home, store, kept["origin"]).put(kept, unless=lambda _: True)
