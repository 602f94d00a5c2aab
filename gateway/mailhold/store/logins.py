"""One-time links and sessions for the review page. Only hashes are kept."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, insert, select

from mailhold import clock
from mailhold.store import audit
from mailhold.store.database import Tx
from mailhold.store.tables import logins

LINK_LIFETIME = timedelta(minutes=15)
SESSION_LIFETIME = timedelta(days=30)


def issue_link(tx: Tx, person: str, made_by: str | None) -> str:
    if made_by:
        audit.append(tx, "login-link", made_by, reason=f"for web:{person}")
    tx.execute(delete(logins).where(logins.c.expires_at < clock.now()))
    return _issue(tx, "link", person, LINK_LIFETIME)


def redeem_link(tx: Tx, token: str) -> str | None:
    """Use the link up, and give a session token in exchange."""
    person = _holder(tx, "link", token)
    if person is None:
        return None
    revoke(tx, token)
    audit.append(tx, "log-in", f"web:{person}")
    return _issue(tx, "session", person, SESSION_LIFETIME)


def session_holder(tx: Tx, token: str) -> str | None:
    return _holder(tx, "session", token)


def revoke(tx: Tx, token: str) -> None:
    tx.execute(delete(logins).where(logins.c.token_hash == hash_of(token)))


def _issue(tx: Tx, kind: str, person: str, lifetime: timedelta) -> str:
    token = secrets.token_urlsafe(32)
    row = {"token_hash": hash_of(token), "kind": kind, "person": person}
    tx.execute(insert(logins), {**row, "expires_at": clock.now() + lifetime})
    return token


def _holder(tx: Tx, kind: str, token: str) -> str | None:
    person: str | None = tx.scalar(
        select(logins.c.person).where(
            logins.c.token_hash == hash_of(token),
            logins.c.kind == kind,
            logins.c.expires_at > clock.now(),
        )
    )
    return person


def hash_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
