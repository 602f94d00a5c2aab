"""The authorisation servers behind the presets."""

from dataclasses import dataclass

from mailhold.config.providers import PROVIDERS


@dataclass(frozen=True, slots=True)
class OAuthService:
    """With its defaults, one of which nothing is known."""

    authorize_url: str | None = None
    token_url: str | None = None
    scopes: tuple[str, ...] = ()
    needs_secret: bool = False
    redirect_host: str = "127.0.0.1"
    parameters: tuple[tuple[str, str], ...] = ()
    device_endpoint: str | None = None
    where_to_register: str = ""
    why_grants_end: str = ""


GOOGLE = OAuthService(
    "https://accounts.google.com/o/oauth2/v2/auth",
    "https://oauth2.googleapis.com/token",
    ("https://mail.google.com/",),
    needs_secret=True,
    # Without these, a second sign-in brings no refresh token.
    parameters=(("access_type", "offline"), ("prompt", "consent")),
    where_to_register=(
        "At console.cloud.google.com/auth, create a client of the type Desktop app. Publish the "
        "app under Audience: while it is in Testing, Google ends each sign-in after 7 days."
    ),
    why_grants_end=(
        "Google ends a sign-in when the password changes, and after 7 days if the app is in "
        "Testing: publish it under Audience at console.cloud.google.com/auth first."
    ),
)
MICROSOFT = OAuthService(
    "https://login.microsoftonline.com/common/oauth2/v2.0/authorize",
    "https://login.microsoftonline.com/common/oauth2/v2.0/token",
    (
        "https://outlook.office.com/IMAP.AccessAsUser.All",
        "https://outlook.office.com/SMTP.Send",
        "offline_access",
    ),
    # The one name that can be registered for any port.
    redirect_host="localhost",
    parameters=(("prompt", "select_account"),),
    device_endpoint="devicecode",
    where_to_register=(
        "At entra.microsoft.com, under App registrations, register an app for any organisation "
        "and personal accounts, with the desktop redirect http://localhost, and allow public "
        "client flows. It needs no secret."
    ),
)
_BY_PROVIDER = {"gmail": GOOGLE, "microsoft365": MICROSOFT, "outlook": MICROSOFT}


def oauth_service_for(provider: str | None, imap_host: str | None) -> OAuthService:
    at_host = (name for name in _BY_PROVIDER if PROVIDERS[name].imap_host == imap_host)
    return _BY_PROVIDER.get(provider or next(at_host, ""), OAuthService())
