"""Sets one value in YAML text, and leaves every other character where it is.

A round trip through a YAML library would retype a password such as 012345, and move comments.
"""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

import yaml

from mailhold.config.written import KeyPath, Written, dotted
from mailhold.config.yaml_file import parse_yaml
from mailhold.errors import SettingsError


def with_value(text: str, path: KeyPath, value: Any) -> str:
    """`value` is text, or lists and mappings of text."""
    for key in reversed(path):
        value = {key: value}
    wanted = _merged(_meaning(text), value, len(path))
    text = text if text.endswith("\n") or not text else f"{text}\n"
    root = yaml.compose(text, yaml.BaseLoader)
    if isinstance(root, yaml.MappingNode):
        text = _put(text, root, value, len(path))
    else:
        text += _block(value, len(path), 0).lstrip("\n") + "\n"
    with contextlib.suppress(SettingsError):
        if _meaning(text) == wanted:
            return text
    raise SettingsError(
        f"{dotted(path)} cannot be set without changing something else in config.yaml, as happens "
        "with YAML's anchors. Set it by hand."
    )


def inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key}: {inline(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    is_plain = re.fullmatch(r"-?\w[\w/-]*", value) and value.lower() != "null"
    return str(value) if is_plain else "'" + value.replace("'", "''") + "'"


def _put(text: str, node: yaml.MappingNode, change: Mapping[str, Any], depth: int) -> str:
    """`change` has one key at each of `depth` levels."""
    [(name, value)] = change.items()
    for key, old in node.value:
        if key.value != name:
            continue
        if depth > 1 and isinstance(old, yaml.MappingNode):
            return _put(text, old, value, depth - 1)
        new = f": {inline(value)}"
        if depth > 1 and not node.flow_style:
            new = ":" + _block(value, depth - 1, key.start_mark.column + 2)
        return text[: key.end_mark.index] + new + text[_end(text, old) :]
    if node.flow_style:
        at = node.start_mark.index + 1
        return text[:at] + inline(change)[1:-1] + ", " * bool(node.value) + text[at:]
    at = text.index("\n", _end(text, node))
    return text[:at] + _block(change, depth, node.value[0][0].start_mark.column) + text[at:]


def _block(change: Mapping[str, Any], depth: int, indent: int) -> str:
    [(name, value)] = change.items()
    rest = _block(value, depth - 1, indent + 2) if depth > 1 else f" {inline(value)}"
    return f"\n{' ' * indent}{name}:{rest}"


def _end(text: str, node: yaml.Node) -> int:
    """PyYAML's own mark for a block lies behind the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style and node.value:
        last = node.value[-1]
        return max(_end(text, part) for part in (last if isinstance(last, tuple) else [last]))
    return len(text[: node.end_mark.index].rstrip())


def _merged(old: Any, change: Any, depth: int) -> Any:
    if depth == 0:
        return change
    [(name, value)], old = change.items(), old if isinstance(old, dict) else {}
    return {**old, name: _merged(old.get(name), value, depth - 1)}


def _meaning(text: str) -> Any:
    def plain(given: Written) -> Any:
        if isinstance(given.value, dict):
            return {key: plain(item) for key, item in given.value.items()}
        return [*map(plain, given.value)] if isinstance(given.value, list) else given.value

    return plain(parse_yaml(text, lambda line: f"config.yaml, line {line}"))
