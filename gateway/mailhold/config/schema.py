"""Every key of config.yaml, with its kind and default."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from mailhold.config import values
from mailhold.config.approvals import AccountApprovals, Approvals
from mailhold.config.digest import Digest
from mailhold.config.dossiers import Dossiers
from mailhold.config.loops import Loops
from mailhold.config.oauth import OAuthEntry
from mailhold.config.obligations import Obligations
from mailhold.config.operations import Alerts, Metrics
from mailhold.config.secret import Secret
from mailhold.config.section import Section
from mailhold.config.triage import Triage
from mailhold.config.values import AnyCase

DEFAULT_ACCOUNT = "default"
EMAIL = ("platforms", "email")
ACCOUNTS = (*EMAIL, "accounts")

_DAY = 24 * 3600
LONGEST_INTERVAL = 366 * _DAY


class Release(StrEnum):
    NONE = "none"
    SMTP = "smtp"
    DRAFTS = "drafts"


class Security(StrEnum):
    TLS = "tls"
    STARTTLS = "starttls"
    NONE = "none"


class Access(StrEnum):
    READ_ONLY = "read-only"
    ORGANIZE = "organize"


class ServerEntry(Section):
    host: values.Host | None = None
    port: values.Port | None = None
    security: Annotated[Security, AnyCase] | None = None
    username: values.FilledLine | None = None
    password: Secret | None = None


class Alias(Section):
    address: values.Address
    display_name: values.Line | None = None
    signature: str | None = None


class AdmitRule(Section):
    """Lets list, automated or own-address mail through when every given field matches."""

    sender: values.Pattern | None = Field(default=None, alias="from")
    to: values.Pattern | None = None
    list_id: values.FilledLine | None = None

    @field_validator("list_id")
    @classmethod
    def _bare_list_id(cls, list_id: str | None) -> str | None:
        return list_id and list_id.rpartition("<")[2].removesuffix(">").lower()

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.sender or self.to or self.list_id):
            raise ValueError("needs at least one of from, to and list_id")
        return self


class Folders(Section):
    sent: values.FilledLine | None = None
    drafts: values.FilledLine | None = None
    archive: values.FilledLine | None = None
    quarantine: values.FilledLine = "Agent-Quarantine"


class Inherited(Section):
    """Keys of platforms.email that an account may override."""

    release: Annotated[Release, AnyCase] = Release.NONE
    allowed_senders: tuple[values.Pattern, ...] = ()
    trust_from_header: values.Flag = False
    authserv_id: tuple[values.AuthservId, ...] = ()
    ca_file: Path | None = None


class AccountEntry(Inherited):
    name: values.AccountName = DEFAULT_ACCOUNT
    address: values.Address | None = None
    display_name: values.Line = ""
    signature: str = ""
    aliases: tuple[Alias, ...] = ()
    provider: values.ProviderName | None = None
    username: values.FilledLine | None = None
    password: Secret | None = None
    oauth: OAuthEntry | None = None
    imap: ServerEntry = ServerEntry()
    smtp: ServerEntry = ServerEntry()
    admit: tuple[AdmitRule, ...] = ()
    folders: Folders = Folders()
    save_sent: values.Flag = True
    whole_links: values.Flag = False
    access: Annotated[Access, AnyCase] = Access.READ_ONLY
    approvals: AccountApprovals = AccountApprovals()


class Live(Section):
    max_per_hour: int = Field(default=60, ge=0)
    allowed_recipients: tuple[values.Pattern, ...] = ("*",)


class Email(Inherited):
    idle: values.Flag = True
    poll_interval: float = Field(default=15.0, gt=0, le=_DAY)
    live: Live = Live()


class EmailEntry(Email):
    suppress_outbound: values.Flag | None = None
    # A list in the file. Keyed by name here, so that a variable can set one account's key.
    accounts: dict[str, AccountEntry] = Field(default_factory=dict)


class Platforms(Section):
    email: EmailEntry = EmailEntry()


class Http(Section):
    host: values.Host = "127.0.0.1"
    port: values.Port = 8761
    anonymous_agent: values.AgentName | None = None
    attachments_dir: Path | None = None

    @model_validator(mode="after")
    def _anonymous_only_locally(self) -> Self:
        if self.anonymous_agent and not values.is_loopback(self.host):
            raise ValueError("may have anonymous_agent only with a loopback host")
        return self

    @property
    def local_url(self) -> str:
        """Where a program on this machine reaches it."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"


class Submission(Section):
    host: values.Host = "127.0.0.1"
    port: values.Port = 8762
    cert_file: Path | None = None
    key_file: Path | None = None

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("needs cert_file beside key_file")
        return self


class Wake(Section):
    """How the notifier wakes one agent."""

    name: values.AgentName
    webhook: Secret | None = None
    webhook_token: Secret | None = None
    command: values.FilledLine | None = None
    directory: Path | None = None
    tool: Annotated[Literal["claude", "codex", "gemini"], AnyCase] | None = None
    interval_seconds: int | None = Field(default=None, ge=1, le=LONGEST_INTERVAL)
    timeout_seconds: float | None = Field(default=None, gt=0, le=_DAY)

    @field_validator("command")
    @classmethod
    def _splits(cls, command: str | None) -> str | None:
        try:
            shlex.split(command or "")
        except ValueError:
            raise ValueError("has an unclosed quote, or ends in a backslash") from None
        return command

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.webhook is None) == (self.command is None):
            raise ValueError("needs either a webhook or a command")
        if (self.webhook_token and self.command) or (self.directory and self.webhook):
            raise ValueError("may have webhook_token only with webhook, directory with command")
        return self


class Notifier(Section):
    agents: tuple[Wake, ...] = ()
    url: values.Url | None = None

    @field_validator("agents")
    @classmethod
    def _each_once(cls, agents: tuple[Wake, ...]) -> tuple[Wake, ...]:
        if len({agent.name for agent in agents}) < len(agents):
            raise ValueError("names one agent twice. Keep one entry")
        return agents


class Doors(Section):
    http: Http | None = None
    submission: Submission | None = None
    notifier: Notifier | None = None

    @model_validator(mode="after")
    def _notifier_has_a_door(self) -> Self:
        if self.notifier and not self.http:
            raise ValueError("needs http beside notifier: a woken agent reads its mail there")
        return self

    def wake_for(self, agent: str) -> Wake | None:
        wakes = self.notifier.agents if self.notifier else ()
        return next((wake for wake in wakes if wake.name == agent), None)


class Limits(Section):
    max_outgoing_bytes: values.Size = 25 * 2**20
    max_incoming_bytes: values.Size = 50 * 2**20
    max_attachment_bytes: values.Size = 25 * 2**20
    max_recipients: PositiveInt = 100
    max_held_per_agent: PositiveInt = 10_000
    max_removals_per_hour: int = Field(default=200, ge=0)


class Handler(Section):
    timeout_seconds: float = Field(default=300.0, gt=0, le=_DAY)
    concurrency: PositiveInt = 32


class Archive(Section):
    backfill_bytes_per_second: values.Size = 2**19
    exclude: tuple[values.Pattern, ...] = ()
    retention_days: float | None = Field(default=None, gt=0, le=100_000)

    @field_validator("exclude")
    @classmethod
    def _keeps_something(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        if "*" in patterns:
            raise ValueError('cannot hold "*", which would store no mail at all')
        return patterns


class Model(Section):
    base_url: values.Url
    name: values.FilledLine
    api_key: Secret | None = None
    timeout_seconds: float = Field(default=120.0, gt=0, le=3600)
    max_tokens: int = Field(default=4096, gt=0, le=200_000)


class Responder(Section):
    # None is every account.
    accounts: tuple[values.AccountName, ...] | None = None
    instructions: Path | None = None
    concurrency: PositiveInt = 2


class Store(Section):
    url: Secret | None = None


class Document(Section):
    timezone: values.Timezone | None = None
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    metrics: Metrics | None = None
    alerts: Alerts = Alerts()
    platforms: Platforms = Platforms()
    approvals: Approvals = Approvals()
    doors: Doors = Doors()
    limits: Limits = Limits()
    handler: Handler = Handler()
    archive: Archive = Archive()
    loops: Loops = Loops()
    dossiers: Dossiers = Dossiers()
    models: tuple[Model, ...] = ()
    responder: Responder | None = None
    digest: Digest = Digest()
    obligations: Obligations = Obligations()
    triage: Triage = Triage()
    store: Store = Store()
