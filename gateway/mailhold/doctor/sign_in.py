"""Checks an account's OAuth sign-in, or that it can do without one."""

from mailhold.config import Account
from mailhold.doctor.finding import Finding, Result, in_time
from mailhold.errors import MailholdError
from mailhold.oauth.access import current_tokens, stored_tokens
from mailhold.oauth.advice import early_end, password_will_not_do


async def check_sign_in(account: Account) -> list[Finding]:
    oauth = account.oauth
    if oauth is None:
        advice = password_will_not_do(account)
        return [Finding("oauth", Result.WARNING, advice)] if advice else []
    stored = stored_tokens(oauth)
    try:
        async with in_time("The authorisation server", "Check the network and oauth.token_url."):
            # Only a renewal shows that the grant still stands.
            tokens = await current_tokens(oauth, refused=stored.access_token if stored else None)
    except MailholdError as error:
        return [Finding("oauth", Result.FAILED, str(error))]
    if warning := early_end(oauth, tokens):
        return [Finding("oauth", Result.WARNING, warning)]
    detail = f"Signed in since {tokens.signed_in_at:%Y-%m-%d}, and the token can be renewed."
    return [Finding("oauth", Result.OK, detail)]
