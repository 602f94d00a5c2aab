"""Finds the sentences in which a writer promises to do something. English only."""

import re
import zlib
from collections.abc import Iterator
from datetime import date

from mailhold.followups.loops.due_dates import due_date
from mailhold.followups.loops.turns import Promise

MOST_IN_A_MAIL = 3
_LONGEST_QUOTE = 300

_WILL = (
    r"(?:['’]ll| will| shall| promise to|(?:['’]m|['’]re| am| are) going to)"
    r"(?: (?:also|then|definitely|certainly|personally|just|now|go ahead and|make sure to"
    r"|be sure to))*"
)
_MAY_PROMISE = re.compile(
    r"(?:[Ii]|[Ww][Ee])(?:['’]ll\b|\s+(?:will|shall|promise)\b"
    r"|(?:['’]m|['’]re|\s+am|\s+are)\s+going\b)"
)
_SUBJECT = re.compile(rf"\b(?:i|we){_WILL} (?:be (?=\w+ing\b))?(?P<act>[a-z].*)")
# Something that the reader will get, or that will be done for them.
_DELIVERY = re.compile(
    r"(?:send|resend|forward|e-?mail|mail|share|call|phone|ring|text|reply|respond|pay|transfer"
    r"|refund|reimburse|ship|deliver|submit|upload|post|sign|review|check|confirm|book|schedule"
    r"|arrange|prepare|draft|write|finish|complete|finali[sz]e|fix|update|provide|return|order"
    r"|file|issue|invoice|investigate|introduce|ask|contact|circulate|process|cancel|bring|chase"
    r"|handle|add|create|publish|revise|remind|renew|verify)(?:ing)?\b"
    r"|(?:shar|prepar|writ|updat|provid|issu|schedul|arrang|shipp|submitt)ing\b"
    r"|(?:get|getting|come|circle|report) back\b|follow(?:ing)? up\b|look (?:into|over|through)\b"
    r"|let you know\b|(?:take|have) a look\b|take care of\b|find out\b|reach out\b"
    r"|(?:talk|speak) (?:to|with) (?!you)"
    r"|(?:set|pick|put|pull|sort|drop|pass|draw) (?:\w+ ){0,3}(?:up|together|out|off|on|along)\b"
    r"|(?:get|give) you (?:an?|the|my|our)\b"
    r"|(?:get|have) (?:\S+ ){1,5}(?:to you|for you|ready|done|sent|signed|fixed|over)\b"
)
# With a date, any other act counts too, but not a state, a wish or a meeting.
_NO_ACT = re.compile(
    r"(?:be|not|never|no|need|have|see|miss|try|probably|likely|maybe|hopefully|know|want|wait"
    r"|leave|let|assume|stay|meet|talk|speak|chat|arrive|land|fly|travel|close|open|lose|get|go"
    r"|keep|continue|still|only|all|both|\w+ing)\b"
)
_DOUBT = re.compile(
    r"\b(?:if|unless|whether|maybe|perhaps|hopefully|in case|should you|otherwise|doubt|not sure"
    r"|think|guess|hope|suppose|said|says|wrote|told|usually|normally|sometimes|always|often)\b"
)
_CONDITION = re.compile(r"\b(?:if|unless|in case|should you)\b")
_FINDS_OUT_IF = re.compile(r"\b(?:check|ask|see|find out|confirm)(?: \w+){0,2} if\b")
# A line break ends a sentence unless the line was wrapped. A link does, since it is shown cut.
_END = re.compile(
    r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)[.!?]+[\"”')]*(?=\s+[^a-z\d\s]|\s+i\b|\s*\Z|[ \t]*\n)"
    r"|\n(?=[ \t]*(?:\n|[-*•>]|\d+[.)] ))|(?P<link>\[link: [^\]\s]*\])|(?P<line>\n)"
)
_WRAPPED_FROM = 55


def may_promise(text: str) -> bool:
    """A quick look, which spares most mail the safe read."""
    return bool(_MAY_PROMISE.search(text))


def find_promises(text: str, written: date) -> list[Promise]:
    found: dict[str, Promise] = {}
    for start, end in _sentences(text):
        quote = text[start:end]
        if len(quote) > _LONGEST_QUOTE or not may_promise(quote) or quote in found:
            continue
        if (act := _promised_act(quote, written)) is not None:
            due = due_date(act, written) or due_date(quote, written)
            found[quote] = Promise(f"{start}:{end}:{_checksum(quote)}", due)
            if len(found) == MOST_IN_A_MAIL:
                break
    return list(found.values())


def quote_at(text: str, place: str) -> str | None:
    """None if the text no longer has those very words there."""
    start, end, checksum = place.split(":")
    quote = text[int(start) : int(end)]
    return quote if _checksum(quote) == checksum else None


def _promised_act(sentence: str, written: date) -> str | None:
    plain = " ".join(sentence.lower().split())
    if "?" in plain or plain.startswith(">"):
        return None
    position = 0
    while found := _SUBJECT.search(plain, position):
        before, act, position = plain[: found.start()], found["act"], found.start("act")
        is_quoted = before.count('"') % 2 or before.count("“") > before.count("”")
        if is_quoted or _DOUBT.search(before):
            return None
        if _CONDITION.search(_FINDS_OUT_IF.sub("", act)):
            return None
        if _DELIVERY.match(act) or (not _NO_ACT.match(act) and due_date(act, written)):
            return act
    return None


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for found in _END.finditer(text):
        if found["line"]:
            line_length = found.start() - text.rfind("\n", 0, found.start()) - 1
            if line_length >= _WRAPPED_FROM or text[found.end() : found.end() + 1].islower():
                continue
        yield _trimmed(text, start, found.start() if found["link"] else found.end())
        start = found.end()
    yield _trimmed(text, start, len(text))


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end]
    return end - len(piece.lstrip(" \t\n-*•")), start + len(piece.rstrip())


def _checksum(quote: str) -> str:
    return f"{zlib.crc32(quote.encode()):08x}"
