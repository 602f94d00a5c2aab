"""An account with everything inherited, defaulted and checked."""

import ssl
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from mailhold.config.approvals import AccountApprovals
from mailhold.config.merge import Places
from mailhold.config.oauth import OAuth
from mailhold.config.oauth_services import oauth_service_for
from mailhold.config.providers import PROVIDERS, Provider, provider_at, provider_for
from mailhold.config.schema import (
    ACCOUNTS,
    DEFAULT_ACCOUNT,
    EMAIL,
    Access,
    AccountEntry,
    AdmitRule,
    Email,
    Folders,
    Inherited,
    Release,
    Security,
    ServerEntry,
)
from mailhold.config.secret import Secret
from mailhold.config.section import Section
from mailhold.config.store_url import DatabaseUrl
from mailhold.config.values import is_loopback
from mailhold.config.variable_names import LOGIN_VARIABLES
from mailhold.config.written import KeyPath
from mailhold.errors import Refused, SettingsError
from mailhold.message.model import Identity

_Protocol = Literal["imap", "smtp"]
_USUAL_PORT = {
    "imap": {None: 993, Security.TLS: 993, Security.STARTTLS: 143, Security.NONE: 143},
    "smtp": {None: 587, Security.TLS: 465, Security.STARTTLS: 587, Security.NONE: 25},
}
_PLAIN_TEXT_RULE = "may be none only for a loopback host. Use tls or starttls"


class Server(Section):
    host: str
    port: int
    security: Security
    username: str = ""
    password: Secret | None = None
    oauth: OAuth | None = Field(default=None, exclude=True)
    ca_file: Path | None = None

    @model_validator(mode="after")
    def _encrypted_unless_local(self) -> Self:
        if self.security is Security.NONE and not is_loopback(self.host):
            raise ValueError(f"security {_PLAIN_TEXT_RULE}")
        return self

    def tls_context(self) -> ssl.SSLContext:
        """Checks the certificate and the host name. Shared between servers: do not change it."""
        return _tls_context(self.ca_file)


class Account(Section):
    name: str
    identities: tuple[Identity, ...]
    # None for an account that only takes mail at the SMTP door.
    mailbox: Server | None
    smtp: Server | None = None
    provider: str | None = None
    oauth: OAuth | None = None
    release: Release = Release.NONE
    allowed_senders: tuple[str, ...] = ()
    trust_from_header: bool = False
    authserv_ids: tuple[str, ...] = ()
    admit: tuple[AdmitRule, ...] = ()
    folders: Folders = Folders()
    save_sent: bool = True
    whole_links: bool = False
    access: Access = Access.READ_ONLY
    approvals: AccountApprovals = AccountApprovals()

    @property
    def imap(self) -> Server:
        """For work that cannot be done without a mailbox."""
        if self.mailbox is None:
            raise Refused(f"The account '{self.name}' has no mailbox. Give it an imap.host.")
        return self.mailbox

    @property
    def preset(self) -> Provider | None:
        """Whose quirks and limits apply: the named provider's, else those of the IMAP host."""
        if self.provider:
            return PROVIDERS[self.provider]
        return provider_at(self.mailbox.host, self.address) if self.mailbox else None

    @property
    def why_unverifiable(self) -> str | None:
        """For a provider at which no authserv_id is safe to set."""
        if self.preset is None or self.preset.authserv_id:
            return None
        return (
            f"At {self.preset.title} a sender can forge the header that authserv_id relies on. Set "
            'allowed_senders to "*", or keep a list with trust_from_header, which believes any '
            "From."
        )

    @property
    def servers(self) -> list[Server]:
        return [server for server in (self.mailbox, self.smtp) if server]

    @property
    def address(self) -> str:
        return self.identities[0].address

    @property
    def addresses(self) -> frozenset[str]:
        return frozenset(identity.address.lower() for identity in self.identities)


class AccountResolver:
    def __init__(self, key: str, entry: AccountEntry, email: Email, places: Places) -> None:
        self._key = key
        self._path: KeyPath = (*ACCOUNTS, key)
        self._places = places
        inherited = set(Inherited.model_fields) - entry.model_fields_set
        update: dict[str, Any] = {name: getattr(email, name) for name in inherited}
        if "name" not in entry.model_fields_set:
            update["name"] = key
        self._entry = entry.model_copy(update=update)
        self._ca_path = (*(EMAIL if "ca_file" in inherited else self._path), "ca_file")

    def resolve(
        self, home: Path, store: Path | DatabaseUrl, *, live: bool, has_smtp_door: bool
    ) -> Account:
        if not has_smtp_door or self._speaks_of_mailbox():
            self._infer_provider()
        entry = self._entry
        address = entry.address or ""
        oauth = self._oauth(address, home, store)
        imap, smtp = self._server("imap", address, oauth), self._server("smtp", address, oauth)
        needed: dict[tuple[str, ...], object] = {("address",): address}
        if not has_smtp_door or imap or self._speaks_of_mailbox():
            login = oauth or entry.password or entry.imap.password
            needed |= {("password",): login, ("imap", "host"): imap}
        if live or entry.release is Release.SMTP or entry.smtp.model_fields_set:
            needed["smtp", "host"] = smtp
        if not all(needed.values()):
            raise self._incomplete([keys for keys, value in needed.items() if not value])
        if entry.ca_file:
            try:
                _tls_context(entry.ca_file)
            except SettingsError as error:
                raise SettingsError(f"{self._places.of(self._ca_path)}: {error}") from None
        preset = self._preset or (provider_at(imap.host) if imap else None)
        preset_ids = (preset.authserv_id,) if preset and preset.authserv_id else ()
        return Account(
            name=entry.name,
            identities=self._identities(address),
            mailbox=imap,
            smtp=smtp,
            provider=entry.provider,
            oauth=oauth,
            release=entry.release,
            allowed_senders=entry.allowed_senders,
            trust_from_header=entry.trust_from_header,
            authserv_ids=entry.authserv_id or preset_ids,
            admit=entry.admit,
            folders=entry.folders,
            save_sent=entry.save_sent and imap is not None,
            whole_links=entry.whole_links,
            access=entry.access,
            approvals=entry.approvals,
        )

    @property
    def _preset(self) -> Provider | None:
        return PROVIDERS[self._entry.provider] if self._entry.provider else None

    def _infer_provider(self) -> None:
        """Never beside a host that was given: the password may be for that server alone."""
        entry = self._entry
        if not (entry.provider or entry.imap.host or entry.smtp.host):
            self._entry = entry.model_copy(update={"provider": provider_for(entry.address or "")})

    def _speaks_of_mailbox(self) -> bool:
        """Whether a missing IMAP host is surely an oversight."""
        entry = self._entry
        return bool(
            entry.imap.model_fields_set
            or entry.folders.model_fields_set
            or entry.admit
            or entry.release is Release.DRAFTS
            or entry.access is Access.ORGANIZE
            or ((entry.password or entry.oauth) and not entry.smtp.host)
        )

    def _identities(self, address: str) -> tuple[Identity, ...]:
        entry = self._entry
        found = {address.lower(): Identity(address, entry.display_name, entry.signature.rstrip())}
        for index, alias in enumerate(entry.aliases):
            name = entry.display_name if alias.display_name is None else alias.display_name
            signature = entry.signature if alias.signature is None else alias.signature
            identity = Identity(alias.address, name, signature.rstrip())
            earlier = found.setdefault(alias.address.lower(), identity)
            if (earlier.display_name, earlier.signature) != (name, identity.signature):
                raise self._wrong(
                    ("aliases", index), "repeats an address with another name or signature"
                )
        return tuple(found.values())

    def _oauth(self, address: str, home: Path, store: Path | DatabaseUrl) -> OAuth | None:
        entry, given = self._entry, self._entry.oauth
        if given is None:
            return None
        provider = entry.provider or (None if entry.imap.host else provider_for(address))
        service = oauth_service_for(provider, entry.imap.host)
        authorize_url = given.authorize_url or service.authorize_url
        token_url = given.token_url or service.token_url
        if not (authorize_url and token_url):
            problem = "needs authorize_url and token_url, or provider: gmail, microsoft365, outlook"
            raise self._wrong(("oauth",), problem)
        return OAuth(
            client_id=given.client_id,
            client_secret=given.client_secret,
            authorize_url=authorize_url,
            token_url=token_url,
            scopes=given.scopes or service.scopes,
            service=service,
            account=entry.name,
            address=address,
            home=home,
            ca_file=entry.ca_file,
            database=None if isinstance(store, Path) else store,
        )

    def _server(self, protocol: _Protocol, address: str, oauth: OAuth | None) -> Server | None:
        entry, preset = self._entry, self._preset
        given: ServerEntry = getattr(entry, protocol)
        host, port, username = given.host, given.port, address
        if preset and protocol == "imap":
            if host in (None, preset.imap_host):
                host = preset.imap_host
                port = port or _preset_port(protocol, preset.imap_port, given.security)
            if preset.imap_user_is_local_part:
                username = address.rpartition("@")[0]
        elif preset and host in (None, preset.smtp_host):
            host = preset.smtp_host
            port = port or _preset_port(protocol, preset.smtp_port, given.security)
        if host is None:
            return None
        port = port or _USUAL_PORT[protocol][given.security]
        security = given.security or _usual_security(protocol, port)
        if security is Security.NONE and not is_loopback(host):
            raise self._wrong((protocol, "security"), _PLAIN_TEXT_RULE)
        return Server(
            host=host,
            port=port,
            security=security,
            username=given.username or entry.username or username,
            password=given.password or (None if oauth else entry.password),
            oauth=None if given.password else oauth,
            ca_file=entry.ca_file,
        )

    def _wrong(self, keys: KeyPath, problem: str) -> SettingsError:
        return SettingsError(self._places.describe((*self._path, *keys), problem))

    def _incomplete(self, missing: list[tuple[str, ...]]) -> SettingsError:
        names = [".".join(keys) for keys in missing]
        advice = ""
        if self._key == DEFAULT_ACCOUNT:
            variable = {keys: name for name, keys in LOGIN_VARIABLES.items()}
            names = [f"{variable[keys]} ({'.'.join(keys)})" for keys in missing]
            advice = (
                " The EMAIL_ variables describe only this account; to give one to another, "
                "write password: {env: EMAIL_PASSWORD} there."
            )
        if missing == [("smtp", "host")]:
            advice = " SMTP is needed when the switch is off, or release is smtp."
        return SettingsError(
            f"{self._places.of(self._path)}: the account '{self._entry.name}' also needs "
            f"{', '.join(names)}.{advice}"
        )


def _preset_port(protocol: _Protocol, port: int, security: Security | None) -> int | None:
    """A standard port goes with its kind of security. Proton Bridge keeps its own for either."""
    return None if security and port in _USUAL_PORT[protocol].values() else port


def _usual_security(protocol: _Protocol, port: int) -> Security:
    # 1143 is Proton Bridge. On other odd ports these are Hermes' choices.
    implicit = port not in (143, 1143) if protocol == "imap" else port == 465
    return Security.TLS if implicit else Security.STARTTLS


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return _cached_context(ca_file, ca_file.stat().st_mtime_ns if ca_file else 0)
    except ssl.SSLError:
        problem = "holds no PEM certificate"
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    raise SettingsError(f"ca_file {ca_file} {problem}.")


@lru_cache(maxsize=32)
def _cached_context(ca_file: Path | None, _modified: int) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file)
