"""Puts notes into `Mail/dossiers/`, and touches no file but those that it wrote, as it wrote them.

A note's front matter has a checksum of its text, its file name and the mailbox that it is of. So
an edit, a copy and another home's note all fail it, and the vault can move without any record.
"""

import contextlib
import hashlib
import os
import re
import secrets
import stat
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mailhold.errors import Refused

TREE = ("Mail", "dossiers")
_LARGEST_NOTE = 64 * 2**20
_SCRATCH = re.compile(r"\.mailhold-[0-9a-f]{32}\.tmp")
_HEAD = "---\nmailhold-file: {name}\nmailhold-checksum: sha256-"
_END_OF_HEAD = b"\n---\n"


@dataclass(frozen=True, slots=True)
class Outcome:
    folder: Path
    written: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # Files that stand where a note belongs, each with why it is not ours to replace.
    kept: dict[str, str] = field(default_factory=dict)
    # Edited notes of projects that are gone.
    left: list[str] = field(default_factory=list)

    def require_complete(self) -> None:
        if self.kept:
            reasons = "; ".join(f"{name} {why}" for name, why in self.kept.items())
            raise Refused(
                f"Not all dossiers in {self.folder} were written: {reasons}. Such a file is kept "
                "as it is. Move or rename it, and the next export writes the dossier."
            )


def write_notes(vault: Path, notes: Mapping[str, str], owners: Sequence[str]) -> Outcome:
    """Notes are of the first of `owners`. Any will do for old ones, as accounts come and go."""
    outcome = Outcome(vault.joinpath(*TREE))
    try:
        with _tree(vault) as descriptor:
            _Folder(descriptor, owners or [""], outcome).make_it_hold(notes)
    except OSError as error:
        raise Refused(
            f"Cannot export to {outcome.folder}: {error.strerror}. "
            "Check the folder's name and permissions, and the disk's free space."
        ) from None
    return outcome


@contextlib.contextmanager
def _tree(vault: Path) -> Iterator[int]:
    """The vault may be a link. What is in it may not, or mail could land anywhere."""
    vault.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        folder = os.open(vault, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, folder)
        for depth, name in enumerate(TREE, 1):
            with contextlib.suppress(FileExistsError):
                os.mkdir(name, dir_fd=folder)
            if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                path = vault.joinpath(*TREE[:depth])
                raise Refused(f"{path} is a link or a file, not a folder. Move or rename it.")
            folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            stack.callback(os.close, folder)
        yield folder


class _Folder:
    def __init__(self, descriptor: int, owners: Sequence[str], outcome: Outcome) -> None:
        self._at, self._owners, self._outcome = descriptor, owners, outcome

    def make_it_hold(self, notes: Mapping[str, str]) -> None:
        # Some file systems give a name back with its accents apart.
        with os.scandir(self._at) as entries:
            present = {unicodedata.normalize("NFC", each.name): each.name for each in entries}
        for name in sorted(present.keys() - notes.keys()):
            if self._clear_away(name, present[name]):
                del present[name]
        # They would be one file once the vault is synced to a Mac or to Windows.
        twins = {_caseless(name): name for name in sorted(present.keys() - notes.keys())}
        for name, text in notes.items():
            content = _sealed(self._owners[0], name, text.encode(errors="replace"))
            if name not in present and (twin := twins.get(_caseless(name))):
                self._outcome.kept[twin] = "was not written by mailhold"
            elif self._read(name) == content:
                self._outcome.unchanged.append(name)
            elif why := self._objection(name) or self._write(name, content):
                self._outcome.kept[name] = why
            else:
                self._outcome.written.append(name)

    def _clear_away(self, name: str, on_disk: str) -> bool:
        if _SCRATCH.fullmatch(name):
            os.unlink(on_disk, dir_fd=self._at)
            return True
        content = self._read(on_disk) if name.endswith(".md") and name.isprintable() else None
        if content is not None and self._is_ours(name, content):
            os.unlink(on_disk, dir_fd=self._at)
            self._outcome.removed.append(name)
            return True
        if content is not None and content.startswith(_HEAD.format(name=name).encode()):
            self._outcome.left.append(name)
        return False

    def _write(self, name: str, content: bytes) -> str | None:
        """Whole or not at all. Returns the objection, if one has come up meanwhile."""
        scratch = f".mailhold-{secrets.token_hex(16)}.tmp"
        descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=self._at)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
            if not (why := self._objection(name)):
                os.replace(scratch, name, src_dir_fd=self._at, dst_dir_fd=self._at)
            return why
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(scratch, dir_fd=self._at)

    def _objection(self, name: str) -> str | None:
        try:
            mode = os.lstat(name, dir_fd=self._at).st_mode
        except FileNotFoundError:
            return None
        if stat.S_ISLNK(mode):
            return "is a link"
        content = self._read(name) or b""
        if self._is_ours(name, content):
            return None
        if _HEAD.format(name=name).splitlines()[1].encode() in content:
            return "has been edited, or is of another mailbox"
        return "was not written by mailhold"

    def _read(self, name: str) -> bytes | None:
        """None for anything but a plain file that can be read."""
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if stat.S_ISREG(os.lstat(name, dir_fd=self._at).st_mode):
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                with os.fdopen(os.open(name, flags, dir_fd=self._at), "rb") as file:
                    return file.read(min(os.fstat(file.fileno()).st_size + 1, _LARGEST_NOTE))
        return None

    def _is_ours(self, name: str, content: bytes) -> bool:
        text = content.partition(_END_OF_HEAD)[2]
        return any(content == _sealed(owner, name, text) for owner in self._owners)


def _sealed(owner: str, name: str, text: bytes) -> bytes:
    checksum = hashlib.sha256(f"{owner}\n{name}\n".encode() + text).hexdigest()
    return f"{_HEAD.format(name=name)}{checksum}".encode() + _END_OF_HEAD + text


def _caseless(name: str) -> str:
    return unicodedata.normalize("NFC", name.upper().casefold())
