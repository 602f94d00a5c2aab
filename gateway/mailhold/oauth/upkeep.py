"""In the service: renews tokens ahead of time, and tells the owner when a sign-in is needed."""

import asyncio
import secrets
from typing import NoReturn

import structlog

from mailhold import spans
from mailhold.config import Settings
from mailhold.config.oauth import OAuth
from mailhold.errors import MailholdError
from mailhold.oauth import access
from mailhold.oauth.errors import SignInNeeded, login_command
from mailhold.oauth.token_file import Tokens
from mailhold.store import Store, Tx, claims, facts, notices

log = structlog.get_logger()

# By account, the tokens of which the chats were told that they no longer work.
_TOLD = "sign-in-needed"


async def keep_signed_in(oauth: OAuth, settings: Settings, store: Store) -> NoReturn:
    working, has_told = None, False
    while True:
        try:
            tokens = await access.current_tokens(oauth)
        except SignInNeeded as need:
            if not has_told:
                log.error("a sign-in is needed", account=oauth.account, error=str(need))
                mark = _mark(await asyncio.to_thread(access.stored_tokens, oauth))
                await store.write(_tell, oauth, need, mark)
            working, has_told = None, True
        except MailholdError:
            pass  # Whatever needs the token reports an outage.
        else:
            if tokens != working:
                await store.write(_carry_on, oauth, settings, tokens)
            working, has_told = tokens, False
        await asyncio.sleep(access.LOOK_SECONDS)


def _tell(tx: Tx, oauth: OAuth, need: SignInNeeded, mark: str) -> None:
    if facts.get(tx, _TOLD, oauth.account) != mark:
        facts.put(tx, _TOLD, {oauth.account: mark})
        notices.add(tx, f"sign-in:{secrets.token_hex(6)}", _notice(oauth, need), oauth.account)


def _carry_on(tx: Tx, oauth: OAuth, settings: Settings, tokens: Tokens) -> None:
    claims.retry_now(tx, settings, oauth.account, login_command(oauth))
    if facts.get(tx, _TOLD, oauth.account) not in (None, _mark(tokens)):
        facts.put(tx, _TOLD, {oauth.account: None})
        text = spans.line("✅ ", spans.strong("Signed in: "), spans.value(oauth.address))
        notices.add(tx, f"signed-in:{secrets.token_hex(6)}", text, oauth.account)


def _mark(tokens: Tokens | None) -> str:
    """The same after a restart, and another once a token has been issued again."""
    return tokens.expires_at.isoformat() if tokens else "none"


def _notice(oauth: OAuth, need: SignInNeeded) -> spans.Text:
    return (
        *spans.line(spans.strong("Sign-in needed: "), spans.value(oauth.address)),
        *spans.line("Until then no new mail is read, and approved mail waits."),
        *spans.line("On mailhold's machine, as the user that runs it:"),
        *spans.line(spans.value(login_command(oauth))),
        *spans.line("Add --no-browser if it has none. No restart is needed."),
        spans.block(need.cause),
    )
