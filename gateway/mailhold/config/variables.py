"""The environment and .env, each as named values with their places."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from mailhold.config.switch import (
    SWITCH_HINT,
    SWITCH_VARIABLES,
    refuse_swallowed_switch,
    resembles_switch,
)
from mailhold.config.written import Written, check_text, line_place, unquoted_doubt
from mailhold.errors import SettingsError


class Variables:
    """A value is judged only when asked for, so other programs' variables are left alone."""

    def __init__(self) -> None:
        self._given: dict[str, list[tuple[Written, bool]]] = {}

    @classmethod
    def from_environment(cls, environ: Mapping[str, str]) -> "Variables":
        variables = cls()
        for name, value in environ.items():
            variables._add(name, Written(value, f"environment variable {name}"), verbatim=True)
        return variables

    @classmethod
    def from_file(cls, text: str, file: Path) -> "Variables":
        # The parser alone: python-dotenv's loaders skip broken lines and expand ${...}.
        variables = cls()
        for name, value, original, broken in parse_stream(io.StringIO(text)):
            source = original.string.lstrip()
            blank_lines = original.string.removesuffix(source).count("\n")
            place = line_place(file, original.line + blank_lines)
            if broken or (name is not None and value is None):
                raise SettingsError(
                    f"{place}: expected NAME=value or a # comment. Look for a missing =, "
                    "an unclosed quote, or text after a closing quote."
                )
            if name is None or value is None:
                continue
            refuse_swallowed_switch(value, place)
            if name not in SWITCH_VARIABLES and "=" in value:
                # A stray = inside the switch's name makes it another program's variable.
                _refuse_near_miss(name + value.partition("=")[0], place)
            raw = source.partition("=")[2].lstrip()
            quoted = raw.startswith(("'", '"'))
            doubt = _quoted_doubt(raw) if quoted else unquoted_doubt(value, raw[len(value) :])
            name = name.strip("\u200b\u2060")
            variables._add(name, Written(value, f"{place} ({name})", doubt), verbatim=quoted)
        return variables

    def names(self) -> list[str]:
        return list(self._given)

    def place(self, name: str) -> str:
        return self._given[name][0][0].place

    def get(self, name: str) -> Written | None:
        if name not in self._given:
            return None
        (first, verbatim), *repeats = self._given[name]
        for repeat, _ in repeats:
            if repeat != first:
                raise SettingsError(
                    f"{repeat.place}: given twice with different values (first at {first.place}). "
                    "Keep one."
                )
        check_text(str(first.value), first.place, quoted=verbatim)
        return first

    def _add(self, name: str, given: Written, *, verbatim: bool) -> None:
        if name not in SWITCH_VARIABLES:
            _refuse_near_miss(name, given.place)
        self._given.setdefault(name, []).append((given, verbatim))


def _refuse_near_miss(name: str, place: str) -> None:
    if resembles_switch(name):
        raise SettingsError(
            f"{place}: this looks like the switch, but would not count. {SWITCH_HINT}"
        )


def _quoted_doubt(raw: str) -> str | None:
    """Shells, Docker and dotenv libraries disagree on what these backslashes mean."""
    if re.search(r"\\\\" if raw[0] == "'" else r"\\[\\']", raw):
        return (
            "has a backslash that may or may not be an escape. Write it without quotes, or "
            "keep it in a file of its own."
        )
    return None
