"""Sign-in with a short code that is typed on another device (RFC 8628)."""

from collections.abc import Callable
from time import monotonic, sleep

from mailhold.config.oauth import OAuth
from mailhold.errors import MailholdError, Refused, SettingsError
from mailhold.oauth import authority
from mailhold.oauth.errors import Denied
from mailhold.oauth.token_file import Tokens

_SLOWER_BY_SECONDS = 5
_WITHOUT_A_CODE = (
    "If your organisation blocks sign-in by code, leave out --no-browser: that prints an "
    "address, which a browser on any machine can open."
)


def sign_in(oauth: OAuth, code: authority.DeviceCode, say: Callable[[str], None]) -> Tokens:
    say(f"On any device, open {code.verification_uri} and enter the code {code.user_code}")
    say(f"Sign in there as {oauth.address}.")
    say(_WITHOUT_A_CODE)
    interval, deadline = max(code.interval, 1), monotonic() + code.expires_in
    while monotonic() < deadline:
        sleep(interval)
        try:
            return authority.redeem_device_code(oauth, code)
        except Denied as denied:
            if denied.code == "expired_token":
                break
            if denied.code == "slow_down":
                interval += _SLOWER_BY_SECONDS
            elif denied.code != "authorization_pending":
                raise
        except SettingsError:
            raise
        except MailholdError as outage:
            say(f"{outage} Still waiting.")
            interval += _SLOWER_BY_SECONDS
    raise Refused("The code ran out before anybody signed in. Run it again.")
