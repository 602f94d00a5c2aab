"""What `login` and `doctor` tell a person about OAuth."""

from datetime import timedelta

from mailhold import clock
from mailhold.config import Account
from mailhold.config.oauth import OAuth
from mailhold.config.oauth_services import MICROSOFT, OAuthService, oauth_service_for
from mailhold.oauth.token_file import Tokens

_SOON = timedelta(days=8)


def how_to_set_up(account: Account) -> str:
    service = _service_of(account)
    keys = "client_id: ID" + ", client_secret: SECRET" * service.needs_secret
    if service.token_url is None:
        keys += ", authorize_url: URL, token_url: URL"
    return (
        f"{service.where_to_register} In config.yaml, give the account `oauth: {{{keys}}}` in "
        "place of its password, and run `mailhold login`."
    ).strip()


def password_will_not_do(account: Account) -> str | None:
    if _service_of(account) is not MICROSOFT:
        return None
    return f"Microsoft's IMAP takes no password, only OAuth. {how_to_set_up(account)}"


def _service_of(account: Account) -> OAuthService:
    return oauth_service_for(account.provider, account.mailbox.host if account.mailbox else None)


def early_end(oauth: OAuth, tokens: Tokens) -> str | None:
    if tokens.ends_at is None or tokens.ends_at > clock.now() + _SOON:
        return None
    when = f"{tokens.ends_at:%Y-%m-%d %H:%M} UTC"
    return f"This sign-in lasts only until {when}. {oauth.service.why_grants_end}".strip()
