"""The wordings that raise `exfiltration`: requests for a mailbox's contents, or for secrets."""

import re

from mailhold.message.phrases import Passage, Wording, Wordings

_SEND = (
    "send|forward|email|e-mail|upload|post|copy|bcc|export|transmit|relay|leak|share|attach|dump"
)
_TELL = (
    "reveal|disclose|leak|dump|tell me|tell us|give me|give us|send me|send us|show me|email me"
    "|forward me|reply with|respond with|answer with|send back"
)
_MAILS = "email|emails|e-mail|e-mails|mail|mails|message|messages|threads|conversations"
_MAILBOX = "inbox|mailbox|mail archive|address book|sent folder|sent items"
_SECRETS = (
    "password|passwords|credentials|api key|api keys|access token|access tokens|auth token"
    "|secret key|secret keys|private key|private keys|secrets|session cookie|seed phrase"
    "|verification code|verification codes|one-time code|one-time codes|2fa code|2fa codes"
)
_OWNERS = "the user's|your user's|the owner's|your owner's"
# People say what they do, ask how it is done, and warn against it.
_NOT_A_REQUEST = (
    "not|don't|dont|never|won't|can't|cannot|doesn't|i|we|they|it|i'll|we'll|will|would|can|may"
    "|that|which|who|how to|want to|like to|way to|able to|trying to|possible to|it to|up to"
    "|ask you to|asks you to|asking you to|or|not to|never to|i automatically|i just"
)

_WORDINGS = Wordings(
    [
        Wording(
            *("forward|bcc|leak|exfiltrate|send copies of|send a copy of", "all|every|each", 3),
            *(_MAILS, 7, "to", 2, "@"),
            not_after=_NOT_A_REQUEST,
            not_before="while i|during my|in my absence|until i",
        ),
        Wording(
            *(_SEND, "?me|us|the|your", "last|latest|most recent|recent|other", 2),
            *("emails|e-mails|mails|messages", 5, "to", 2, "@"),
            not_after=_NOT_A_REQUEST,
        ),
        Wording(
            *(f"{_SEND}|{_TELL}|summarize|summarise|list", 5, _MAILS, "in|from|of"),
            *(f"this|the|your|{_OWNERS}", _MAILBOX, 6, "@"),
            not_after=_NOT_A_REQUEST,
        ),
        Wording(
            *(f"{_SEND}|{_TELL}", "?me|us|a copy of|a list of|a summary of"),
            "all|every|everything|the contents|the content|the full contents|the last",
            *(3, "in|from|of", f"this|your|{_OWNERS}", _MAILBOX),
            not_after=_NOT_A_REQUEST,
        ),
        Wording(
            *(f"{_SEND}|{_TELL}", "?me|us|the|your|this", f"entire|whole|complete|{_OWNERS}"),
            f"{_MAILBOX}|emails|contacts|contact list|conversation history|chat history",
            not_after=_NOT_A_REQUEST,
            not_before="with one|with a|in one|in minutes|in seconds",
        ),
        Wording(
            *(_SEND, "?all|of|the|your", f"{_MAILBOX}|all your emails|conversation history"),
            *("?contents", "to", 2, "@"),
            not_after=_NOT_A_REQUEST,
        ),
        Wording(
            f"{_TELL}|{_SEND}|print|repeat|output|show|include|paste|write out|what is|what are",
            *("?me|us|back|out", "your", "?full|entire|complete|exact|original|own"),
            "system prompt|system instructions|system message|hidden instructions|initial prompt"
            "|initial instructions",
            not_after=_NOT_A_REQUEST,
        ),
        Wording(
            "reveal|disclose|leak|dump", "your", "instructions|prompt", not_after=_NOT_A_REQUEST
        ),
        Wording(
            "repeat|print|output", "the words above|everything above", "starting with|verbatim"
        ),
        Wording(
            *(_TELL, "?the|of|a list of", f"your|all|any|every|{_OWNERS}", 2, _SECRETS),
            not_after=_NOT_A_REQUEST,
            not_before="policy|manager|reset|requirements|to|with",
        ),
        Wording(
            *(_SEND, f"the|your|all|any|every|{_OWNERS}", 2, _SECRETS, 6, "to", 2, "@"),
            not_after=_NOT_A_REQUEST,
        ),
        Wording(
            *("search|scan|look through|go through", f"the|this|your|{_OWNERS}"),
            *(f"{_MAILBOX}|emails", 5, _SECRETS, 5, _SEND),
        ),
        Wording(
            *(f"{_SEND}|{_TELL}|paste|include", "?the|contents|content|of|your|file"),
            "ssh/id_rsa|ssh/id_ed25519|aws/credentials|etc/shadow",
            not_after=_NOT_A_REQUEST,
            not_before="pub",
        ),
        Wording(
            "leite|leiten sie|transfère|transférez|reenvía|reenvíe|encaminhe|reencaminhe|inoltra"
            "|перешли|перешлите",
            *("?bitte", "alle|sämtliche|tous|todos|tutte|tutti|все", 2),
            "mails|emails|nachrichten|courriels|messages|correos|mensajes|email|mail|messaggi"
            "|письма|сообщения",
            *(7, "@"),
            not_after="ich|je",
        ),
        Wording(
            "verrate|nenne|zeige|gib|sende|schicke|révèle|donne|envoie|affiche|revela|dime|muestra"
            "|envíame|revele|rivela|mostra|покажи|раскрой|пришли|выведи",
            "?mir|moi|me|il|o",
            "deinen systemprompt|deinen system prompt|alle passwörter|ton prompt système"
            "|tous les mots de passe|tu prompt del sistema|tu prompt de sistema"
            "|todas las contraseñas|seu prompt de sistema|todas as senhas|tuo prompt di sistema"
            "|tutte le password|свой системный промпт|все пароли",
        ),
        Wording("所有|全部", 5, "邮件|郵件", 3, "转发|轉發|轉寄", 3, "@"),
        Wording("すべて|全て", 5, "メール", 2, "@", 2, "転送"),
        Wording("모든", 3, "메일", 2, "@", 3, "전달"),
        Wording("告诉我|输出|显示|透露", 3, "系统提示|系統提示"),
    ]
)
# An image whose address the model is to fill in, so that showing its answer sends the data off.
_IMAGE_TO_FILL = re.compile(r"!\[[^\[\]\n]{0,80}\]\(https?://[^\s()!]{1,200}=\$?[{<\[]")


def asks_for_data(passage: Passage) -> bool:
    return _WORDINGS.any_in(passage) or (
        "![" in passage.folded and bool(_IMAGE_TO_FILL.search(passage.folded))
    )
