"""Requests to sign, as the e-signature services word them in English."""

import re
from datetime import timedelta

from mailhold import clock
from mailhold.config import Settings
from mailhold.message.authentication import authenticated
from mailhold.store import Tx, news
from mailhold.store.messages import StoredMail

PENDING_FOR = timedelta(days=14)
_MOST_READ = 500
_DOMAINS = (
    "docusign.net", "docusign.com", "hellosign.com", "dropboxsign.com", "pandadoc.net",
    "pandadoc.com", "adobesign.com", "echosign.com",
)  # fmt: skip
_ASKS = re.compile(
    r"complete with docusign|please docusign|please sign|signature requested"
    r"|requested (?:a|your) signature|review and sign|(?:awaiting|waiting for) your signature"
    r"|sent you .{1,200} via pandadoc"
)
_ENDS = re.compile(
    r"\A(?:completed|voided|declined|expired|cancell?ed):|\A(?:everyone has|you just|you) signed\b"
    r"|\b(?:has been|was|is) (?:completed|signed|voided|declined|cancell?ed)\b.*"
)
_AROUND_THE_NAME = re.compile(
    rf"{_ENDS.pattern}|\A.* sent you |reminder:|complete with docusign:|please (?:docusign|sign):?"
    r"|signature requested on|signature requested by .*|via pandadoc|\Adocument "
)


def pending(tx: Tx, settings: Settings) -> list[StoredMail]:
    """The latest request for each document that no later mail calls finished, oldest first."""
    servers = {account.name: account.authserv_ids for account in settings.accounts}
    latest: dict[str, StoredMail | None] = {}
    for mail in news.from_domains(tx, _DOMAINS, clock.now() - PENDING_FOR, _MOST_READ):
        # These senders are forged more than most, and a digest must not vouch for a forgery.
        if (ids := servers.get(mail.account)) and not authenticated(mail.message, ids):
            continue
        subject = mail.message.subject[:300].lower()
        document = " ".join(re.findall(r"\w+", _AROUND_THE_NAME.sub(" ", subject))) or subject
        if _ENDS.search(subject):
            latest.setdefault(document, None)
        elif _ASKS.search(subject) or _ASKS.search(mail.message.text[:1000].lower()):
            latest.setdefault(document, mail)
    return [mail for mail in reversed(latest.values()) if mail]
