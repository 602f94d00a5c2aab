"""Keeps a home's triage rules, memory/ and preferences level with the database.

Each home notes which version of a file it last shared. So an edit is told from a copy that is
merely behind, and an edit of such a copy overwrites nothing.
"""

import asyncio
import contextlib
import json
import os
import re
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import NoReturn

import structlog
from filelock import FileLock

from mailhold.config import Settings
from mailhold.errors import Refused, StoreError
from mailhold.private_files import replacing
from mailhold.store import Store, pages
from mailhold.store.pages import Page

log = structlog.get_logger()

LOOK_EVERY_SECONDS = 10.0
MEMORY = ("memory/", "policy/")
_RECORD = ".shared-pages.json"
_SHARED = re.compile(
    r"accounts/[^./][^/]*/rules\.md|policy/preferences\.md|memory/([^./][^/]*/)*[^./][^/]*\.(?i:md)"
)


def rules_of(account: str) -> tuple[str]:
    return (f"accounts/{account}/",)


async def level(settings: Settings, store: Store, folders: tuple[str, ...]) -> None:
    """Raises `Refused` if a file there was changed both here and elsewhere."""
    if store.path is None:
        await asyncio.to_thread(level_now, settings, store, folders)


@contextlib.asynccontextmanager
async def editing(
    settings: Settings, store: Store, folders: tuple[str, ...]
) -> AsyncIterator[None]:
    """Once this has ended without an error, every process can have the edit."""
    async with store.alone("pages", 30) if store.path is None else contextlib.nullcontext():
        await level(settings, store, folders)
        yield
        await level(settings, store, folders)


async def keep_level(settings: Settings, store: Store) -> NoReturn:
    told = None
    while True:
        try:
            await level(settings, store, ("accounts/", *MEMORY))
            told = None
        except Refused as error:
            if told != (told := str(error)):
                log.error("a file here is not shared", error=told)
        except StoreError:
            pass  # The outage is reported elsewhere.
        await asyncio.sleep(LOOK_EVERY_SECONDS)


def level_now(settings: Settings, store: Store, folders: tuple[str, ...]) -> None:
    record, problems = settings.home / _RECORD, []
    try:
        with FileLock(record.with_suffix(".lock"), mode=0o600):
            before = _read_record(record)
            shared = dict(before)
            for folder in folders:
                theirs = store.read_now(pages.digests, folder)
                for path in sorted({*theirs, *_paths(settings.home, folder)}):
                    if _SHARED.fullmatch(path):
                        try:
                            _level(settings, store, path, theirs.get(path), shared)
                        except Refused as error:
                            problems.append(str(error))
                        except OSError as error:
                            problems.append(_cannot(settings.home / path, error))
            if shared != before:
                with replacing(record) as stream:
                    stream.write(json.dumps(shared).encode())
    except OSError as error:
        raise Refused(_cannot(record, error)) from None
    if problems:
        raise Refused(" ".join(problems[:3]))


def _level(
    settings: Settings, store: Store, path: str, theirs: str | None, shared: dict[str, str]
) -> None:
    file = settings.home / path
    page = Page(file.read_bytes(), file.stat().st_mtime) if file.exists() else None
    ours, last = page.digest if page else "", shared.get(path, "")
    if ours == theirs:
        shared[path] = ours
        return
    is_blank = page is None or (not last and _is_template(settings, path, page.content))
    if theirs is None and is_blank:
        return
    if theirs is None or (theirs == last and (last or not is_blank)):
        if not store.write_now(pages.replace, path, theirs or "", page):
            raise Refused(f"{file} has just been changed on another machine. Try again.")
        shared[path] = ours
    elif is_blank or ours == last:
        newest = store.read_now(pages.get, path)
        if page and not is_blank and (newest is None or newest.modified < page.modified):
            # As after a restore of the database.
            aside = file.replace(file.with_name(f".{file.name}.before"))
            log.warning("a file was removed or rolled back elsewhere", kept_as=str(aside))
        _write(settings.home, path, newest)
        shared[path] = newest.digest if newest else ""
    else:
        raise Refused(
            f"{file} differs from the one in the database, which came from another machine. "
            "Move it out of the home, let mailhold fetch that one, and make your edit again."
        )


def _write(home: Path, path: str, page: Page | None) -> None:
    if page is None:
        (home / path).unlink(missing_ok=True)
        return
    for folder in reversed(Path(path).parents):
        (home / folder).mkdir(0o700, exist_ok=True)
    with replacing(home / path) as stream:
        stream.write(page.content)
    # A page of memory/ that gives no date is as old as its file.
    os.utime(home / path, (page.modified, page.modified))


def _paths(home: Path, folder: str) -> Iterator[str]:
    pattern = {"accounts/": "*/rules.md", "memory/": "**/*.[mM][dD]"}.get(folder, "*.md")
    return (file.relative_to(home).as_posix() for file in (home / folder).glob(pattern))


def _is_template(settings: Settings, path: str, content: bytes) -> bool:
    from mailhold.followups.memory.starter import template_of
    from mailhold.triage.files import template

    if path.startswith(MEMORY):
        return content == template_of(path)
    named = (it for it in settings.accounts if path.startswith(rules_of(it.name)))
    return any(content == template("rules.md", account).encode() for account in named)


def _read_record(file: Path) -> dict[str, str]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        return {}


def _cannot(file: Path, error: OSError) -> str:
    return f"{file} cannot be kept level with the database: {error.strerror}."
