"""The host of a channel that connects for a moment, beside or before the service."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(slots=True)
class Visitor:
    """Keeps nothing, and so moves no cursor of the service's."""

    home: Path
    problems: dict[str, str] = field(default_factory=dict)
    is_shared: bool = False
    _values: dict[str, Any] = field(default_factory=dict)

    async def recall(self, name: str) -> Any:
        return self._values.get(name)

    async def remember(self, values: Mapping[str, Any]) -> None:
        self._values.update(values)

    async def trouble(self, part: str, problem: str | None) -> None:
        self.problems.pop(part, None)
        if problem is not None:
            self.problems[part] = problem

    async def mention(self, incident: str) -> None:
        pass
