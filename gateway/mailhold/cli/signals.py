"""Keeps SIGINT and SIGTERM waiting until a command is ready for them."""

import signal

STOP = (signal.SIGINT, signal.SIGTERM)


def hold() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP)


def release() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP)
