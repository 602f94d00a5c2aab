"""What each `name:value` in a query means."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from mailhold.message.criteria import EVERYTHING, Criterion, Mark, Not, Since, Tagged, any_of
from mailhold.message.model import Kind
from mailhold.message.terms import Field, tag

_ADDRESSED = {"from": (Field.FROM,), "to": (Field.TO, Field.CC), "cc": (Field.CC,)}
# The operators that take words, and where they look for them.
FIELDS = {**_ADDRESSED, "subject": (Field.SUBJECT,), "filename": (Field.FILES,)}

_CHOICES: dict[str, dict[str, Criterion]] = {
    "has": {"attachment": Tagged(tag("has", "attachment"))},
    "is": {"unread": Mark.UNREAD, "read": Not(Mark.UNREAD), "starred": Mark.FLAGGED},
    "in": {"inbox": Mark.INBOX, "sent": Mark.SENT, "anywhere": EVERYTHING},
    "kind": {kind.value: Tagged(tag("kind", kind.value)) for kind in Kind},
}
# The other operators, and what a person is told who gives them something else.
TAKES = {
    **{name: " or ".join(choices) for name, choices in _CHOICES.items()},
    **dict.fromkeys(("before", "after"), "a date such as 2026/01/31"),
    **dict.fromkeys(("newer_than", "older_than"), "an age such as 12h, 7d, 2w, 3m or 1y"),
    "account": "an account's name",
}
NAMES = (*FIELDS, *TAKES)
# Gmail's other operators. Without a note, finding nothing would look like an answer.
LACKING = re.compile(
    r"(?ai)(label|category|larger|smaller|size|bcc|list|deliveredto|rfc822msgid|older|newer):."
)

_SYNONYMS = {"attachments": "attachment", "flagged": "starred"}
_ADDRESS = re.compile(r"(?:[^<]*<|mailto:)?'?([^\s<>@*]*|\*)(@[^\s<>@*.]+\.[^\s<>@*]+?)[>.,;']*")
_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?")
_UNIX_TIME = re.compile(r"\d{9,10}")
_AGE = re.compile(r"(\d{1,6})([hdwmy])")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}


def exact(name: str, value: str, now: datetime, own_addresses: Sequence[str]) -> Criterion | None:
    """None where the value is to be looked for as words."""
    word = value.lower().rstrip(",;")
    if name in _ADDRESSED:
        addresses = own_addresses if word == "me" else _address(value)
        tags = [Tagged(tag(field, each)) for field in _ADDRESSED[name] for each in addresses]
        return any_of(*tags) if tags else None
    if name in _CHOICES:
        return _CHOICES[name].get(_SYNONYMS.get(word, word))
    if name == "account" and word:
        return Tagged(tag("account", word))
    if name in ("before", "after") and (moment := _moment(word, now)):
        return Since(moment) if name == "after" else Not(Since(moment))
    if name in ("newer_than", "older_than") and (age := _AGE.fullmatch(word)):
        hours = min(int(age[1]) * _HOURS[age[2]], 1000 * _HOURS["y"])
        since = Since(now - timedelta(hours=hours))
        return since if name == "newer_than" else Not(since)
    return None


def _address(value: str) -> list[str]:
    """A whole address, or `@domain`."""
    found = _ADDRESS.fullmatch(value)
    return [found[1].strip("*") + found[2]] if found else []


def _moment(word: str, now: datetime) -> datetime | None:
    """A day's start, an ISO 8601 time, or Unix time, which programs give to Gmail."""
    with suppress(ValueError):
        if date := _DATE.fullmatch(word):
            year, month, day = (int(number or 1) for number in date.groups())
            return datetime(year, month, day, tzinfo=now.tzinfo)
        if _UNIX_TIME.fullmatch(word):
            return datetime.fromtimestamp(int(word), UTC)
        moment = datetime.fromisoformat(word.upper())
        return moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)
    return None
