"""Who wrote a mail: a person, a list, or a machine, and which sort of machine.

A person's mail that is taken for a machine's gets no answer. So words in a subject or a body
count only in a form that people do not type, or beside a sign in the headers.
"""

import re

from mailhold.message.addresses import read_mailboxes
from mailhold.message.headers import Headers
from mailhold.message.mime import Part
from mailhold.message.model import Kind, Mailbox

_OPENING_CHARACTERS = 1500

_DAEMON = re.compile(r"mail(?:er)?[-_. ]?daemon|mdaemon|mail[-_. ]?delivery[-_. ]?(?:sub)?system")
_POSTMASTER = re.compile(r"post[-_.]?master")
_NO_REPLY = re.compile(
    r"(?:^|-)(?:no-?reply|no-?replies|do-?not-?reply|dont-?reply|no-?response|mailer-?daemon"
    r"|ne-?pas-?repondre|nicht-?antworten|keine-?antwort|no-?responder|nao-?responda"
    r"|non-?rispondere|niet-?beantwoorden)\d*(?:-|$)"
)
_NOT_ALPHANUMERIC = re.compile(r"[^a-z0-9]+")
_ANSWER_OR_FORWARD = re.compile(
    r"(?:\[[^\]]*\]\s*)?(?:re|fwd?|aw|wg|sv|vs|tr|rv|res|enc|antw|odp|回复|转发)\s*[:：]"
)
_FAILURE_SUBJECT = re.compile(
    r"undeliver|not (?:be |been |yet been )?delivered|returned (?:mail|to sender)|non-?delivery"
    r"|delivery (?:status|fail|report|notif|problem|error|has failed|delay|warning)|delayed mail"
    r"|failure (?:notice|delivery)|mail (?:system error|fail|error|delivery)|failed (?:mail|deliv)"
    r"|error sending|unzustellbar|non remis|non recapitabile|no se puede entregar|onbestelbaar"
    r"|não é possível entregar|не ?доставлен|配信不能|配信でき|送信エラー|退信|无法送达"
)
_FAILURE_TEXT = re.compile(
    r"(?:could ?n[o']t|cannot|can't|not|unable to|failed to) (?:be |been |able to )?deliver"
    r"|undeliver|did not reach|delivery (?:\w+ ){0,5}(?:failed|failure|errors?)|fatal errors?"
    r"|user unknown|unknown user|no such (?:user|mailbox)|mailbox (?:is )?(?:full|unavailable)"
    r"|invalid (?:user|recipient)|over quota|quota exceeded|\b[45][0-9]{2}[ -]+#?[45]\.\d\.\d"
    r"|送信できません|配信できません"
)
_RETURNED_HEADER = re.compile(r"^[> \t]*(?:received: from|return-path: <)", re.MULTILINE)
_DSN_ACTION = re.compile(rb"^action[ \t]*:[ \t]*([a-z]+)", re.IGNORECASE | re.MULTILINE)
_DSN_SUCCESS = {b"delivered", b"deliverable", b"relayed", b"expanded"}
_SES_NOTICE = re.compile(r'"(?:notification|event)type\\?"\s*:\s*\\?"(bounce|complaint|delivery)')
_AUTOMATIC = (
    r"auto(?:matic|mated)?[- ]?(?:reply|response?|answer)|automatische? (?:antwort|antwoord)"
    r"|r[ée]ponse automatique|res(?:puesta|posta) autom[áa]tica|risposta automatica|autosvar"
    r"|automatisk?t? svar|automaattinen vastaus|odpowied[źz] automatyczna|automatick[áa] odpov\w+"
    r"|automatikus v[áa]lasz|autom[āa]tisk[āa] atbilde|otomatik yan[ıi]t|r[ăa]spuns automat"
    r"|автоматический ответ|автоответ|自動応答|自動返信|自动回复|自动答复|自動回覆|자동 회신"
    r"|abwesenheitsnotiz"
)
_AWAY = (
    r"out of (?:the )?office|abwesend|absence du bureau|absente?|fuera de la oficina|fuori sede"
    r"|afwezig(?:heid)?|niet aanwezig|ausente|poza biurem|[āa]rpus biroja(?: \w+)?"
)
_AUTO_REPLY_SUBJECT = re.compile(
    rf"^(?:(?:{_AWAY}) )?(?:{_AUTOMATIC}) ?[:：]|^auto: .*(?:{_AWAY})"
    rf"|^[(\[](?:{_AUTOMATIC})[)\]]"
)
_AWAY_SUBJECT = re.compile(rf"(?:{_AWAY}|{_AUTOMATIC})(?: ?[:：]|$| re:)")
_AUTO_REPLY_HEADERS = ("x-autoreply", "x-autorespond", "x-autoresponder", "x-autoreply-from")
_REPORT_HEADERS = ("x-apple-unsubscribe", "x-cron-env", "tls-report-domain")
_LIST_HEADERS = ("list-id", "list-unsubscribe", "list-post", "mailing-list", "x-mailing-list")
_REPORT_TYPES = ("feedback-report", "disposition-notification", "tlsrpt")
_ENCLOSED = ("message/rfc822", "message/global", "text/rfc822-headers", "message/global-headers")
_MESSAGE_ID = re.compile(rb"^[> \t]*(?:original-)?message-id:\s*(<[^<>\s]+>)", re.I | re.MULTILINE)


def is_no_reply(address: str) -> bool:
    """Whether the address says that nobody reads what is sent to it."""
    local = address.rpartition("@")[0] or address
    return bool(_NO_REPLY.search(_NOT_ALPHANUMERIC.sub("-", local.lower())))


def kind_of(root: Part, sender: Mailbox | None, subject: str, text: str) -> Kind:
    headers, subject = root.headers, subject[:500].lower()
    if kind := _declared_report(root, subject):
        return kind
    local = _local_part(headers, sender)
    submitted = headers.keyword("auto-submitted")
    is_automatic = submitted not in ("", "no")
    has_no_return = headers.first("return-path").replace(" ", "") == "<>"
    if _is_machine_report(root, subject):
        return Kind.REPORT
    if "x-amz-sns-message-id" in headers:
        notice = _SES_NOTICE.search(text[:_OPENING_CHARACTERS].lower())
        return Kind.BOUNCE if notice and notice[1] == "bounce" else Kind.REPORT
    if "x-failed-recipients" in headers and not _ANSWER_OR_FORWARD.match(subject):
        return Kind.BOUNCE
    if _says_auto_reply(headers, subject):
        return Kind.AUTO_REPLY
    if _is_bounce(headers, local, subject, text, is_automatic):
        return Kind.BOUNCE
    if submitted == "auto-replied":
        return Kind.AUTO_REPLY
    precedence = headers.keyword("precedence")
    if headers.has_any(_LIST_HEADERS):
        return Kind.LIST
    if is_automatic or has_no_return or precedence == "junk":
        is_answer = "in-reply-to" in headers or _AWAY_SUBJECT.search(subject)
        return Kind.AUTO_REPLY if is_answer else Kind.REPORT
    if precedence in ("bulk", "list"):
        return Kind.LIST
    return Kind.HUMAN


def returned_id(root: Part, text: str) -> str | None:
    """The Message-ID of the mail that a bounce encloses or quotes, as it is written there."""
    # Mail systems enclose it, quote it, or leave it outside any part.
    enclosed = (part.content() for part in root.leaves() if part.media_type in _ENCLOSED)
    for source in (*enclosed, text[:65536].encode(), root.raw[root.start : root.start + 65536]):
        if found := _MESSAGE_ID.search(source, 0, 65536):
            return found[1].decode("utf-8", "replace")
    return None


def _declared_report(root: Part, subject: str) -> Kind | None:
    """By the standard report formats. One that a person passes on does not count."""
    report = root
    if root.media_type != "multipart/report":
        if not root.children or _ANSWER_OR_FORWARD.match(subject):
            return None
        if root.children[0].media_type == "multipart/report":
            report = root.children[0]
        elif not any(_is_status(child) for child in root.children):
            return None
    described = " ".join(
        [report.parameters.get("report-type", "").lower(), *(c.media_type for c in report.children)]
    )
    if any(name in described for name in _REPORT_TYPES):
        return Kind.REPORT
    actions = {
        action.lower()
        for part in report.leaves()
        if part.media_type.endswith("delivery-status")
        for action in _DSN_ACTION.findall(part.content()[:65536])
    }
    return Kind.REPORT if actions and actions <= _DSN_SUCCESS else Kind.BOUNCE


def _is_status(part: Part) -> bool:
    return part.media_type.endswith(("delivery-status", *_REPORT_TYPES)) and not part.name


def _is_machine_report(root: Part, subject: str) -> bool:
    if root.headers.has_any(_REPORT_HEADERS):
        return True
    if subject.startswith("report domain:") and "submitter:" in subject:
        return True
    # Outlook.com's complaints are a bare enclosed mail, without a word beside it.
    types = [part.media_type for part in root.children]
    return subject.startswith("complaint about message from") and "message/rfc822" in types


def _local_part(headers: Headers, sender: Mailbox | None) -> str:
    """Mail systems also write `MAILER-DAEMON`, `Name <postmaster>` and `<>`."""
    written = headers.first("from")[:1000]
    if named := (sender,) if sender else read_mailboxes([written]):
        return named[0].address.rpartition("@")[0].lower()
    bracketed = re.search(r"<([^<>@]+)[@>]", written)
    return (bracketed[1] if bracketed else re.split("[<(@]", written)[0]).strip('" ').lower()


def _says_auto_reply(headers: Headers, subject: str) -> bool:
    if headers.has_any(_AUTO_REPLY_HEADERS) and headers.keyword("x-autoreply") != "no":
        return True
    if "auto_reply" in (headers.keyword("precedence"), headers.keyword("x-precedence")):
        return True
    if headers.keyword("x-autogenerated") == "reply":
        return True
    if _ANSWER_OR_FORWARD.match(subject):
        return False
    if _AUTO_REPLY_SUBJECT.search(subject):
        return True
    return "in-reply-to" in headers and bool(_AWAY_SUBJECT.match(subject))


def _is_bounce(headers: Headers, local: str, subject: str, text: str, is_automatic: bool) -> bool:
    if _DAEMON.fullmatch(local):
        return True
    is_system = not local or _POSTMASTER.fullmatch(local) or headers.first("return-path") == "<>"
    is_list_server = "x-mlserver" in headers and local.endswith("-admin")
    if not (is_system or is_automatic or is_list_server or is_no_reply(local)):
        return False
    # A shop's parcel too "could not be delivered", so from others the mail itself must come back.
    if not is_system and not _returns_a_header(text[:20_000].lower()):
        return False
    in_subject = bool(_FAILURE_SUBJECT.search(subject)) and not _ANSWER_OR_FORWARD.match(subject)
    in_text = bool(_FAILURE_TEXT.search(" ".join(text[:_OPENING_CHARACTERS].lower().split())))
    return in_subject or in_text or (is_list_server and not is_system)


def _returns_a_header(text: str) -> bool:
    may = "received: from" in text or "return-path: <" in text
    return may and bool(_RETURNED_HEADER.search(text))
