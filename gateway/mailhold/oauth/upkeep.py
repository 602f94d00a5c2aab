"""In the service: renews tokens ahead of time, and tells the owner when a sign-in is needed."""

import asyncio
from typing import NoReturn

import structlog

from mailhold import spans
from mailhold.config import Settings
from mailhold.config.oauth import OAuth
from mailhold.errors import MailholdError
from mailhold.oauth import access
from mailhold.oauth.errors import SignInNeeded, login_command
from mailhold.store import Store, claims, notices

log = structlog.get_logger()


async def keep_signed_in(oauth: OAuth, settings: Settings, store: Store) -> NoReturn:
    signed_in_at, has_told = None, False
    while True:
        try:
            tokens = await access.current_tokens(oauth)
        except SignInNeeded as need:
            if not has_told:
                log.error("a sign-in is needed", account=oauth.account, error=str(need))
                await store.write(notices.add, _key(oauth), _notice(oauth, need), oauth.account)
            signed_in_at, has_told = None, True
        except MailholdError:
            pass  # Whatever needs the token reports an outage.
        else:
            if tokens.signed_in_at != signed_in_at:
                await store.write(claims.retry_now, settings, oauth.account, login_command(oauth))
            signed_in_at, has_told = tokens.signed_in_at, False
        await asyncio.sleep(access.LOOK_SECONDS)


def _key(oauth: OAuth) -> str:
    """The same after a restart, and another once a token has been issued again."""
    tokens = access.stored_tokens(oauth)
    return f"sign-in:{oauth.account}:{tokens.expires_at.isoformat() if tokens else 'none'}"


def _notice(oauth: OAuth, need: SignInNeeded) -> spans.Text:
    return (
        *spans.line(spans.strong("Sign-in needed: "), spans.value(oauth.address)),
        *spans.line("Until then no new mail is read, and approved mail waits."),
        *spans.line("On mailhold's machine, as the user that runs it:"),
        *spans.line(spans.value(login_command(oauth))),
        *spans.line("Add --no-browser if it has none. No restart is needed."),
        spans.block(need.cause),
    )
