"""What a mail's own words do: ask, thank, deliver or put off."""

import re

from mailhold.followups.loops.turns import Trait
from mailhold.message.links import split_links
from mailhold.message.model import Message


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LONGEST_THANKS = 600
_MOST_SIGNATURE_LINES = 8

_FORWARD = re.compile(r"(?:\[[^\]]*\] ?)?(?:fwd?|wg|tr|rv|enc|doorst|转发|轉寄|転送) ?[:：]", re.I)
_CALENDAR_TYPES = ("text/calendar", "application/ics")
_CALENDAR_SUBJECT = re.compile(
    r"(?:(?:updated |new |cancell?ed )?(?:invitation|event)(?: with note)?|accepted|declined"
    r"|tentative(?:ly accepted)?|cancell?ed|new time proposed|proposed new time|einladung|zugesagt"
    r"|angenommen|abgelehnt|abgesagt|accepté|refusé|annulé|invitación|aceptado|rechazado) ?:",
    re.I,
)
# How Google Calendar ends a subject.
_CALENDAR_TIME = re.compile(r" @ .*\d")
_SIGNATURE = re.compile(r"^-- ?$", re.M)
# Not the one in `a?b=c` or `<?xml ?>`.
_QUESTION_MARK = re.compile(r"(?<!<)\?(?![a-zA-Z0-9=&_>])|(?<=[a-z])\?(?=[A-Z][a-z]* )|[？؟¿]")
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?|[👍🙏]")
_THANKS = _set_of(
    "thanks thank thankyou thx ty tks cheers appreciated appreciate danke dank dankeschön merci "
    "gracias grazie obrigado obrigada bedankt tack takk tak kiitos dzięki dziękuję спасибо 谢谢 "
    "ありがとう ありがとうございます ありがとうございました 감사합니다 👍 🙏"
)
# Never "yes", "no", "works" or "approved", which answer something.
_BESIDE_THANKS = _set_of(
    "you u so very much many a lot ton million bunch again all both everyone ok okay great perfect "
    "awesome excellent wonderful brilliant lovely super cool nice got it noted received i we "
    "really this that that's is for the your help helpful quick fast prompt reply response answer "
    "update info information time letting me us know and have good day weekend vielen herzlichen "
    "lieben schön sehr dir ihnen beaucoup bien muchas mil mille muito je wel большое"
)
_HELLO = re.compile(
    r"(?:hi|hello|hey|dear|hallo|bonjour|hola)\b(?: [^\W\d]+\.?){0,2} ?[,!:]?", re.I
)
_FAREWELL = re.compile(
    r"(?:(?:all the |very )?best|(?:best |kind |warm |many )?(?:regards|wishes)|sincerely|yours"
    r"|(?:viele |beste |liebe )?grüße|cordialement|saludos)[,.!]?",
    re.I,
)
_ANSWER_WORDS = _set_of("yes no not approved agreed confirmed done paid please call")
_DELIVERS = re.compile(
    r"\b(?:attached|enclosed|as promised|here(?: is| are|['’]s| you go| it is)"
    r"|(?:i|we)(?:['’]ve| have| just)+ (?:sent|paid|signed|booked|shared|finished|uploaded))\b"
)
_PUTS_OFF = re.compile(
    r"\b(?:still (?:working|waiting|looking|on it|need)|not (?:yet|ready|finished|done)"
    r"|(?:haven|hasn)['’]t|more time|(?:running|bit) (?:late|behind)|delayed|bear with"
    r"|working on it|almost (?:done|there|ready))\b"
)


def own_words(new_text: str) -> str:
    """Without the signature, whose "Questions? Call us" asks nothing."""
    signature = _SIGNATURE.search(new_text) if "--" in new_text else None
    return new_text[: signature.start()] if signature else new_text


def traits_of(message: Message, words: str) -> int:
    if _is_calendar_notice(message):
        return Trait.CALENDAR.value
    is_forward = bool(_FORWARD.match(message.subject))
    is_first = not (is_forward or message.in_reply_to or message.references)
    asks = _asks(words) or (is_first and _asks(message.subject))
    # Pictures are mostly the logos of a signature.
    has_files = any(not file.media_type.startswith("image/") for file in message.attachments)
    if not (asks or has_files or is_forward) and _is_only_thanks(words, message):
        return Trait.ONLY_THANKS.value
    opening = words[:500].lower()
    return (
        asks * Trait.ASKS.value
        | is_forward * Trait.FORWARD.value
        | (has_files or bool(_DELIVERS.search(opening))) * Trait.DELIVERS.value
        | (not has_files and bool(_PUTS_OFF.search(opening))) * Trait.PUTS_OFF.value
    )


def _is_calendar_notice(message: Message) -> bool:
    """A person who attaches an event under a name of its own has written a mail."""
    events = [file for file in message.attachments if file.media_type in _CALENDAR_TYPES]
    if _CALENDAR_SUBJECT.match(message.subject):
        return bool(events or _CALENDAR_TIME.search(message.subject[:300]))
    return any(file.name.lower() in ("", "invite.ics", "meeting.ics") for file in events)


def _asks(text: str) -> bool:
    if not any(mark in text for mark in "?？؟¿"):
        return False
    prose, _ = split_links(text, whole=True)
    return any(map(_QUESTION_MARK.search, prose))


def _is_only_thanks(text: str, message: Message) -> bool:
    """Whatever is in doubt is more than thanks, since that would hide a request."""
    if len(text) > _LONGEST_THANKS:
        return False
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    if lines and (hello := _HELLO.match(lines[0])) and _THANKS.isdisjoint(_words(hello[0])):
        lines[0] = lines[0][hello.end() :]
    boxes = (*message.authors, *message.to, *message.cc)
    names = {word for box in boxes for word in _words(f"{box.name} {box.address.split('@')[0]}")}
    has_thanked = False
    for number, line in enumerate(lines):
        words = _words(line)
        is_name = bool(words) and names.issuperset(words)
        if has_thanked and (is_name or _FAREWELL.fullmatch(line)):
            return _is_signature(lines[number + 1 :])
        rest = set(words) - _THANKS - _BESIDE_THANKS - names
        has_thanked = has_thanked or not _THANKS.isdisjoint(words)
        # One more word may be a name that the headers lack.
        last = _WORD.findall(line)[-1:]
        if rest and not (has_thanked and rest == {last[0].lower()} and _may_be_name(last[0])):
            return False
    return has_thanked


def _may_be_name(word: str) -> bool:
    return word.istitle() and word.lower() not in _ANSWER_WORDS and not word.endswith("day")


def _is_signature(lines: list[str]) -> bool:
    """Names, titles and numbers: no line of it reads like a sentence."""
    return len(lines) <= _MOST_SIGNATURE_LINES and not any(
        line.lower().startswith(("ps", "p.s"))
        or sum(word.isalpha() and word.islower() for word in line.split()) > 1
        for line in lines
    )


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))
