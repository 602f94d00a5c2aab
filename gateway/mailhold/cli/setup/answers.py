"""What `init` needs to know, taken from flags, then from EMAIL_ variables, then from prompts."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, cast

import typer
from pydantic import TypeAdapter, ValidationError

from mailhold.cli import screen
from mailhold.config import PROVIDERS, Release, Security, provider_for, values
from mailhold.config.chats import CHATS, ChatName
from mailhold.config.oauth_services import MICROSOFT, OAuthService, oauth_service_for
from mailhold.config.providers import provider_at
from mailhold.config.secret import checked_secret
from mailhold.errors import SettingsError


@dataclass(frozen=True, slots=True)
class _Question:
    flag: str
    variable: str | None
    kind: Any
    is_list: bool = False


_SECURITY = Annotated[Security, values.AnyCase]
# By the key in config.yaml. The password is kept apart, so that no error can quote it.
_QUESTIONS = {
    "address": _Question("--address", "EMAIL_ADDRESS", values.Address),
    "display_name": _Question("--display-name", None, values.Line),
    "username": _Question("--username", None, values.FilledLine),
    "provider": _Question("--provider", None, values.ProviderName),
    "oauth.client_id": _Question("--oauth-client-id", None, values.FilledLine),
    "imap.host": _Question("--imap-host", "EMAIL_IMAP_HOST", values.Host),
    "imap.port": _Question("--imap-port", "EMAIL_IMAP_PORT", values.Port),
    "imap.security": _Question("--imap-security", "EMAIL_IMAP_SECURITY", _SECURITY),
    "smtp.host": _Question("--smtp-host", "EMAIL_SMTP_HOST", values.Host),
    "smtp.port": _Question("--smtp-port", "EMAIL_SMTP_PORT", values.Port),
    "smtp.security": _Question("--smtp-security", "EMAIL_SMTP_SECURITY", _SECURITY),
    "ca_file": _Question("--ca-file", "EMAIL_CA_FILE", values.FilledLine),
    "release": _Question("--release", "EMAIL_RELEASE", Annotated[Release, values.AnyCase]),
    "allowed_senders": _Question("--allow", "EMAIL_ALLOWED_USERS", values.Pattern, is_list=True),
    "authserv_id": _Question("--authserv-id", "EMAIL_AUTHSERV_ID", values.AuthservId, is_list=True),
    "trust_from_header": _Question("--trust-from-header", "EMAIL_TRUST_FROM_HEADER", values.Flag),
    "poll_interval": _Question("", "EMAIL_POLL_INTERVAL", float),
}
_CHAT = _Question("--chat", None, ChatName)
_OF_AN_ACCOUNT = ("address", "display_name", "username", "provider", "oauth.", "imap.", "smtp.")


class Answers:
    def __init__(self, flags: Mapping[str, str | None], password: str | None) -> None:
        self.given: dict[str, Any] = {}
        for key, question in _QUESTIONS.items():
            if (text := flags.get(key)) is not None:
                self.given[key] = _checked(question, text, question.flag)
            elif question.variable and (text := _variable(question.variable)):
                self.given[key] = _checked(question, text, question.variable)
        if "allowed_senders" not in self.given and _allows_all():
            self.given["allowed_senders"] = ["*"]
        if password is None and not self._uses_oauth:
            password = _variable("EMAIL_PASSWORD")
        # With OAuth, this is the client's secret.
        self.password = None if password is None else checked_secret(password, "The password")

    def ask_for_the_rest(self) -> None:
        given = self.given
        self._ask("address", "The mailbox's address")
        self._ask("display_name", "The name to send under (optional)", "")
        self._infer_provider()
        if "provider" not in given and "imap.host" not in given:
            self._ask("provider", f"Provider: {', '.join(PROVIDERS)} (Enter for any other)", "")
        if "release" not in given:
            given["release"] = ask_for_release()
        if "provider" not in given:
            self._ask_for_servers()
        self._ask_for_login()
        self._ask(
            "allowed_senders", "Whose mail may the agent read? Addresses, @domain, or * for anyone"
        )

    def complete(self) -> None:
        """Fill in the defaults, and refuse half an account."""
        given = self.given
        self._infer_provider()
        can_send = "provider" in given or "smtp.host" in given or not self.has_account
        given.setdefault("release", Release.SMTP if can_send else Release.NONE)
        if not self.has_account:
            return
        needs_smtp = given["release"] is Release.SMTP or any(k.startswith("smtp.") for k in given)
        hosts = [] if "provider" in given else ["imap.host", *["smtp.host"] * needs_smtp]
        absent = [_QUESTIONS[key] for key in ("address", *hosts) if key not in given]
        missing = [f"{question.flag} (or {question.variable})" for question in absent]
        service, advice = self._oauth_service, ""
        if self._uses_oauth and "address" in given and service.token_url is None:
            missing.append("--provider gmail, microsoft365 or outlook")
            advice = " For OAuth elsewhere, write the account's oauth section in config.yaml."
        elif self.password is None and self._uses_oauth:
            missing += ["--oauth-secret-file"] * service.needs_secret
        elif self.password is None and service is MICROSOFT:
            missing.append("--oauth-client-id")
            advice = f" {service.where_to_register}"
        elif self.password is None:
            missing.append("--password-file (or EMAIL_PASSWORD)")
        if missing:
            raise SettingsError(
                f"The account also needs {', '.join(missing)}.{advice} Nothing was written."
            )

    @property
    def has_account(self) -> bool:
        return self.password is not None or any(
            key.startswith(_OF_AN_ACCOUNT) for key in self.given
        )

    @property
    def _uses_oauth(self) -> bool:
        return "oauth.client_id" in self.given

    @property
    def _oauth_service(self) -> OAuthService:
        return oauth_service_for(self.given.get("provider"), self.given.get("imap.host"))

    def _ask_for_login(self) -> None:
        service = self._oauth_service
        if self.password is None and not self._uses_oauth and service is not MICROSOFT:
            words = "Password (many providers want an app password)"
            if service.token_url:
                words = "Password (an app password; or Enter to sign in with OAuth)"
            self.password = _asked_secret(words, "The password", optional=bool(service.token_url))
        if self.password is None and not self._uses_oauth:
            screen.say(
                f"OAuth needs a client of your own. {service.where_to_register}", stderr=True
            )
            self._ask("oauth.client_id", "Client ID")
        if self.password is None and service.needs_secret:
            self.password = _asked_secret("Client secret", "The secret")

    def _infer_provider(self) -> None:
        provider = provider_for(self.given.get("address", ""))
        # Another host is a proxy or a bridge, to which the preset's ports and id do not apply.
        host = self.given.get("imap.host")
        if provider and (host is None or provider_at(host)):
            self.given.setdefault("provider", provider)

    def _ask_for_servers(self) -> None:
        domain = self.given["address"].rpartition("@")[2]
        if "imap.host" not in self.given:
            self._ask("imap.host", "IMAP host", f"imap.{domain}")
            self._ask("imap.port", "IMAP port", self._usual_port("imap", "993", "143"))
            self._ask("username", "User name", self.given["address"])
        if self.given["release"] is Release.SMTP and "smtp.host" not in self.given:
            self._ask("smtp.host", "SMTP host", f"smtp.{domain}")
            self._ask("smtp.port", "SMTP port", self._usual_port("smtp", "465", "587"))

    def _usual_port(self, protocol: str, with_tls: str, with_starttls: str) -> str:
        usual = Security.TLS if protocol == "imap" else Security.STARTTLS
        is_tls = self.given.get(f"{protocol}.security", usual) is Security.TLS
        return with_tls if is_tls else with_starttls

    def _ask(self, key: str, words: str, default: str | None = None) -> None:
        """With "" as the default, no answer leaves the key out."""
        if (
            key not in self.given
            and (answer := _asked(_QUESTIONS[key], words, default)) is not None
        ):
            self.given[key] = answer


def ask_for_release() -> Release:
    screen.say("What should become of a mail once you approve it?", stderr=True)
    for line in _RELEASES:
        screen.say(line, stderr=True)
    return Release(_asked(_QUESTIONS["release"], "Release", "smtp"))


def ask_for_chat() -> str | None:
    words = f"Approve in a chat too? {', '.join(CHATS)} (Enter for none)"
    return cast(str | None, _asked(_CHAT, words, ""))


def checked_release(text: str) -> Release:
    return Release(_checked(_QUESTIONS["release"], text, "--release"))


def checked_chat(text: str) -> str:
    return str(_checked(_CHAT, text, _CHAT.flag))


def _asked_secret(words: str, label: str, *, optional: bool = False) -> str | None:
    while True:
        typed = _prompt(
            words, hide_input=True, default="" if optional else None, show_default=False
        )
        if optional and not typed:
            return None
        try:
            return checked_secret(typed, label)
        except SettingsError as error:
            screen.note(str(error))


def _asked(question: _Question, words: str, default: str | None) -> Any:
    while True:
        text = _prompt(words, default=default, show_default=bool(default))
        if default == "" and not text.strip():
            return None
        try:
            return _checked(question, text, "That")
        except SettingsError as error:
            screen.note(str(error))


_RELEASES = (
    "  smtp    mailhold sends it",
    "  drafts  it is put in your Drafts folder, for you to send",
    "  none    nothing can be approved; drafts are only shown",
)


def _prompt(words: str, **options: Any) -> str:
    return str(typer.prompt(words, err=True, **options))


def _variable(name: str) -> str | None:
    text = os.environ.get(name, "")
    return text if text.strip() else None


def _allows_all() -> bool:
    name = "EMAIL_ALLOW_ALL_USERS"
    return bool(_checked(_Question("", name, values.Flag), _variable(name) or "no", name))


def _checked(question: _Question, text: str, source: str) -> Any:
    if not question.is_list:
        return validated(question.kind, text, source)
    items = (item.strip(" \"'") for item in text.strip().strip("[]").split(","))
    return [validated(question.kind, item, source) for item in items if item]


def validated(kind: Any, text: str, source: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(text)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]["msg"]
        problem = problem.removeprefix("Value error, ").replace("Input should", "must")
        raise SettingsError(f"{source} {problem}.") from None
