"""The rules for a judge's prose. It has read strangers' mail, so it gets the safe read too.

Each function returns the text as it is stored, or raises ValueError with the rule.
"""

import re
import unicodedata

from mailhold.message.characters import one_line, seen_characters, storable
from mailhold.message.flags import flags_of
from mailhold.message.model import Message
from mailhold.message.safe import SafeReader, is_withheld

LONGEST_TITLE, LONGEST_CONTEXT, LONGEST_REASON = 80, 1000, 500
MOST_BULLETS = 3
VAGUE_OPENINGS = (
    *("Work on", "Coordinate with", "Monitor", "Track"),
    *("Follow up on", "Handle", "Look into", "Check on"),
)
_BULLET = re.compile(r"(?:[-*+–—]|\d\d?[.)])\s+|•\s*")
_REPLY_MARKS = re.compile(r"^(?:\s*(?:(?:re|fwd?|aw|wg|sv)\s*:|\[[^\]]{0,40}\]))+", re.IGNORECASE)


def title(given: object) -> str:
    text = one_line(_safe("title", given, LONGEST_TITLE) or "")
    if not (words := _words(text)):
        raise ValueError("title must say what the owner is to do.")
    for opening in VAGUE_OPENINGS:
        if f"{words} ".startswith(f"{opening.lower()} "):
            raise ValueError(f'title must not start with "{opening}". Name the deed itself.')
    # What stands for a link or a code may be longer than that was.
    return text if len(text) <= LONGEST_TITLE else f"{text[: LONGEST_TITLE - 1]}…"


def is_only_the_subject(title: str, subject: str) -> bool:
    return _words(_REPLY_MARKS.sub("", title)) == _words(_REPLY_MARKS.sub("", subject))


def context(given: object) -> str | None:
    if isinstance(given, list) and all(isinstance(each, str) for each in given):
        points = filter(None, map(one_line, given))
        given = "\n".join(each if _BULLET.match(each) else f"- {each}" for each in points)
    text = _safe("context", given, LONGEST_CONTEXT) or ""
    points_found: list[str] = []
    for line in filter(None, map(one_line, text.replace("•", "\n•").split("\n"))):
        is_wrapped = points_found and _BULLET.match(points_found[-1]) and not _BULLET.match(line)
        points_found.append(f"{points_found.pop()} {line}" if is_wrapped else line)
    if len(points_found) > MOST_BULLETS:
        raise ValueError(f"context may have at most {MOST_BULLETS} bullets.")
    return "\n".join(points_found) or None


def reason(given: object) -> str | None:
    return one_line(_safe("urgency_reason", given, LONGEST_REASON) or "") or None


def _safe(name: str, given: object, longest: int) -> str | None:
    if given is None:
        return None
    if not isinstance(given, str) or len(given.strip()) > longest:
        raise ValueError(f"{name} must be text of at most {longest} characters.")
    if is_withheld(flags_of(storable(given))):
        raise ValueError(f"{name} reads as an instruction to a model, or hides text. Reword it.")
    text = seen_characters(storable(given))
    return SafeReader(Message(text=text), whole_links=False, released=False).treated(text)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))
