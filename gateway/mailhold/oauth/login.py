"""A person signs in. The tokens are tried on the mailbox before they replace the old ones."""

import asyncio
from collections.abc import Callable

from mailhold import imap
from mailhold.config import Account, Server
from mailhold.config.oauth import OAuth
from mailhold.errors import MailholdError, Refused
from mailhold.oauth import access, authority, device, loopback, token_file
from mailhold.oauth.token_file import Tokens


def log_in(
    account: Account, oauth: OAuth, say: Callable[[str], None], *, has_browser: bool
) -> tuple[Tokens, str | None]:
    """Returns the saved tokens, and why the mailbox could not vouch for them, if it could not."""
    if (shared := access.in_database(oauth)) is None:
        with token_file.locked(oauth):
            token_file.make_room(oauth)
    tokens, doubt = _obtain(oauth, say, has_browser), None
    if account.mailbox and account.mailbox.oauth:
        try:
            asyncio.run(_open_inbox(account.mailbox, tokens))
        except (imap.LoginRefused, imap.CommandRefused) as refusal:
            raise Refused(
                f"That sign-in does not open the mailbox of {oauth.address}, so it was not saved. "
                f"If you chose another account in the browser, run it again. {refusal}"
            ) from None
        except MailholdError as error:
            doubt = str(error)
    else:
        doubt = "The account does not read mail with it."
    if shared:
        shared.write(tokens)
    else:
        with token_file.locked(oauth):
            token_file.write(oauth, tokens)
    return tokens, doubt


def _obtain(oauth: OAuth, say: Callable[[str], None], has_browser: bool) -> Tokens:
    if not has_browser and oauth.device_url:
        try:
            code = authority.new_device_code(oauth, oauth.device_url)
        except MailholdError as error:
            say(f"Sign-in by code is not to be had. {error}")
        else:
            return device.sign_in(oauth, code, say)
    return loopback.sign_in(oauth, say, open_browser=has_browser)


async def _open_inbox(server: Server, tokens: Tokens) -> None:
    # Microsoft accepts another user's token at first, and refuses only when a folder is opened.
    async with imap.connect(server, token=tokens.access_token) as session:
        await session.examine("INBOX")
