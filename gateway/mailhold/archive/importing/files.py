"""Finds the mail in the files and folders that were named."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from mailhold.archive.importing import filing, mbox, rows
from mailhold.archive.importing.filing import Filing
from mailhold.archive.importing.formats import (
    EMLX_LENGTH,
    SNIFFED_BYTES,
    Format,
    format_of,
    hint_for,
)
from mailhold.archive.importing.found import FIELD, Found, Skip, gather, pieces
from mailhold.archive.importing.mapping import ColumnMapping
from mailhold.errors import Refused
from mailhold.message.incoming import RawMail

_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class _File:
    path: Path
    size: int
    # What the folders around it say.
    filed: Filing
    in_maildir: bool = False


@dataclass(slots=True)
class Files:
    paths: Sequence[Path]
    mapping: ColumnMapping | None
    most_bytes: int
    store_path: Path
    total_bytes: int = 0
    read_bytes: int = 0
    # The first few files that could not be read, each with the cause.
    failures: list[str] = field(default_factory=list)

    def check(self) -> None:
        """Refuse a wrong path or mapping before anything is stored."""
        formats = [self._check(path) for path in self.paths]
        if self.mapping and Format.SQLITE not in formats:
            raise Refused("--mapping is for an SQLite file, and none was named. Leave it out.")
        self.total_bytes = sum(file.size for file in self._all())

    def mail(self) -> Iterator[Found | Skip]:
        for file in self._all():
            before = self.read_bytes
            try:
                for source, filed in self._read(file):
                    yield _judged(source, filed)
            except OSError as error:
                if len(self.failures) < _MOST_NAMED:
                    self.failures.append(f"{file.path} cannot be read: {error.strerror}.")
                yield Skip.UNREADABLE
            self.read_bytes = before + file.size

    def _check(self, path: Path) -> Format | None:
        try:
            if path.is_dir():
                self._check_folder(path)
                return None
            path.stat()
            if not path.is_file():
                raise Refused(f"{path} is not a file or a folder. Save the mail to a file first.")
            if self._is_store(path):
                raise Refused(f"{path} is this home's own store. Name the mail to import.")
            start = _start_of(path)
        except OSError as error:
            raise Refused(f"{path} cannot be read: {error.strerror}.") from None
        if (found := format_of(start, path.name)) is None:
            raise Refused(f"{path} is not mail. {hint_for(start)}")
        if found is Format.SQLITE:
            rows.check(path, self.mapping)
        return found

    def _check_folder(self, path: Path) -> None:
        if (path / "cur").is_dir():
            return
        for file in self._walk(path, None, set()):
            try:
                if format_of(_start_of(file.path), file.path.name) not in (None, Format.SQLITE):
                    return
            except OSError:
                return
        raise Refused(f"{path} holds no mail. {hint_for(b'')}")

    def _all(self) -> Iterator[_File]:
        for path in self.paths:
            if path.is_dir():
                yield from self._walk(path, self._by_name(path), set())
            else:
                yield _File(path, path.stat().st_size, None)

    def _by_name(self, folder: Path) -> Filing:
        filed = filing.by_folder(
            folder.resolve().name if folder.name in ("", "..") else folder.name
        )
        # Named alone, it was asked for, and not swept in by a wildcard.
        return None if isinstance(filed, Skip) and list(self.paths) == [folder] else filed

    def _walk(self, folder: Path, filed: Filing, seen: set[Path]) -> Iterator[_File]:
        if (real := folder.resolve()) in seen:
            return
        seen.add(real)
        try:
            names = sorted(path.name for path in folder.iterdir())
        except OSError:
            # Reading it fails too, and is reported.
            yield _File(folder, 0, filed)
            return
        in_maildir = real.name in ("cur", "new") and (real.parent / "cur").is_dir()
        for name in names:
            path = folder / name
            try:
                status = path.stat()
            except OSError:
                yield _File(path, 0, filed)
                continue
            if stat.S_ISDIR(status.st_mode) and not (name == "tmp" and "cur" in names):
                yield from self._walk(path, filing.strongest([filed, filing.by_folder(name)]), seen)
            elif not stat.S_ISREG(status.st_mode) or self._is_store(path):
                continue
            elif in_maildir:
                flagged = filing.strongest([filed, filing.by_maildir_flags(name)])
                yield _File(path, status.st_size, flagged, in_maildir=True)
            else:
                yield _File(path, status.st_size, filed)

    def _is_store(self, path: Path) -> bool:
        """Never opened: closing one of the store's files would drop this process's locks on it."""
        if path.is_symlink():
            path = path.resolve()
        store = self.store_path
        return path.name.startswith(store.name) and path.parent.resolve() == store.parent.resolve()

    def _read(self, file: _File) -> Iterator[tuple[Found | Skip, Filing]]:
        with file.path.open("rb") as opened:
            status = os.fstat(opened.fileno())
            size, changed_at = status.st_size, datetime.fromtimestamp(status.st_mtime, UTC)
            start = opened.read(SNIFFED_BYTES)
            found = Format.MAIL if file.in_maildir else format_of(start, file.path.name)
            if found is Format.MBOX:
                yield from self._mbox(file, opened, mbox.first_entry(start) or 0, size, changed_at)
            elif found is Format.MAIL:
                yield _one(gather(pieces(opened, 0, size), self.most_bytes, changed_at)), file.filed
            elif found is Format.EMLX and file.path.name.endswith(".partial.emlx"):
                yield Skip.PARTIAL, file.filed
            elif found is Format.EMLX and (length := EMLX_LENGTH.match(start)):
                parts = pieces(opened, length.end(), length.end() + int(length[1]))
                yield _one(gather(parts, self.most_bytes, changed_at)), file.filed
            elif found is Format.SQLITE and self.mapping and file.path in self.paths:
                before = self.read_bytes
                for row in rows.read(file.path, self.mapping, self.most_bytes, changed_at):
                    self.read_bytes = before + int(size * row.progress)
                    yield row.found, row.filed
            elif found is not Format.EMPTY:
                yield Skip.NOT_MAIL, None

    def _mbox(
        self, file: _File, opened: BinaryIO, start: int, size: int, changed_at: datetime
    ) -> Iterator[tuple[Found | Skip, Filing]]:
        before, filed = self.read_bytes, filing.strongest([file.filed, self._by_name(file.path)])
        for entry in mbox.entries(opened, start, size):
            source = gather(entry.parts, self.most_bytes, entry.written_at or changed_at)
            self.read_bytes = before + entry.end
            yield _one(source), filed


def _one(source: RawMail) -> Found | Skip:
    return Found(source) if FIELD.match(source.raw) else Skip.NOT_MAIL


def _judged(found: Found | Skip, filed: Filing) -> Found | Skip:
    if isinstance(found, Skip):
        return found
    filed = filing.strongest([filed, filing.by_header(found.source.raw)])
    if isinstance(filed, Skip):
        return filed
    return Found(found.source, filed == "sent", found.is_rebuilt)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(SNIFFED_BYTES)
