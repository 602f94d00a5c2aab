"""Changes to settings files that people keep by hand."""

import contextlib
import io
import os
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from mailhold.config.written import UNDECODABLE, read_text
from mailhold.errors import SettingsError


def text_of(file: Path, *, or_latin_1: bool = False) -> str:
    text = read_text(file) if os.path.lexists(file) else ""
    if UNDECODABLE not in text:
        return text
    if or_latin_1:
        return file.read_text("latin-1")
    raise SettingsError(f"{file} is not UTF-8, so changing it would damage it. Save it as UTF-8.")


def parsed(file: Path) -> dict[str, Any]:
    try:
        document = yaml.safe_load(text_of(file))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        place = f"{file}, line {mark.line + 1}" if mark else file
        raise SettingsError(f"{place}: this is not valid YAML. Mend it first.") from None
    if not isinstance(document, dict | None):
        raise SettingsError(f"{file} must hold keys and values. Mend it first.")
    return document or {}


def edited(file: Path, change: Callable[[Any], None]) -> str:
    """The file's text after the change. Comments stay, unless keeping them alters the meaning."""
    text, wanted = text_of(file), parsed(file)
    try:
        change(wanted)
    except TypeError as error:
        raise SettingsError(f"{file}: {error} Mend it first.") from None
    if wanted == parsed(file):
        return text
    editor, result = YAML(), io.StringIO()
    editor.preserve_quotes, editor.width = True, 2**20
    editor.indent(mapping=2, sequence=4, offset=2)
    with contextlib.suppress(YAMLError, yaml.YAMLError), warnings.catch_warnings(action="ignore"):
        if (document := editor.load(text)) is None:
            result.write(text and f"{text.rstrip()}\n")
            document = {}
        change(document)
        editor.dump(document, result)
        if yaml.safe_load(result.getvalue()) == wanted:
            return result.getvalue()
    return yaml.safe_dump(wanted, sort_keys=False, allow_unicode=True)


def section(document: Any, *keys: str, kind: type = dict) -> Any:
    """The mapping or list under these keys, made if it is absent."""
    for depth, key in enumerate(keys, 1):
        wanted = kind if depth == len(keys) else dict
        if document.get(key) is None:
            document[key] = wanted()
        document = document[key]
        if not isinstance(document, wanted):
            shape = "be a list" if wanted is list else "hold keys and values"
            raise TypeError(f"{'.'.join(keys[:depth])} must {shape}.")
    return document


def write(file: Path, content: bytes) -> None:
    """Whole or not at all. A file keeps its mode and owner, and a new one is private."""
    file = file.resolve()
    if file.exists() and file.read_bytes() == content:
        return
    descriptor, name = tempfile.mkstemp(prefix=".mailhold-", dir=file.parent)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            if file.exists():
                os.fchmod(descriptor, file.stat().st_mode & 0o777)
            give_away(descriptor, like=file if file.exists() else file.parent)
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)
        Path(name).replace(file)
    finally:
        Path(name).unlink(missing_ok=True)


def give_away(made: Path | int, *, like: Path) -> None:
    """Root installs for two other users, mailhold's and Hermes'."""
    if os.geteuid() == 0:
        owner = like.stat()
        os.chown(made, owner.st_uid, owner.st_gid, follow_symlinks=isinstance(made, int))
