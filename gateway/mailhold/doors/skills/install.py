"""Puts the skills in an agent's runtime home, and touches nothing there that is not ours."""

import hashlib
import json
import os
import shlex
import tempfile
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from mailhold.doors.skills import TOOLS
from mailhold.followups.obligations import instructions

_SOURCE = Path(__file__).parent
# In each skill that we install: the digests of its files, which tell later whether it was edited.
_RECEIPT = ".mailhold.json"
_SCRIPT = "scripts/request.sh"
_LITTER = (".DS_Store",)


class Result(StrEnum):
    INSTALLED = "installed"
    UPDATED = "updated"
    CURRENT = "current"
    EDITED = "edited"
    FOREIGN = "foreign"


@dataclass(frozen=True, slots=True)
class Placed:
    path: Path
    result: Result


class Runtime:
    """One tool's runtime home."""

    def __init__(self, tool: str, home: Path) -> None:
        self._skills = home.expanduser().absolute() / TOOLS[tool].folder
        # Beside the skills, not among them, since people share their skills folder.
        self._saved = self._skills.parent / "mailhold"
        self.token_file = self._saved / "token"

    def install(self) -> list[Placed]:
        self._skills.mkdir(parents=True, exist_ok=True)
        placed = []
        for source in sorted(_SOURCE.glob("*/SKILL.md")):
            folder = self._skills / source.parent.name
            placed.append(Placed(folder, _place(folder, _files(source, folder))))
        return placed

    def save(self, token: str, url: str) -> None:
        self._saved.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, text in ((".gitignore", "*"), ("url", url), (self.token_file.name, token)):
            # Made with mode 0600, and moved over whatever is there, even a link.
            handle, temporary = tempfile.mkstemp(dir=self._saved)
            with os.fdopen(handle, "w") as file:
                file.write(f"{text}\n")
            Path(temporary).replace(self._saved / name)


def _files(source: Path, folder: Path) -> dict[str, bytes]:
    text = source.read_text("utf-8")
    text = text.replace("{{rules}}", (_SOURCE / "rules.md").read_text("utf-8").strip())
    text = text.replace("{{judging}}", instructions().strip().replace("\n## ", "\n### "))
    text = text.replace("{{request}}", f"sh {shlex.quote(str(folder / _SCRIPT))}")
    return {
        "SKILL.md": text.encode(errors="surrogateescape"),
        _SCRIPT: (_SOURCE / "request.sh").read_bytes(),
    }


def _place(folder: Path, files: dict[str, bytes]) -> Result:
    wanted = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    is_there = os.path.lexists(folder)
    if is_there:
        if (receipt := _receipt(folder)) is None:
            return Result.FOREIGN
        if _digests(folder) != receipt:
            return Result.EDITED
        if receipt == wanted:
            return Result.CURRENT
    # Written whole and then moved in, so that half a skill never passes for an edited one.
    with tempfile.TemporaryDirectory(prefix=".mailhold-", dir=folder.parent) as work:
        new = Path(work, "new")
        for name, content in {**files, _RECEIPT: json.dumps(wanted).encode()}.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(content)
        if is_there:
            folder.rename(Path(work, "old"))
        new.rename(folder)
    return Result.UPDATED if is_there else Result.INSTALLED


def _receipt(folder: Path) -> object:
    try:
        return None if folder.is_symlink() else json.loads((folder / _RECEIPT).read_bytes())
    except (OSError, ValueError):
        return None


def _digests(folder: Path) -> dict[str, str | None]:
    digests = {}
    for path in folder.rglob("*"):
        if path.name not in (_RECEIPT, *_LITTER) and (path.is_symlink() or not path.is_dir()):
            is_plain = path.is_file() and not path.is_symlink()
            digest = hashlib.sha256(path.read_bytes()).hexdigest() if is_plain else None
            digests[path.relative_to(folder).as_posix()] = digest
    return digests
