"""Reads a decision from the keyboard, and never one that was typed before its question."""

import contextlib
import os
import select
import sys
import termios
import tty
from collections.abc import Iterator

from mailhold.cli import screen

# Longer than a double press, and than the pause before a key that is held down repeats.
QUIET_SECONDS = 0.7
_END_OF_INPUT = (b"", b"\x04")


def has_terminal(*, stderr: bool = False) -> bool:
    """Whether someone can both see what is printed there and answer it."""
    return all(
        s is not None and s.isatty() for s in (sys.stdin, sys.stderr if stderr else sys.stdout)
    )


def choose(question: str, keys: str, *, harmless: str) -> str:
    """One of `keys`. Only a `harmless` one may be typed ahead. Raises EOFError if input ends."""
    with _key_by_key() as terminal:
        typed = _wait_for_quiet(terminal, {key.encode() for key in keys if key in harmless})
        screen.say(f"{question} ", "bold", end="")
        # Several bytes at once are a paste or a special key, such as an arrow.
        while len(typed) != 1 or typed not in keys.encode():
            typed = _read(terminal)
    screen.say(typed.decode())
    return typed.decode()


def confirm(question: str, *, stderr: bool) -> bool:
    return line(f"{question} [y/N]", stderr=stderr).lower() in ("y", "yes")


def line(question: str, *, stderr: bool = False) -> str:
    with _key_by_key() as terminal:
        _wait_for_quiet(terminal, set())
    screen.say(f"{question} ", "bold", stderr=stderr, end="")
    return sys.stdin.readline().strip()


def _wait_for_quiet(terminal: int, harmless: set[bytes]) -> bytes:
    """Drops what is typed until the keyboard rests. Returns early with a harmless key."""
    while select.select([terminal], [], [], QUIET_SECONDS)[0]:
        if (typed := _read(terminal)) in harmless:
            return typed
    return b""


def _read(terminal: int) -> bytes:
    if (typed := os.read(terminal, 4096)) in _END_OF_INPUT:
        raise EOFError
    return typed


@contextlib.contextmanager
def _key_by_key() -> Iterator[int]:
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        yield terminal
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSANOW, before)
