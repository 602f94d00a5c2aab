"""What other mail tools pipe into the header classifier. `ValueError` says what is wrong."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mailhold.message.characters import one_line
from mailhold.message.model import Message
from mailhold.message.parse import parse_message
from mailhold.triage.patterns import read_address
from mailhold.triage.values import Action, Rule, RuleList

_NAME = r"[A-Za-z][\w.-]*+"
_FIRST_HEADER = re.compile(rb"(?:^|\A\xef\xbb\xbf)(%b[ \t]*+:)" % _NAME.encode(), re.MULTILINE)


def read_mail(raw: bytes) -> Message:
    """A tool may print lines of its own before the mail."""
    if not (first := _FIRST_HEADER.search(raw)):
        raise ValueError("The input has no header. Pipe in a mail, or choose another --format.")
    return parse_message(raw[first.start(1) :])


def read_thread(raw: bytes) -> Message:
    """The last message of a thread as the Gmail API gives it, bare or under `thread`."""
    try:
        thread = json.loads(raw)
        payload = thread.get("thread", thread)["messages"][-1]["payload"]
        fields = [(each["name"], one_line(each.get("value") or "")) for each in payload["headers"]]
        lines = [f"{name}: {value}" for name, value in fields if re.fullmatch(_NAME, name)]
        if lines and "text/calendar" in _media_types(payload):
            lines.insert(0, "Content-Type: text/calendar")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("The input is not a thread in JSON whose last mail has headers.") from None
    return read_mail("\n".join([*lines, "", ""]).encode())


def vip_list(senders: Iterable[str], domains: Iterable[str]) -> RuleList:
    rules = []
    for text in filter(str.strip, (*senders, *domains)):
        if not (found := read_address(text)):
            raise ValueError(f"The VIP {text!r} is not an address or a domain.")
        rules.append(Rule(Action.KEEP, *found, line=0))
    return RuleList(rules)


def _media_types(part: Any) -> Iterator[str]:
    yield str(part.get("mimeType")).lower()
    for child in part.get("parts") or ():
        yield from _media_types(child)
