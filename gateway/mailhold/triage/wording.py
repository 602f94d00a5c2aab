"""What sort of notice a mail's words make it. Each test errs towards leaving mail in the inbox."""

import re

from mailhold.message.codes import find_codes
from mailhold.message.folding import fold
from mailhold.message.model import Message
from mailhold.message.signals import local_words

_SUBJECT_CHARACTERS = 300
_OPENING_CHARACTERS = 500


def _phrases(*patterns: str) -> re.Pattern[str]:
    """For folded text. Folding a pattern turns a class in upper case into its opposite."""
    return re.compile(rf"\b(?:{fold('|'.join(patterns))})")


# These are sought in the text's opening too, so none may be a word that advertising uses.
_SECURITY = (
    r"security (?:alert|notice|warning|notification|incident|advisory)|fraud (?:alert|warning)",
    r"(?:new|unusual|suspicious|unrecogni[sz]ed|unauthori[sz]ed|failed|blocked) "
    r"(?:sign|log)[- ]?[io]n",
    r"(?:unusual|suspicious|unrecogni[sz]ed|unauthori[sz]ed) "
    r"(?:account )?(?:activit|access|transaction|charge|payment|device)",
    r"(?:sign|log)[- ]?in (?:attempt|alert|from)|(?:signed|logged) in(?:to)? (?:from|to your|your)",
    r"(?:password|passkey|pin|e-?mail address|phone number) "
    r"(?:was|has been) (?:changed|reset|added)",
    r"password (?:reset|change)|(?:reset|change) your password|data breach|was (?:this|it) you",
    r"(?:account|card) (?:[^ ]+ ){0,6}(?:locked|suspended|compromised|frozen|blocked|disabled)",
    r"sicherheits(?:warnung|hinweis)|neue anmeldung|alerte de sécurité|nouvelle connexion",
    r"alerta de segur|inicio de sesión|avviso di sicurezza|beveiligings(?:melding|waarschuwing)",
)
_OWED = r"overdue|past due|unpaid|final (?:notice|demand)|mahnung|überfällig|impayé"
_MONEY = (
    _OWED,
    r"(?:payment|card|transaction|transfer|debit|charge) (?:[^ ]+ ){0,6}"
    r"(?:failed|declined|due|unsuccessful|returned|rejected)",
    r"(?:failed|declined|missed) payment|(?:amount|balance) due|low balance|overdra[fw]",
    r"insufficient funds|your card ending|(?:was|has been) (?:charged|debited|withdrawn)",
)
_IN_SUBJECT_ONLY = (
    r"(?:action|response|signature) (?:is )?(?:required|needed|requested)|please sign",
    r"verif(?:y|ication)|confirm your|password|passcode",
    r"two[- ]factor|2fa\b|one[- ]time (?:code|pass)",
    r"(?:account|transaction|balance|card|payment|bank) (?:alert|notice)|fraud",
    r"invoice|your (?:[^ ]+ ){0,3}(?:bill|statement|payment|transfer|refund|tax|appointment)\b",
    r"direct debit|withdrawal|outage|incident\b|service (?:disruption|interruption)|recall\b",
    r"(?:domain|certificate|card|subscription|licen[cs]e|policy|account) (?:[^ ]+ ){0,6}"
    r"(?:expir|renew|clos|delet|terminat)",
    r"(?:flight|booking|reservation|train) (?:[^ ]+ ){0,6}(?:cancel|delay|change)",
    r"rechnung|zahlung|passwort|kontoauszug|facture|paiement|mot de passe|factura|contraseña",
    r"fattura|pagamento|fatura|senha\b|factuur|betaling|wachtwoord",
)
_SECURITY_WORDS = _phrases(*_SECURITY)
_OWED_WORDS = _phrases(_OWED)
_ALERT_TEXT = _phrases(*_SECURITY, *_MONEY)
_ALERT_SUBJECT = _phrases(*_SECURITY, *_MONEY, *_IN_SUBJECT_ONLY)
_UNSPACED_ALERT = re.compile("安全提醒|安全警告|异常登录|验证码|账单|セキュリティ|不正|請求|보안")
_ALERT_SENDER = _phrases(r"(?:security|fraud|alerts?|billing|invoices?|payments?|statements?)\b")
_RECORD = _phrases(
    r"receipt\b|statement is (?:ready|available)|your (?:\w+ )?statement\b",
    r"(?:order|booking|payment|reservation) (?:confirm(?:ed|ation)|received)",
    r"has (?:been )?(?:shipped|delivered)|(?:verification|one[- ]time|sign[- ]?in|login) code",
)
_ASKS = _phrases(r"please|action|required|needed|missing|due\b", _OWED)


def is_alert(message: Message) -> bool:
    """Whether it may be about the owner's security, money or a service that they depend on."""
    subject, opening = _subject(message), _opening(message)
    if _ALERT_SUBJECT.search(subject) or _UNSPACED_ALERT.search(message.subject):
        return True
    if message.sender and _ALERT_SENDER.search(local_words(message.sender.address)):
        return True
    if _ALERT_TEXT.search(opening):
        return True
    return bool(find_codes(message.subject, message.text[:_OPENING_CHARACTERS]))


def is_about_security(message: Message) -> bool:
    return bool(_SECURITY_WORDS.search(f"{_subject(message)}\n{_opening(message)}"))


def is_still_owed(message: Message) -> bool:
    """Whether it is a reminder, whose request outlives the date that it names."""
    return bool(_OWED_WORDS.search(f"{_subject(message)}\n{_opening(message)}"))


def is_mere_record(message: Message) -> bool:
    subject = _subject(message)
    return bool(_RECORD.search(subject)) and "?" not in subject and not _ASKS.search(subject)


def _subject(message: Message) -> str:
    return fold(message.subject[:_SUBJECT_CHARACTERS])


def _opening(message: Message) -> str:
    return fold(" ".join(message.text[: 4 * _OPENING_CHARACTERS].split())[:_OPENING_CHARACTERS])
