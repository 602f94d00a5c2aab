"""What `provider:` fills in."""

from dataclasses import dataclass, replace
from datetime import timedelta

# How long a server gets to file its own copy in Sent: one that is known to, and one that may.
_FILES_A_COPY = timedelta(minutes=10)
_MAY_FILE_A_COPY = timedelta(minutes=1)
_BRIDGE = "127.0.0.1"


@dataclass(frozen=True, slots=True)
class SendLimits:
    """None where the provider publishes no figure. Its own refusal then sets the pace."""

    mails_a_minute: int | None = None
    mails_a_day: int | None = None
    recipients_a_day: int | None = None
    recipients_a_mail: int | None = None
    bytes_a_mail: int | None = None


@dataclass(frozen=True, slots=True)
class Provider:
    title: str
    imap_host: str
    smtp_host: str
    smtp_port: int
    # A leading dot means any host under that domain. "microsoft" is their header with no id.
    # None where a sender could put a header of their own in the provider's place.
    authserv_id: str | None
    domains: tuple[str, ...] = ()
    imap_user_is_local_part: bool = False
    imap_port: int = 993
    own_copy_within: timedelta = _FILES_A_COPY
    limits: SendLimits = SendLimits()
    mails_a_day_at_own_domain: int | None = None
    # What history may use of a daily download allowance, which other mail programs share.
    history_bytes_a_day: int | None = None
    # IMAP may show no more of a folder than this.
    shows_mails: int | None = None
    shows_days: int | None = None

    def limits_for(self, address: str) -> SendLimits:
        if self.mails_a_day_at_own_domain and provider_for(address) is None:
            return replace(self.limits, mails_a_day=self.mails_a_day_at_own_domain)
        return self.limits


def _chinese(title: str, domain: str, *other_domains: str) -> Provider:
    return Provider(
        title,
        f"imap.{domain}",
        f"smtp.{domain}",
        465,
        None,
        (domain, *other_domains),
        own_copy_within=_MAY_FILE_A_COPY,
        shows_days=30,
    )


PROVIDERS = {
    "gmail": Provider(
        "Gmail",
        "imap.gmail.com",
        "smtp.gmail.com",
        465,
        "mx.google.com",
        ("gmail.com", "googlemail.com"),
        limits=SendLimits(mails_a_day=500, recipients_a_mail=100, bytes_a_mail=35_882_577),
        mails_a_day_at_own_domain=2000,
        history_bytes_a_day=1500 * 10**6,
    ),
    "microsoft365": Provider(
        "Microsoft 365",
        "outlook.office365.com",
        "smtp.office365.com",
        587,
        "microsoft",
        limits=SendLimits(mails_a_minute=30, recipients_a_day=10_000),
    ),
    "outlook": Provider(
        "Outlook.com",
        "outlook.office365.com",
        "smtp-mail.outlook.com",
        587,
        "microsoft",
        ("outlook.com", "hotmail.com", "live.com", "msn.com"),
        limits=SendLimits(mails_a_minute=30),
    ),
    "icloud": Provider(
        "iCloud",
        "imap.mail.me.com",
        "smtp.mail.me.com",
        587,
        ".icloud.com",
        ("icloud.com", "me.com", "mac.com"),
        imap_user_is_local_part=True,
        own_copy_within=_MAY_FILE_A_COPY,
        limits=SendLimits(
            mails_a_day=1000, recipients_a_day=1000, recipients_a_mail=500, bytes_a_mail=20 * 2**20
        ),
    ),
    "fastmail": Provider(
        "Fastmail",
        "imap.fastmail.com",
        "smtp.fastmail.com",
        465,
        ".messagingengine.com",
        ("fastmail.com", "fastmail.fm"),
        own_copy_within=_MAY_FILE_A_COPY,
    ),
    "yahoo": Provider(
        "Yahoo",
        "imap.mail.yahoo.com",
        "smtp.mail.yahoo.com",
        465,
        ".yahoo.com",
        ("yahoo.com", "ymail.com", "rocketmail.com"),
        shows_mails=10_000,
    ),
    "proton": Provider(
        "Proton Mail",
        _BRIDGE,
        _BRIDGE,
        1025,
        None,
        ("proton.me", "protonmail.com", "protonmail.ch", "pm.me"),
        imap_port=1143,
    ),
    "163": _chinese("163 Mail", "163.com"),
    "126": _chinese("126 Mail", "126.com"),
    "qq": _chinese("QQ Mail", "qq.com", "foxmail.com", "vip.qq.com"),
}


def provider_for(address: str) -> str | None:
    """The provider that owns the address's domain. A custom domain gives None."""
    domain = address.rpartition("@")[2].strip().lower()
    return next((name for name, known in PROVIDERS.items() if domain in known.domains), None)


def provider_at(imap_host: str, address: str = "") -> Provider | None:
    """Whose server that is. The address tells Microsoft's two apart. Loopback is nobody's."""
    there = [p for p in PROVIDERS.values() if p.imap_host == imap_host.lower() != _BRIDGE]
    own = PROVIDERS.get(provider_for(address) or "")
    return own if own in there else next(iter(there), None)
