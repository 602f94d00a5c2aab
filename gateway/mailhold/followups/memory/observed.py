"""The learned lines of the preferences page, among the owner's own, and the log of each run."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path

from mailhold.config.written import UNDECODABLE, read_text
from mailhold.errors import SettingsError
from mailhold.followups.memory import MEMORY, PREFERENCES
from mailhold.private_files import replacing

HEADING = "## Observed Preferences"
MOST_OBSERVED, MOST_LOGGED = 20, 1000

_HEADING = re.compile(r"\s*#+\s*observed\s+preferences\W*", re.IGNORECASE)
# A line that the owner has reworded no longer matches, and is theirs from then on.
_OURS = re.compile(
    r"[-*] \d{4}-\d\d-\d\d: ([^:]+): (?:ignored|pinned \w+) \d+ times\. (?:Skip|Rank) them[^.]*\."
)
_LOGGED = re.compile(r"- \S+ preferences: ")


def add_observed(home: Path, today: date, findings: Mapping[str, str]) -> None:
    """`findings` has what to do about each group. It replaces an earlier line on that group."""
    lines = _lines(home / PREFERENCES)
    if not any(map(_HEADING.fullmatch, lines)):
        lines += ["", HEADING] if lines else [HEADING]
    start = next(at for at, line in enumerate(lines, 1) if _HEADING.fullmatch(line))
    end = next((at for at in range(start, len(lines)) if lines[at].startswith("#")), len(lines))
    observed = {group: f"- {today}: {group}: {what}" for group, what in findings.items()}
    theirs: list[str] = []
    for line in lines[start:end]:
        if ours := _OURS.fullmatch(" ".join(line.split())):
            observed.setdefault(ours[1], line)
        elif theirs or line.strip():
            theirs.append(line)
    newest = list(observed.values())[:MOST_OBSERVED]
    rest = [*(theirs or ([""] if lines[end:] else [])), *lines[end:]]
    _write(home / PREFERENCES, [*lines[:start], "", *newest, *rest])


def log_run(home: Path, at: datetime, what: str) -> None:
    lines = _lines(file := home / MEMORY / "log.md")
    lines.append(f"- {at.isoformat(timespec='seconds')} preferences: {what}")
    oldest = set([n for n, line in enumerate(lines) if _LOGGED.match(line)][:-MOST_LOGGED])
    _write(file, [line for n, line in enumerate(lines) if n not in oldest])


def _lines(file: Path) -> list[str]:
    text = read_text(file) if file.exists() else ""
    if UNDECODABLE in text:
        # Writing it back would damage the owner's words.
        raise SettingsError(f"{file} has a character that is not UTF-8. Save it as UTF-8.")
    return text.rstrip("\n").split("\n") if text.strip() else []


def _write(file: Path, lines: list[str]) -> None:
    with replacing(file) as stream:
        stream.write("".join(f"{line}\n" for line in lines).encode())
