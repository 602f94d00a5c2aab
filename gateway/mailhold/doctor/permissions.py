"""Whether other OS users can reach the secrets, the store or a copy of either."""

import contextlib
import os
import re
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from mailhold.config import Settings
from mailhold.config.home import CONFIG_FILE, ENV_FILE, read_settings_file, unread_settings_files
from mailhold.config.oauth import TOKEN_FOLDER
from mailhold.config.secret import FileSecret
from mailhold.config.store_url import DatabaseUrl
from mailhold.doctor.finding import Finding, Result

_OTHERS_ANYTHING = 0o077
_OTHERS_WRITE = 0o022
_SQLITE = b"SQLite format 3\0"
_WRITTEN_SECRET = re.compile(
    r"""(?m)^[^#\n]*\b(?:password|\w*token|api_key|client_secret|webhook)["']?:[ \t]*[^{\s#]"""
    r"|(?i:postgres\S*://(?:[^\s/@]*:[^\s/@]+@|\S*password=))"
)


def check_permissions(settings: Settings) -> list[Finding]:
    home = settings.home
    holds_secret = _WRITTEN_SECRET.search(read_settings_file(home, CONFIG_FILE))
    written = [*_store_files(settings), home / TOKEN_FOLDER, *_inside(home / TOKEN_FOLDER)]
    secrets = [home / ENV_FILE, *_secret_files(settings), *_keys(settings)]
    copies = [*unread_settings_files(home), *_store_copies(settings)]
    forbidden = {
        home: _OTHERS_ANYTHING,
        home / CONFIG_FILE: _OTHERS_ANYTHING if holds_secret else _OTHERS_WRITE,
        **dict.fromkeys([*written, *secrets, *copies], _OTHERS_ANYTHING),
    }
    found = {path: status for path in forbidden if (status := _status(path))}
    exposed = [path for path, status in found.items() if status.st_mode & forbidden[path]]
    above = dict.fromkeys(up for path in found for up in path.resolve().parents if up not in found)
    owner = found[home].st_uid if home in found else os.getuid()
    strays = [path for path in written if path in found and found[path].st_uid != owner]
    problems = [
        Finding("permissions", Result.WARNING, f"{problem} Run: {command} {_quoted(paths)}")
        for problem, command, paths in (
            ("Some files are open to other OS users.", "chmod go=", exposed),
            ("Anyone can swap what is in some folders.", "chmod o-w", [*filter(_is_shared, above)]),
            ("Some files have another owner than the home.", f"sudo chown {owner}", strays),
        )
        if paths
    ]
    closed = "The home, secrets and store are closed to others."
    return problems or [Finding("permissions", Result.OK, closed)]


def _quoted(paths: list[Path]) -> str:
    return shlex.join(map(str, paths))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _inside(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_shared(folder: Path) -> bool:
    """In a sticky one, such as /tmp, only a file's owner can replace it."""
    return folder.stat().st_mode & (stat.S_IWOTH | stat.S_ISVTX) == stat.S_IWOTH


def _store_files(settings: Settings) -> list[Path]:
    store = settings.store_path.resolve()
    return [store.with_name(store.name + ending) for ending in ("", "-wal", "-shm", "-journal")]


def _store_copies(settings: Settings) -> Iterator[Path]:
    """Named after the store, or any SQLite file beside it, in the home or one folder down."""
    store = settings.store_path.resolve()
    named = (path for path in _inside(store.parent) if path.name.startswith(store.name))
    yield from (path for path in named if path.suffix != ".lock")
    # Closing a file drops this process's locks on it, so the store's own are never opened.
    in_use = [path for path in _store_files(settings) if path.exists()]
    near = [*_inside(settings.home), *(p for sub in _inside(settings.home) for p in _inside(sub))]
    for path in [*near, *_inside(store.parent)]:
        with contextlib.suppress(OSError):
            if path.is_file() and not any(map(path.samefile, in_use)):
                with path.open("rb") as file:
                    if file.read(len(_SQLITE)) == _SQLITE:
                        yield path


def _secret_files(value: object) -> Iterator[Path]:
    """Wherever in the settings, so that a new kind of secret cannot be forgotten."""
    if isinstance(value, FileSecret):
        yield value.file
    elif isinstance(value, DatabaseUrl):
        yield from _secret_files(value.source)
    elif isinstance(value, BaseModel):
        yield from _secret_files([part for _, part in value])
    elif isinstance(value, dict):
        yield from _secret_files([*value.values()])
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _secret_files(part)


def _keys(settings: Settings) -> list[Path]:
    if (door := settings.doors.submission) is None:
        return []
    from mailhold.doors.submission.certificate import OWN_KEY

    return [settings.home / (door.key_file or door.cert_file or OWN_KEY)]
