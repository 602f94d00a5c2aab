"""What mail systems and autoresponders call themselves, and what they write. All in lower case."""

import re

DAEMON = re.compile(
    r"(?:mail(?:er)?[-_. ]?da?emon|mdaemon|mail[-_. ]?delivery[-_. ]?(?:sub)?(?:system|service))"
    r"(?:\+.*)?"
)
POSTMASTER = re.compile(r"post[-_.]?master(?:\+.*)?|microsoftexchange[0-9a-f]{32}")
SYSTEM_NAME = re.compile(
    r"mail(?:er)?[- ]?daemon|postmaster"
    r"|(?:internet |e-?)?mail delivery(?: (?:sub)?system| service)?"
)
# Addresses that a mail system may use, and a person too.
OPERATOR = re.compile(
    r"(?:sys|mail|e-?mail)?[-_.]?(?:admin(?:istrator)?|system)|root|daemon|mailer|uucp|mmdf|smtp"
    r"|bounces?|.*-(?:bounces?|owner|request)|owner-.*"
)
FAILURE_SUBJECT = re.compile(
    r"undeliver|not (?:be |been |yet been )?delivered|returned (?:e?mail|to sender)|non-?delivery"
    r"|delivery (?:status|fail|report|notif|problem|error|has failed|delay|warning)|delayed mail"
    r"|failure (?:notice|delivery)|mail (?:system error|fail|error|delivery)|failed (?:mail|deliv)"
    r"|(?:unable|failed) to deliver|could not send message|message (?:rejected|delayed|bounced)"
    r"|error sending|unzustellbar|nicht zustellbar|non remis|non recapitabile|no se puede entregar"
    r"|onbestelbaar|não é possível entregar|kan ikke leveres|olevererbart|ei voi toimittaa"
    r"|nie można dostarczyć|nedoručiteln|kézbesíthetetlen|teslim edilemez|не ?доставлен"
    r"|не уда[её]тся доставить|配信不能|配信でき|送信エラー|メールエラー|エラー通知|退信|无法送达"
    r"|未送达|無法傳遞|배달되지 않음|전송 실패|발송 ?실패"
)
# The very words with which mail systems open a subject.
SYSTEM_SUBJECT = re.compile(
    r"(?:undeliverable(?: mail| message)?|returned mail|delivery failure|mail delivery failed"
    r"|delivery notification|unzustellbar|non remis|non recapitabile|onbestelbaar) ?:"
    r"|delivery status notification|undelivered mail returned to sender|failure notice$"
    r"|mail system error - |warning: (?:could not send message|message \S+ delayed)"
)
FAILURE_TEXT = re.compile(
    r"(?:could ?n[o']t|cannot|can't|not|n't|unable to|failed to) (?:yet )?(?:be |been |able to )?"
    r"deliver|undeliver|did not reach|delivery (?:\w+ ){0,5}(?:failed|failure|errors?|problems?)"
    r"|(?:fatal|permanent) (?:errors?|failure)|user unknown|no such (?:user|mailbox|recipient)"
    r"|unknown (?:user|recipient|local part)|mailbox (?:is )?(?:full|unavailable|not found)"
    r"|(?:user|recipient|address|host) not found|recipients? (?:address )?(?:was )?rejected"
    r"|invalid (?:user|recipient)|over quota|quota exceeded|exceeds? (?:\w+ ){0,3}quota"
    r"|\b[45][0-9]{2}[ -]+#?[45]\.\d\.\d|action: (?:failed|delayed)|message (?:has )?bounced"
    r"|nicht zugestellt|pas pu être (?:remis|distribué|délivré)|no se (?:ha podido|pudo) entregar"
    r"|não foi entregue|niet (?:worden )?(?:bezorgd|afgeleverd)|не (?:может быть |было )?доставлен"
    r"|送信できません|配信できません|送信に失敗|无法(?:送达|投递|发送到)"
)
RETURNED_HEADER = re.compile(r"^[> \t]*(?:received: (?:from|by|\()|return-path: <)", re.MULTILINE)
ABUSE_REPORT = re.compile(r"this is an? (?:\S+ ){0,3}(?:abuse|authentication failure) report")

_AUTOMATIC = (
    r"auto(?:matic|mated)?[- ]?(?:reply|respon(?:se?|der)|answer)|automatische antwort"
    r"|automatisch antwoord|r[ée]ponse automatique"
    r"|res(?:puesta|posta) autom[áàa]tica|risposta automatica|autosvar"
    r"|automatisk?t? svar|automaattinen vastaus|odpowied[źz] automatyczna|automatick[áa] odpov\w+"
    r"|automatikus v[áa]lasz|autom[āa]tisk[āa] atbilde|otomatik yan[ıi]t|r[ăa]spuns automat"
    r"|automaatvastus|automatinis atsakymas|automatski odgovor|samodejni odgovor|balasan otomatis"
    r"|trả lời tự động|αυτόματη απάντηση|автоматична відповідь|автоматичен отговор|תשובה אוטומטית"
    r"|رد تلقائي|автоматический ответ|автоответ|自動応答|自動返信|自动回复|自动答复|自動回覆"
    r"|자동 ?(?:회신|응답)|abwesenheitsnotiz|(?:vacation|out of office) (?:reply|response)|auto-re"
)
_AWAY = (
    r"out of (?:the )?office|abwesend|absence du bureau|absente?|fuera de la oficina|fuori sede"
    r"|afwezig(?:heid)?|niet aanwezig|ausente|poza biurem|[āa]rpus biroja|ikke til stede|frånvaro"
    r"|poissa|mimo kancelář|házon kívül|вне офиса|не на работе|不在"
)
AUTO_REPLY_SUBJECT = re.compile(
    rf"^(?:(?:{_AWAY})(?: \w+)? )?(?:{_AUTOMATIC}) ?[:：]|^auto: .*(?:{_AWAY})"
    rf"|^[(\[*【]+ ?(?:{_AUTOMATIC}) ?[)\]*】]"
)
# A person's answer to an automatic reply has these words too, so they need another sign.
AWAY_SUBJECT = re.compile(rf"(?:{_AWAY}|{_AUTOMATIC})(?: ?[:：)\]]|\.?$| re:)")
NAMES_ITSELF_AUTOMATIC = re.compile(
    r"\W*this (?:e-?mail |message )?is an? (?:automatic(?:ally generated)?|automated|auto)[- ]?"
    r"(?:e-?mail )?(?:reply|response)(?:[.!:*]| to your )"
)
AWAY_TEXT = re.compile(
    r"\b(?:i am|i'm|i’m|i will be|we are) (?:currently |now )?"
    r"(?:out of (?:the )?office|away|on (?:\w+ )?(?:vacation|holiday|leave))"
    r"|nicht im büro|außer haus|je suis (?:actuellement )?absent|fuera de la oficina"
    r"|fuori (?:sede|ufficio)|ben ik afwezig|不在にして"
)
