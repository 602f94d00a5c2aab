"""Writes to an account's folder that a crash or a second writer cannot spoil."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mailhold.errors import Refused


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and waits for any other writer in it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Refused(f"Cannot write in {folder}: {error.strerror}.") from None


def replace(path: Path, content: bytes) -> None:
    """All at once. A link stays a link, and a new file is for its owner alone."""
    path = path.resolve()
    unfinished = path.with_name(f".{path.name}.new")
    with open(unfinished, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if path.exists():
        shutil.copymode(path, unfinished)
    unfinished.replace(path)
