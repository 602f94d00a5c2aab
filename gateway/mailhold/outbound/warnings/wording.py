"""Rules about what a draft says."""

import re
from collections.abc import Iterator

from mailhold.outbound.draft import Caution
from mailhold.outbound.warnings.case import Case, listed
from mailhold.outbound.warnings.content import start_of
from mailhold.outbound.warnings.credentials import Found, keys_in, passwords_in

_MOST_MATCHES = 50
_QUOTED_LINE = re.compile(r"^[ \t]{0,4}>.*", re.MULTILINE)
_FIELD = (
    r"(?:name|company|date|time|address|e-?mail|phone|number|amount|price|link|url|title|position"
    r"|product|recipient|customer|signature|location|details|nom|nombre|datum)"
)
_PLACEHOLDER = re.compile(
    rf"\[(?:(?:[a-z'’]{{1,20}}[ _/]){{0,3}}{_FIELD}(?: here)?|todo|tbd|placeholder|x{{2,5}}"
    r"|(?:insert|your|enter|add|specify|todo:) [^\[\]\n\d:=]{1,60})\](?![(\[]| <)"
    r"|\{\{ ?[\w.]{1,40} ?\}\}"
    rf"|\{{(?:[a-z]{{1,20}}_){{0,2}}{_FIELD}\}}"
    rf"|<(?:insert [^<>\n\d:=]{{1,60}}|(?:[a-z]{{1,20}}[ _]){{1,2}}{_FIELD}|name)>"
    r"|\blorem ipsum\b",
    re.IGNORECASE,
)
_PROMISE = re.compile(
    r"\b(?:(?:i|we)(?:['’]ve| have|['’]m| am|['’]re| are)?(?: also| just)? "
    r"(?:attach(?:ed|ing)?|enclos(?:ed?|ing))(?! (?:to|great|importance)\b)"
    r"|(?:find|see|review) (?:the |my |our )?(?:attach(?:ed|ments?)|enclosed)"
    r"|(?:attached|enclosed),? (?:is|are|you(?:['’]ll| will)? find|please find|here)"
    r"|(?:is|are) (?:attached|enclosed)(?! to (?!this (?:e-?mail|message|reply)))"
    r"|anbei|im anhang (?:finde|sende|erhalte)|ci-jointe?s?|(?:te|le|les) adjunto)\b",
    re.IGNORECASE,
)
_NOT_NOW = re.compile(
    r"\b(?:no|not|nothing|never|cannot|if|once|when|earlier|previous|last|yesterday)\b|n['’]t|\?",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n\n")


def secret(case: Case) -> Caution | None:
    places: dict[str, str] = {}
    for place, found in _secrets(case):
        places.setdefault(found.kind, place)
    if not places:
        return None
    return Caution(
        "secret",
        "It holds what looks like a key, a password or a card number.",
        f"Found: {listed(f'{kind} in {place}' for kind, place in places.items())}.",
    )


def _secrets(case: Case) -> Iterator[tuple[str, Found]]:
    content, ours = case.content, case.own_secrets
    # To repeat what everybody here has already seen in the parent gives nothing away.
    shared = start_of(case.parent_text).encode() if case.all_have_parent else b""
    written = {
        "the text": content.texts,
        "the HTML": dict.fromkeys(t for page in content.pages for t in (page.text, page.source)),
        "a header or a file's name": (content.labels,),
        "an attachment": content.files,
    }
    for place, texts in written.items():
        if text := "\n".join(texts):
            for found in (*keys_in(text, ours), *passwords_in(text, ours)):
                if not (found.value and found.value in shared):
                    yield place, found
    if case.parent and not case.all_have_parent:
        for found in keys_in("\n".join(content.passed_on), ours):
            yield "the quoted or forwarded mail", found


def placeholder(case: Case) -> Caution | None:
    text, parent = f"{case.mail.subject}\n{_unquoted(case)}", start_of(case.parent_text)
    if not any(sign in text for sign in ("[", "{", "<", "psum")):
        return None
    left = [found for found in _PLACEHOLDER.findall(text)[:_MOST_MATCHES] if found not in parent]
    if not left:
        return None
    return Caution("placeholder", "It has a blank that was not filled in.", f"See {listed(left)}.")


def missing_attachment(case: Case) -> Caution | None:
    text = _unquoted(case)
    lowered = text.lower()
    signs = ("attach", "enclos", "anbei", "anhang", "ci-joint", "adjunto")
    if case.mail.attachments or not any(sign in lowered for sign in signs):
        return None
    parent = " ".join(start_of(case.parent_text).split())
    sentences = (" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text))
    for sentence in list(filter(_PROMISE.search, sentences))[:_MOST_MATCHES]:
        if sentence not in parent and not _NOT_NOW.search(sentence):
            return Caution("missing-attachment", "It speaks of an attachment, and has none.")
    return None


def _unquoted(case: Case) -> str:
    return _QUOTED_LINE.sub("", case.content.prose)
