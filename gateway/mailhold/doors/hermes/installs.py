"""What mailhold's home keeps of each install: where it went, and Hermes' files from before."""

import json
import tempfile
from pathlib import Path

from mailhold import clock
from mailhold.doors.hermes import files
from mailhold.doors.hermes.home import HermesHome
from mailhold.errors import SettingsError

_FOLDER = "hermes"


def record_file(home: Path) -> Path:
    return home / _FOLDER / "homes.json"


def recorded(home: Path) -> dict[str, str]:
    """The agent's name, by Hermes home."""
    file = record_file(home)
    try:
        return {str(k): str(v) for k, v in json.loads(files.text_of(file) or "{}").items()}
    except (ValueError, AttributeError):
        raise SettingsError(
            f"{file} is damaged. Delete it, revoke Hermes' token and install again."
        ) from None


def record(home: Path, hermes: HermesHome, name: str) -> None:
    homes = recorded(home) | {str(hermes.path): name}
    _folder(home)
    files.write(record_file(home), (json.dumps(homes, indent=2) + "\n").encode())


def back_up(home: Path, hermes: HermesHome) -> Path:
    prefix = f"backup-{clock.now():%Y%m%d-%H%M%S}-"
    backup = Path(tempfile.mkdtemp(prefix=prefix, dir=_folder(home)))
    files.give_away(backup, like=home)
    for file in (hermes.env_file, hermes.config_file):
        if file.exists():
            files.write(backup / file.name, file.read_bytes())
    return backup


def _folder(home: Path) -> Path:
    (home / _FOLDER).mkdir(0o700, exist_ok=True)
    files.give_away(home / _FOLDER, like=home)
    return home / _FOLDER
