"""One-time links and sessions for the review page. Only hashes are kept."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, insert, select

from mailhold import clock
from mailhold.errors import NotFound
from mailhold.store import audit
from mailhold.store.backend import Tx
from mailhold.store.tables import logins

LINK_LIFETIME = timedelta(minutes=15)
SESSION_LIFETIME = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Login:
    person: str
    # "session", or "link" until it is used.
    kind: str
    expires_at: datetime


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


def renew(tx: Tx, token: str) -> str | None:
    """A new session for the old, so that of a stolen cookie's two holders only one stays in."""
    person = _holder(tx, "session", token)
    if person is None:
        return None
    revoke(tx, token)
    audit.append(tx, "renew-login", f"web:{person}")
    return _issue(tx, "session", person, SESSION_LIFETIME)


def end_of(tx: Tx, token: str) -> datetime | None:
    end: datetime | None = tx.scalar(
        select(logins.c.expires_at).where(logins.c.token_hash == hash_of(token))
    )
    return end


def current(tx: Tx) -> list[Login]:
    query = select(logins.c.person, logins.c.kind, logins.c.expires_at)
    query = query.where(logins.c.expires_at > clock.now())
    return [Login(*row) for row in tx.execute(query.order_by(logins.c.person, logins.c.expires_at))]


def revoke_all(tx: Tx, person: str, by: str) -> int:
    count = sum(login.person == person for login in current(tx))
    if not count:
        raise NotFound(f"web:{person} has no login. `mailhold reviewers list` shows who has.")
    tx.execute(delete(logins).where(logins.c.person == person))
    audit.append(tx, "revoke-login", by, reason=f"of web:{person}")
    return count


def end_all(tx: Tx) -> None:
    tx.execute(delete(logins))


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
