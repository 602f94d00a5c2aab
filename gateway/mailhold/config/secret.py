"""Passwords and tokens, which show themselves only when asked."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from mailhold.config.written import NOT_UTF8, UNDECODABLE, read_text
from mailhold.errors import SettingsError

MASK = "********"
COMMAND_TIMEOUT_SECONDS = 30.0

# Emoji and some scripts need these two; other invisible characters come from pasting.
_JOINERS = dict.fromkeys((0x200C, 0x200D))


class Secret:
    def __init__(self, value: str) -> None:
        self._value = value

    def reveal(self) -> str:
        """The secret itself. May block on a file or a command, and raise SettingsError."""
        return self._value

    def __repr__(self) -> str:
        return f"Secret({MASK})"

    def __str__(self) -> str:
        return MASK


class FileSecret(Secret):
    """Read at each use, so that a rotated secret needs no restart."""

    def __init__(self, file: Path, label: str) -> None:
        self.file = file
        self._label = label

    def reveal(self) -> str:
        try:
            text = read_text(self.file)
        except SettingsError as error:
            raise SettingsError(f"{self._label}: {error}") from None
        return checked_secret(text.strip("\n"), f"{self._label}, read from {self.file},")


class CommandSecret(Secret):
    """The first line that a program prints, which is how password managers answer."""

    def __init__(self, arguments: Sequence[str], home: Path, label: str) -> None:
        self._arguments = arguments
        self._home = home
        self._label = label

    def reveal(self) -> str:
        first_line = self._run().decode("utf-8-sig", "replace").partition("\n")[0]
        return checked_secret(first_line.removesuffix("\r"), f"{self._label}, from its command,")

    def _run(self) -> bytes:
        # The arguments and both outputs may hold the secret, so no error repeats them.
        try:
            done = subprocess.run(
                self._arguments,
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=COMMAND_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            problem = f"gave no answer in {COMMAND_TIMEOUT_SECONDS:g} seconds"
        except (OSError, ValueError) as error:
            problem = f"could not start ({getattr(error, 'strerror', 'bad argument')})"
        else:
            if done.returncode == 0:
                return done.stdout
            problem = f"exited with status {done.returncode}"
        raise SettingsError(
            f"{self._label}: its command {problem}. Try it by hand in {self._home}; "
            "it runs without a shell."
        )


def checked_secret(text: str, label: str) -> str:
    if not text.strip():
        problem = "is empty. Fill it in."
    elif UNDECODABLE in text:
        problem = NOT_UTF8
    elif re.search(r"[\x00-\x1f\x7f]", text):
        problem = (
            "holds a line break or a control character. Keep it on one line; if it has a "
            "backslash, use single quotes, not double ones."
        )
    elif not text.translate(_JOINERS).isprintable():
        problem = "holds a no-break space or an invisible character, as pasted text may. Retype it."
    else:
        return text
    raise SettingsError(f"{label} {problem}")
