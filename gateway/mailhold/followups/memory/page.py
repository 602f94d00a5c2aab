"""One Markdown page with front matter, as a person typed it."""

import contextlib
import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path

from mailhold.config.written import read_text
from mailhold.errors import SettingsError

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_RULE = re.compile(r"[-–—]{3,}|[–—]-?|\.\.\.")
_FIELD = re.compile(r"([A-Za-z][\w -]{0,40}):(.*)")
_REMARK = re.compile(r"(?:^|\s)#.*")
_HEALTH = re.compile(r"(?im)^[#*\- ]{0,8}(health|status)[*: \n]{1,12}(\w+)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_WITH_MONTH_NAME = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_QUOTES = "\"'“”‘’ "


@dataclass(frozen=True, slots=True)
class Page:
    # From the home.
    path: str
    # Without comments.
    text: str
    fields: dict[str, str]
    # Whether it says more than its front matter and headings do.
    has_entries: bool
    # As it says, or else when it was saved.
    updated: date
    problem: str | None


def read_page(file: Path, path: str, zone: tzinfo) -> Page:
    if not file.is_file():
        raise SettingsError(f"{path} is not a file. Mend or remove it.")
    whole = unicodedata.normalize("NFKC", _COMMENT.sub("", read_text(file)))
    lines = [line.rstrip() for line in whole.strip().split("\n")]
    fields, body = _split(lines)
    for name, word in _HEALTH.findall("\n".join(body)):
        fields.setdefault(name.lower(), word)
    stated, problem = _date(fields.get("updated", "")), None
    if stated is None and "updated" in fields:
        problem = (
            f"{path}: `updated` is not a clear date, so the day it was saved counts. "
            "Write it as 2026-01-31."
        )
    return Page(
        path,
        re.sub(r"\n{3,}", "\n\n", "\n".join(lines)),
        fields,
        has_entries=any(re.search(r"[^\W\d]", line) and not re.match("#+ ", line) for line in body),
        updated=stated or datetime.fromtimestamp(file.stat().st_mtime, zone).date(),
        problem=problem,
    )


def _split(lines: list[str]) -> tuple[dict[str, str], list[str]]:
    """Line by line, since YAML refuses much that people type: `name: Kiln: phase 2`, or a tab."""
    rules = [at for at, line in enumerate(lines) if _RULE.fullmatch(line.strip())]
    if not rules or rules[0] != 0:
        return {}, lines
    end = rules[1] if rules[1:] else [*lines, ""].index("")
    fields: dict[str, str] = {}
    key, indent = "", None
    for line in lines[1:end]:
        depth, line = len(line) - len(line.lstrip()), _REMARK.sub("", line).strip()
        if (found := _FIELD.fullmatch(line)) and (indent is None or depth <= indent):
            key, line, indent = found[1].strip().lower(), found[2], depth
        if value := line.strip().strip(_QUOTES):
            fields[key] = f"{fields.get(key, '')} {value}".strip()
    return fields, lines[end + 1 :]


def _date(text: str) -> date | None:
    """None for 01/02/2026 too, which could be either of two days."""
    if found := _YEAR_FIRST.match(text):
        with contextlib.suppress(ValueError):
            return date(*map(int, found.groups()))
    words = " ".join(re.sub(r"(?<=\d)(?:st|nd|rd|th)|[.,-]", " ", text).split())
    for form in _WITH_MONTH_NAME:
        with contextlib.suppress(ValueError):
            return datetime.strptime(words, form).replace(tzinfo=UTC).date()
    return None
