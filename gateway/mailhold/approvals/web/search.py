"""Searching the archive. A query is never logged."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from mailhold.approvals.card import MailView, view_of
from mailhold.approvals.web.feed import PAGE_SIZE
from mailhold.approvals.web.visit import Visitor
from mailhold.archive.finding import Hits
from mailhold.errors import Refused
from mailhold.message.folding import fold
from mailhold.reviewer import StoredMail

router = APIRouter()

# A text in runs, each with whether it was searched for.
Marked = list[tuple[str, bool]]
_LONGEST_SUBJECT = 200


@dataclass(frozen=True, slots=True)
class Result:
    view: MailView
    subject: Marked
    snippet: Marked


@router.get("/search")
async def search(visit: Visitor, q: str = "", before: int | None = None) -> Response:
    asked: dict[str, Any] = {"query": q.strip(), "before": before}
    try:
        hits = await visit.reviewer.search(q, PAGE_SIZE, before)
    except Refused as refusal:
        return await visit.page("search.html", 400, problem=str(refusal), **asked)
    results = await asyncio.to_thread(lambda: [_result(mail, hits) for mail in hits.mails])
    whereabouts = await visit.reviewer.whereabouts(hits.mails)
    return await visit.page(
        "search.html", results=results, whereabouts=whereabouts, hits=hits, **asked
    )


@router.get("/search/frame")
async def frame(visit: Visitor) -> Response:
    """What keeps an open search page's counts live, without searching again at every change."""
    return await visit.page("search.html", query="")


def _result(mail: StoredMail, hits: Hits) -> Result:
    view, preview, words = view_of(mail), hits.previews[mail.ref], hits.words
    return Result(
        view, marked(view.subject[:_LONGEST_SUBJECT], words), marked(preview.snippet, words)
    )


def marked(text: str, words: Sequence[str]) -> Marked:
    """Case and accents are looked past, and so is what stands between the words of a phrase."""
    letters = [fold(character) for character in text]
    folded = "".join(letters)
    origins = [at for at, letter in enumerate(letters) for _ in letter] + [len(text)]
    found: set[int] = set()
    for word in words:
        if parts := re.findall(r"[^\W_]+", fold(word)):
            start = "(?<![a-z0-9])" if parts[0][0].isascii() else ""
            for match in re.finditer(start + r"[\W_]*".join(map(re.escape, parts)), folded):
                found.update(range(origins[match.start()], origins[match.end()]))
    runs = groupby(range(len(text)), found.__contains__)
    return [("".join(text[at] for at in run), is_found) for is_found, run in runs]
