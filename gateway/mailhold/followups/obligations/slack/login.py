"""The owner's user token, kept fresh if it rotates. All of this blocks."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from mailhold import clock
from mailhold.config.obligations import SlackIntake
from mailhold.config.secret import Secret
from mailhold.errors import SettingsError
from mailhold.followups.obligations.slack import api, kept
from mailhold.followups.obligations.slack.failures import NoAccess, SlackFailure, TokenRefused
from mailhold.private_files import replacing
from mailhold.store import Store

_USER_TOKEN = re.compile(r"(xoxe\.)?xoxp-[\w-]+", re.ASCII)
_RENEW_AHEAD_SECONDS = 600


class Login:
    def __init__(self, home: Path, chosen: SlackIntake, store: Store) -> None:
        self._home, self._chosen = home, chosen
        self._token, self._refresh_token = _revealed(chosen.token), _revealed(chosen.refresh_token)
        if not _USER_TOKEN.fullmatch(self._token):
            raise NoAccess(
                "obligations.slack.token is not a user token, which starts with xoxp- or "
                "xoxe.xoxp-. A bot's or an app's token cannot read your messages."
            )
        # New tokens in the settings take the place of those that came of the old ones.
        self._origin = hashlib.sha256(f"{self._token}\n{self._refresh_token}".encode()).hexdigest()
        self._may_renew = bool(self._refresh_token)
        self._slot = None
        if self._may_renew and store.path is None:
            kept.take_over(home, store)
            self._slot = kept.slot_for(home, store, self._origin)
        if self._may_renew and (last := self._kept()):
            self._token, self._refresh_token = last["access_token"], last["refresh_token"]
            if last["expires_at"] < clock.now().timestamp() + _RENEW_AHEAD_SECONDS:
                self._renew()

    def call(self, method: str, **arguments: Any) -> api.Answer:
        try:
            return api.call(self._chosen.api_url, self._token, method, **arguments)
        except TokenRefused:
            if not self._may_renew:
                raise
        self._renew()
        return self.call(method, **arguments)

    def _kept(self) -> dict[str, Any] | None:
        if self._slot:
            self._slot.recover()
            return self._slot.read()
        found = kept.in_file(self._home)
        return found if found and found["origin"] == self._origin else None

    def _renew(self) -> None:
        """A refresh token works once, so it is spent only with a place for the next one open."""
        if self._slot:
            self._slot.renew(self._unless_renewed)
        else:
            file = self._home / kept.TOKEN_FILE
            try:
                with replacing(file) as stream:
                    stream.write(json.dumps(self._exchange()).encode())
            except OSError as error:
                raise NoAccess(f"{file} cannot be written: {error.strerror}.") from None
        self._may_renew = False

    def _unless_renewed(self, newest: dict[str, Any] | None) -> dict[str, Any]:
        if newest is None or newest["access_token"] == self._token:
            return self._exchange()
        self._token, self._refresh_token = newest["access_token"], newest["refresh_token"]
        return newest

    def _exchange(self) -> dict[str, Any]:
        answer = api.call(
            self._chosen.api_url,
            None,
            "oauth_v2_access",
            client_id=self._chosen.client_id,
            client_secret=_revealed(self._chosen.client_secret),
            grant_type="refresh_token",
            refresh_token=self._refresh_token,
        )
        match answer.data:
            case {"access_token": str(new), "refresh_token": str(spare), "expires_in": int(life)}:
                if not _USER_TOKEN.fullmatch(new):
                    raise NoAccess("obligations.slack.refresh_token is a bot's. Give the user's.")
                self._token, self._refresh_token = new, spare
                tokens = {"access_token": new, "refresh_token": spare, "origin": self._origin}
                return {**tokens, "expires_at": clock.now().timestamp() + life}
        raise SlackFailure(api.NOT_SLACK)


def _revealed(secret: Secret | None) -> str:
    try:
        return secret.reveal().strip() if secret else ""
    except SettingsError as error:
        raise NoAccess(str(error)) from None
