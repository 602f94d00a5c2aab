"""What `provider:` fills in."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Provider:
    """IMAP is on port 993 for all of them."""

    imap_host: str
    smtp_host: str
    smtp_port: int
    # A leading dot means any host under that domain. "microsoft" is their header with no id.
    authserv_id: str
    domains: tuple[str, ...] = ()
    imap_user_is_local_part: bool = False


PROVIDERS = {
    "gmail": Provider(
        "imap.gmail.com", "smtp.gmail.com", 465, "mx.google.com", ("gmail.com", "googlemail.com")
    ),
    "microsoft365": Provider("outlook.office365.com", "smtp.office365.com", 587, "microsoft"),
    "outlook": Provider(
        "outlook.office365.com",
        "smtp-mail.outlook.com",
        587,
        "microsoft",
        ("outlook.com", "hotmail.com", "live.com", "msn.com"),
    ),
    "icloud": Provider(
        "imap.mail.me.com",
        "smtp.mail.me.com",
        587,
        ".icloud.com",
        ("icloud.com", "me.com", "mac.com"),
        imap_user_is_local_part=True,
    ),
    "fastmail": Provider(
        "imap.fastmail.com",
        "smtp.fastmail.com",
        465,
        ".messagingengine.com",
        ("fastmail.com", "fastmail.fm"),
    ),
    "yahoo": Provider(
        "imap.mail.yahoo.com",
        "smtp.mail.yahoo.com",
        465,
        ".yahoo.com",
        ("yahoo.com", "ymail.com", "rocketmail.com"),
    ),
}


def provider_for(address: str) -> str | None:
    """The provider that owns the address's domain. A custom domain gives None."""
    domain = address.rpartition("@")[2].strip().lower()
    return next((name for name, known in PROVIDERS.items() if domain in known.domains), None)


def authserv_ids_at(imap_host: str) -> tuple[str, ...]:
    """Whose Authentication-Results are on the mail at that server, if it is a known one."""
    return tuple(
        {known.authserv_id for known in PROVIDERS.values() if known.imap_host == imap_host}
    )
