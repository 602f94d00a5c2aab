"""The door's answers, cut down for a model's context.

They stay JSON, so that no text of a mail can pass for a field or a notice of ours.
"""

from collections.abc import Sequence
from typing import Any

from mailhold.doors.mcp.door import Json

THREAD_CHARACTERS = 30_000

_MOST_LISTED = 5
_MOST_SHOWN = 100
_MAIL = ("ref", "thread_ref", "account", "date", "from", "sender_name", "to", "cc", "subject")
_MARKS = ("is_unread", "is_sent", "flags", "withheld", "problem", "attachments")
_DRAFT = ("notice", "id", "state", "from", "to", "cc", "bcc", "subject", "attachments")
_FATE = ("parent_ref", "warnings", "reason", "comment", "error", "supersedes", "superseded_by")


def hits(found: Json) -> Json:
    messages = [_mail(each, _MOST_LISTED) | _picked(each, "snippet") for each in found["messages"]]
    return {"notice": found["notice"], "messages": messages} | _picked(found, "next", "notes")


def message(mail: Json) -> Json:
    paging = _picked(mail, "page", "pages") if (mail["pages"] or 1) > 1 else {}
    return {"notice": mail["notice"], **_mail(mail, _MOST_SHOWN), **paging, "text": mail["text"]}


def thread(found: Json, limit: int) -> Json:
    """`found` has one mail more than `limit` if there are older ones."""
    mails = found["messages"][-limit:]
    share = _fair_share([len(mail["new_text"] or "") for mail in mails], THREAD_CHARACTERS)
    messages = []
    for mail in mails:
        shown = _mail(mail, _MOST_LISTED)
        del shown["thread_ref"]
        if (text := mail["new_text"]) is not None:
            shown["new_text"] = text[:share]
            if len(text) > share:
                shown["cut"] = "read_mail gives the whole text."
        messages.append(shown)
    older = {"has_older_mail": True} if len(found["messages"]) > limit else {}
    return _picked(found, "notice", "thread_ref") | older | {"messages": messages}


def draft(found: Json, *more: str) -> Json:
    return _picked(found, *_DRAFT, *_FATE, *more)


def _mail(mail: Json, most: int) -> Json:
    numbered = [{"index": index, **file} for index, file in enumerate(mail["attachments"])]
    shown = _picked(mail | {"attachments": numbered}, *_MAIL, *_MARKS)
    if mail["kind"] != "human":
        shown["kind"] = mail["kind"]
    for name in ("to", "cc", "attachments"):
        if len(mail[name]) > most:
            shown |= {name: shown[name][:most], f"{name}_count": len(mail[name])}
    return shown


def _picked(whole: Json, *names: str) -> dict[str, Any]:
    return {name: whole[name] for name in names if whole[name]}


def _fair_share(lengths: Sequence[int], total: int) -> int:
    """The length to cut at, so that short texts stay whole and all fit."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := total // (len(lengths) - done)):
            return share
        total -= length
    return max(lengths, default=0)
