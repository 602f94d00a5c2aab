"""One source's settings, checked against the schema's keys and made ready to merge."""

import re
import shlex
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_origin

from mailhold.config.home import absolute
from mailhold.config.keys import all_keys, is_section, item_of, keys_of
from mailhold.config.schema import DEFAULT_ACCOUNT, AccountEntry, Alias, Document, Doors
from mailhold.config.secret import CommandSecret, FileSecret, Secret, checked_secret
from mailhold.config.section import Section
from mailhold.config.switch import SWITCH_HINT, resembles_switch
from mailhold.config.variables import Variables
from mailhold.config.written import KeyPath, Written, dotted
from mailhold.config.yaml_file import parse_yaml
from mailhold.errors import SettingsError

_SECRET_FORMS = (
    "must be text, {file: PATH}, {env: NAME} or {command: PROGRAM ARGUMENTS}. "
    "Quote a secret that starts with { or ["
)


class Layer:
    def __init__(self, tree: Written, home: Path, variables: Sequence[Variables]) -> None:
        self._home = home
        self._variables = variables
        self.places: dict[KeyPath, str] = {}
        self.secret_names: set[str] = set()
        self.data = self._section(tree, Document, ())

    def _read(self, given: Written, kind: Any, path: KeyPath) -> Any:
        self.places[path] = given.place
        if kind is Secret:
            return self._secret(given, path)
        if is_section(kind):
            return self._section(given, kind, path)
        if get_origin(kind) is dict:
            return self._accounts(given, path)
        if get_origin(kind) is tuple:
            items = enumerate(_items(given, path))
            return [self._read(item, item_of(kind), (*path, index)) for index, item in items]
        if not isinstance(given.value, str):
            raise _wrong(given, path, "must be one value. Quote it if it starts with [ or {")
        if kind is Path:
            return absolute(given.value.strip(), self._home) if given.value.strip() else None
        return given.value

    def _section(self, given: Written, section: type[Section], path: KeyPath) -> dict[str, Any]:
        entries = given.value
        if section is Alias and isinstance(entries, str):
            entries = {"address": given}
        if entries == "":
            return {}
        keys = keys_of(section)
        if not isinstance(entries, dict):
            raise _wrong(given, path, f"must be 'key: value' lines, with keys {', '.join(keys)}")
        for key in entries:
            if key not in keys:
                raise _unknown_key(key, entries, keys, path)
        return {
            key: self._read(entry, keys[key], (*path, key))
            for key, entry in entries.items()
            # The name alone of a door, or of the responder, turns it on with its defaults.
            if section is Doors
            or key == "responder"
            or not (is_section(keys[key]) and entry.value == "")
        }

    def _accounts(self, given: Written, path: KeyPath) -> dict[str, Any]:
        if isinstance(given.value, dict):
            named = list(given.value.items())
        else:
            named = [(_account_name(entry), entry) for entry in _items(given, path)]
        accounts: dict[str, Any] = {}
        for name, entry in named:
            if not isinstance(entry.value, dict):
                raise _wrong(entry, path, "must be a list, each account starting with '- name:'")
            key = _folded(name)
            written_name = _account_name(entry) if entry.at("name") else name
            if not name[:1].isalnum() or _folded(written_name) != key:
                raise _wrong(
                    entry, path, "needs one name for each account, starting with a letter or digit"
                )
            if key in accounts:
                first = self.places[(*path, key)]
                raise _wrong(entry, path, f"has two accounts of one name (first at {first})")
            accounts[key] = self._read(entry, AccountEntry, (*path, key))
        return accounts

    def _secret(self, given: Written, path: KeyPath) -> Secret:
        label = f"{given.place}: {dotted(path)}"
        if isinstance(given.value, str):
            if given.doubt:
                raise SettingsError(f"{label} {given.doubt}")
            return Secret(checked_secret(given.value, label))
        forms = list(given.value.items()) if isinstance(given.value, dict) else []
        match [(form, source.value) for form, source in forms]:
            case [("file", str(file))] if file:
                secret = FileSecret(absolute(file, self._home), label)
                secret.reveal()
                return secret
            case [("env", str(name))]:
                return self._secret(self._variable(name, given, path), path)
            case [("command", command)] if arguments := _arguments(command):
                return CommandSecret(arguments, self._home, label)
        raise _wrong(given, path, _SECRET_FORMS)

    def _variable(self, name: str, given: Written, path: KeyPath) -> Written:
        self.secret_names.add(name)
        for source in self._variables:
            if (found := source.get(name)) and found.value:
                return found
        shown = name if re.fullmatch("[A-Z][A-Z0-9_]*", name) else "it names"
        raise _wrong(given, path, f"needs the variable {shown}. Set it in the environment or .env")


def _items(given: Written, path: KeyPath) -> list[Written]:
    """A list, or text that stands for one: `a, b`, or `[a, b]` as a variable may hold."""
    value = given.value
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = parse_yaml(value, lambda _: given.place).value
    if isinstance(value, dict):
        raise _wrong(given, path, "must be a list: start each entry with '- '")
    if isinstance(value, list):
        return value
    return [Written(part.strip(), given.place) for part in value.split(",") if part.strip()]


def _account_name(entry: Written) -> str:
    name = entry.at("name")
    return name.value if name and isinstance(name.value, str) else DEFAULT_ACCOUNT


def _folded(name: str) -> str:
    """As a variable spells it. This also keeps the accounts' folders apart on any file system."""
    return re.sub("[^a-z0-9]", "_", name.lower())


def _arguments(command: object) -> list[str]:
    if isinstance(command, list):
        words = [word.value for word in command]
        return words if all(isinstance(word, str) for word in words) else []
    try:
        return shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return []


def _wrong(given: Written, path: KeyPath, problem: str) -> SettingsError:
    return SettingsError(f"{given.place}: {dotted(path) or 'the file'} {problem}.")


def _unknown_key(
    key: str, entries: dict[str, Written], keys: dict[str, Any], path: KeyPath
) -> SettingsError:
    entry = entries[key]
    # A password can pass for a key: alone on a line, glued to its own key, or cut at a comma.
    beside_secret = any(
        keys.get(other) is Secret and entries[other].place == entry.place for other in entries
    )
    safe = re.fullmatch("[A-Za-z_.-]{1,60}", key) and entry.value != "" and not beside_secret
    word = key.lower().replace("-", "_")
    if resembles_switch(key):
        hint = SWITCH_HINT
    elif longer := [name for name in keys if name.startswith(f"{word}_")]:
        hint = f"Did you mean {' or '.join(longer)}?"
    elif homes := [name for name in all_keys() if name.endswith(f".{key}") or name == key]:
        hint = f"Did you mean {' or '.join(homes)}? Check the indent."
    elif close := get_close_matches(word, keys, n=1, cutoff=0.7):
        hint = f"Did you mean {close[0]}?"
    elif ":" in key:
        hint = "Put a space after the colon."
    else:
        hint = f"The keys there are {', '.join(keys)}."
    name = f" '{key}'" if safe else ""
    where = f"in {dotted(path)}" if path else "at the top level"
    return SettingsError(f"{entry.place}: unknown key{name} {where}. {hint}")
