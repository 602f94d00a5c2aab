"""Reads YAML as text with line numbers. Nothing is retyped: 012345 and no stay as written."""

import re
from collections.abc import Callable
from dataclasses import replace

import yaml

from mailhold.config.switch import refuse_swallowed_switch
from mailhold.config.written import Written, check_text, unquoted_doubt
from mailhold.errors import SettingsError

_MAX_VALUES = 50_000
_NULLS = ("~", "null", "Null", "NULL")
# Their entries are such as slack:U0123, which a space after the colon turns into a mapping.
_LISTS_OF_IDS = ("ids", "approvers", "channels")
# A Matrix room's id. Without quotes, YAML takes it for a tag on an empty value.
_ONLY_A_TAG = re.compile(r"![\w-][\w:.-]*")
_ODD_SPACE = "[\u00a0\u2000-\u200b\u202f\u3000]"
_ODD_SPACE_AS_SYNTAX = re.compile(
    rf"(?m)^[ -]*(?:{_ODD_SPACE}(?:{_ODD_SPACE}|[ -])*\w+:(?!\S)|\w+:{_ODD_SPACE}|-{_ODD_SPACE})"
)
# Any escape but those that a program writes: \\, \" and the codes of non-ASCII letters.
_ODD_ESCAPE = re.compile(r'(?<!\\)(?:\\\\)*\\(?:[^\\"xuU]|(?:x|u00)[0-7])')
_BAD_ESCAPE = "a backslash inside double quotes starts an escape. Use single quotes"
# PyYAML's own messages quote the file, so they are only matched here, never shown.
_CAUSES = (
    ("character '`'", "remove a Markdown fence, and quote a value that starts with `"),
    (r"character '\\t'", "a tab is not allowed here. Use spaces"),
    (
        "alias|anchor|tag|cannot start any token|directive|block scalar",
        'a value that starts with *, @ or another symbol needs quotes, as in "*" or "@example.com"',
    ),
    ("escape", _BAD_ESCAPE),
    ("quoted scalar", "a quote is opened and never closed"),
    ("single document", "a second document starts here. Remove the ---"),
    ("flow", "a [ or { is not closed, or a value inside it needs quotes"),
    ("simple key", "expected 'key: value', with a space after the colon"),
    (
        "mapping values",
        "unexpected colon. Check the indent, put a space after each key's colon (on the line "
        "above too), and quote a value that holds ': '",
    ),
)


def parse_yaml(text: str, place_of: Callable[[int], str]) -> Written:
    """`place_of` names a line, counted from 1."""
    if odd := _ODD_SPACE_AS_SYNTAX.search(text):
        line, cause = _line_at(text, odd.start()), "a no-break space stands where a space belongs"
    else:
        try:
            node = yaml.compose(text, yaml.BaseLoader)
            return _Reader(text, place_of).read(node) if node else Written("", place_of(1))
        except yaml.MarkedYAMLError as error:
            line, cause = _explain(error, text)
        except yaml.reader.ReaderError as error:
            line, cause = _line_at(text, error.position), "a control character is not allowed"
        except RecursionError:
            line, cause = 1, "the values are nested too deeply"
        except (ValueError, OverflowError) as error:
            if isinstance(error, SettingsError):
                raise
            # PyYAML lets chr() fail on a \U code beyond Unicode.
            line, cause = _line_at(text, text.find("\\U")), _BAD_ESCAPE
    raise SettingsError(f"{place_of(line)}: not valid YAML: {cause}.")


def _line_at(text: str, index: int) -> int:
    return text.count("\n", 0, index) + 1


def _explain(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    said = f"{error.context} {error.problem}"
    opened_earlier = re.search("quoted scalar|simple key|flow (seq|map)", error.context or "")
    mark = error.context_mark if opened_earlier and "escape" not in said else error.problem_mark
    cause = next(
        (cause for pattern, cause in _CAUSES if re.search(pattern, said)),
        "the indent does not line up with the lines above, or text follows a closing quote",
    )
    return _line_at(text, mark.index if mark else 0), cause


def _rejoined(item: Written) -> Written:
    match [*item.value.items()] if isinstance(item.value, dict) else None:
        case [(channel, Written(value=str(rest)))]:
            return Written(f"{channel}:{rest}", item.place)
    return item


class _Reader:
    def __init__(self, text: str, place_of: Callable[[int], str]) -> None:
        self._text = text
        self._place_of = place_of
        self._values = 0

    def read(self, node: yaml.Node) -> Written:
        place = self._place_of(node.start_mark.line + 1)
        self._values += 1
        if self._values > _MAX_VALUES:
            raise SettingsError(f"{place}: the aliases expand to more than {_MAX_VALUES} values.")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, place)
        if isinstance(node, yaml.SequenceNode):
            return Written([self.read(item) for item in node.value], place)
        return Written(self._mapping(node), place)

    def _mapping(self, node: yaml.Node) -> dict[str, Written]:
        entries: dict[str, Written] = {}
        for key_node, value_node in node.value:
            key = self.read(key_node)
            if not isinstance(key.value, str):
                raise SettingsError(f"{key.place}: expected a key. Quote a value in {{ or [.")
            entry = replace(self.read(value_node), place=key.place)
            if key.value in _LISTS_OF_IDS and isinstance(entry.value, list):
                entry = replace(entry, value=[*map(_rejoined, entry.value)])
            earlier = entries.setdefault(key.value, entry)
            if earlier != entry:
                known = re.fullmatch("[a-z_]+", key.value)
                raise SettingsError(
                    f"{key.place}: {key.value if known else 'this key'} is given twice with "
                    f"different values (first at {earlier.place}). Keep one."
                )
        if merged := entries.pop("<<", None):
            for source in merged.value if isinstance(merged.value, list) else [merged]:
                if not isinstance(source.value, dict):
                    raise SettingsError(f"{merged.place}: << must name a section, as in *name.")
                entries = source.value | entries
        return entries

    def _scalar(self, node: yaml.ScalarNode, place: str) -> Written:
        value: str = node.value
        quoted = node.style is not None
        source = self._text[node.start_mark.index : node.end_mark.index]
        if not value and _ONLY_A_TAG.fullmatch(source):
            value = source
        check_text(value, place, quoted=quoted)
        refuse_swallowed_switch(value, place)
        if re.search("[\ud800-\udfff]", value):
            # JSON writes a character beyond U+FFFF as two escapes.
            value = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Written("" if not quoted and value in _NULLS else value, place, self._doubt(node))

    def _doubt(self, node: yaml.ScalarNode) -> str | None:
        start, end = node.start_mark, node.end_mark
        if self._text.startswith(("!", "&"), start.index):
            return "starts with ! or &, which YAML takes for its own. Put it in single quotes."
        if node.style in ("|", ">"):
            return None
        if start.line != end.line:
            return "runs over several lines. Keep it on one, and check the next line's indent."
        if node.style == '"' and _ODD_ESCAPE.search(self._text, start.index, end.index):
            return "has a backslash, which double quotes take for an escape. Use single quotes."
        if node.style:
            return None
        if node.value in _NULLS:
            return "is YAML's word for nothing. Put it in single quotes if it is meant as text."
        line_end = self._text.find("\n", end.index)
        return unquoted_doubt(
            node.value, self._text[end.index : None if line_end < 0 else line_end]
        )
