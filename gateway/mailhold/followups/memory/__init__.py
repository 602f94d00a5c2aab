"""What the owner has written down for a judge: people, projects, priorities and preferences."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from mailhold import clock
from mailhold.config import Settings
from mailhold.errors import SettingsError
from mailhold.followups.memory.page import Page, read_page
from mailhold.spans import clip

MEMORY = "memory"
PREFERENCES = "policy/preferences.md"
LIVE_DAYS = 30
MOST_PAGES = 2000
PAGE_CHARACTERS, KEY_PAGE_CHARACTERS, ALL_CHARACTERS = 1500, 4000, 20_000

_DECAY_DAYS = {"daily": 1, "weekly": 7, "monthly": 30, "quarterly": 90}
_CLOSING = re.compile(
    r"\W*(closing|closed|done|complete|finished|archived|cancel|winding)", re.IGNORECASE
)
_ADDRESS = re.compile(r"[\w.+=-][\w.+'=-]*@[\w-]+(?:\.[\w-]+)+")
_SLACK_ID = re.compile(r"\bslack\W{1,4}([UW][A-Z0-9]+)\b", re.IGNORECASE)


@dataclass(slots=True)
class Memory:
    today: date
    index: Page | None = None
    priorities: Page | None = None
    preferences: Page | None = None
    # Projects and goals.
    aims: list[Page] = field(default_factory=list)
    # By address or Slack id, in lower case.
    people: dict[str, Page] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def live_aims(self) -> list[Page]:
        return [page for page in self.aims if self._is_live(page)]

    @property
    def has_intent(self) -> bool:
        """Whether there is anything that an obligation could serve."""
        return bool(self.priorities or self.live_aims)

    @property
    def rules_out_intent(self) -> bool:
        """Where the owner keeps no such pages, an outside judge may know what they do not say."""
        return bool(self.aims) and not (self.has_intent or self.problems)

    def importance(self, sender_key: str) -> str | None:
        page = self.people.get(sender_key.lower())
        found = page and re.match(r"high|medium|low", page.fields.get("importance", "").lower())
        return found[0] if found else None

    def for_judge(self, sender_keys: Collection[str]) -> dict[str, Any]:
        """The pages that bear on these senders' messages, within a bound."""
        key_pages = [page for page in (self.priorities, self.preferences) if page]
        people = [page for key in sender_keys if (page := self.people.get(key.lower()))]
        aims = sorted(self.live_aims, key=lambda page: page.updated, reverse=True)
        wanted = {page.path: page for page in (*key_pages, *aims, *people, self.index) if page}
        shown, room = [], ALL_CHARACTERS
        for page in wanted.values():
            text = clip(page.text, KEY_PAGE_CHARACTERS if page in key_pages else PAGE_CHARACTERS)
            if (room := room - len(text) - 100) < 0:
                break
            about = {"page": page.path, "updated": page.updated.isoformat()}
            shown.append(about | {"stale": self._is_stale(page), "text": text})
        return {
            "pages": shown,
            "pages_left_out": len(wanted) - len(shown),
            "has_priorities": self.has_intent,
            "problems": self.problems[:10],
        }

    def uses(self) -> dict[str, str]:
        """By page, what it is taken for."""
        named = {
            "index": self.index,
            "priorities": self.priorities,
            "preferences": self.preferences,
        }
        found = {page.path: use for use, page in named.items() if page}
        for page in self.aims:
            found[page.path] = "live" if self._is_live(page) else "stale, closing or a vision"
        for key, page in sorted(self.people.items()):
            said = found.get(page.path, f"importance {self.importance(key) or 'not given'}")
            found[page.path] = f"{said}, {key}"
        return found

    def _is_live(self, page: Page) -> bool:
        is_closing = any(_CLOSING.match(page.fields.get(key, "")) for key in ("status", "health"))
        is_vision = Path(page.path).stem.lower() == "vision"
        return (self.today - page.updated).days <= LIVE_DAYS and not (is_closing or is_vision)

    def _is_stale(self, page: Page) -> bool:
        usual = "daily" if page is self.priorities else ""
        days = _DECAY_DAYS.get(page.fields.get("decay", usual).lower())
        return days is not None and (self.today - page.updated).days > days


def read_memory(settings: Settings) -> Memory:
    """A page that cannot be read is named in `problems`, and the others still count."""
    home = settings.home
    memory = Memory(clock.now().astimezone(settings.zone).date())
    for count, (role, file) in enumerate(_files(home)):
        if count == MOST_PAGES:
            memory.problems.append(f"Only the first {MOST_PAGES:,} pages of {MEMORY}/ are read.")
            break
        path = file.relative_to(home).as_posix()
        try:
            page = read_page(file, path, settings.zone)
        except SettingsError as error:
            memory.problems.append(str(error).replace(str(file), path))
            continue
        if page.problem:
            memory.problems.append(page.problem)
        if role == "people":
            _add_person(memory, page)
        elif role == "aims":
            memory.aims += [page] if page.has_entries or "name" in page.fields else []
        elif page.has_entries:
            setattr(memory, role, page)
    return memory


def _add_person(memory: Memory, page: Page) -> None:
    given = " ".join(page.fields.get(key, "") for key in ("identities", "email"))
    given += f" slack:{page.fields.get('slack', '')}"
    keys = [*_ADDRESS.findall(given), *_SLACK_ID.findall(given)]
    memory.people.update({key.lower(): page for key in keys})
    if not keys:
        memory.problems.append(
            f"{page.path} matches no sender. Give it a line such as "
            "`identities: [email:pat@example.com]` in its front matter."
        )


def _files(home: Path) -> Iterator[tuple[str, Path]]:
    if (home / PREFERENCES).exists():
        yield "preferences", home / PREFERENCES
    for file in sorted((home / MEMORY).rglob("*.[mM][dD]")):
        parts = [part.lower() for part in file.relative_to(home / MEMORY).with_suffix("").parts]
        if any(part.startswith((".", "_")) for part in parts):
            continue
        match parts:
            case ["index"]:
                yield "index", file
            case [*_, name] if re.fullmatch("current[ _-]priorities", name):
                yield "priorities", file
            case ["people", *_]:
                yield "people", file
            case ["projects" | "goals", *_, name] if name != "log":
                yield "aims", file
