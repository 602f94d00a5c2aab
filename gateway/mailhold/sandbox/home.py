"""A home whose only servers are the embedded ones, and which no outside setting reaches."""

import contextlib
import os
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from mailhold.config import Settings, load_settings
from mailhold.config.home import CONFIG_FILE
from mailhold.errors import Refused
from mailhold.sandbox.servers import EmbeddedImap, EmbeddedSmtp

HOST = "127.0.0.1"


def take_variables() -> dict[str, str]:
    """Remove all that could be a setting from the environment, and return it."""
    names = [name for name in os.environ if name.upper().startswith(("EMAIL_", "MAILHOLD_"))]
    return {name: os.environ.pop(name) for name in names}


def isolate_environment(home: Path) -> None:
    """From here on, whatever reads the settings in this process finds only this home's."""
    take_variables()
    os.environ["MAILHOLD_HOME"] = str(home)


def write_settings(
    home: Path, account: Mapping[str, str], imap: EmbeddedImap, smtp: EmbeddedSmtp, **sections: Any
) -> Settings:
    # All on the account, where the EMAIL_ variables of another terminal do not reach.
    entry = {
        **account,
        "imap": {"host": imap.host, "port": imap.port, "security": "none"},
        "smtp": {"host": smtp.host, "port": smtp.port, "security": "none"},
        "release": "smtp",
        "allowed_senders": ["*"],
    }
    # IDLE tells only of the inbox, and nobody here should wait long for a copy in Sent.
    email = {"suppress_outbound": True, "poll_interval": 1, "accounts": [entry]}
    config = {
        "log_level": "warning",
        "platforms": {"email": email},
        **sections,
    }
    (home / CONFIG_FILE).touch(0o600)
    (home / CONFIG_FILE).write_text(yaml.safe_dump(config, sort_keys=False))
    return load_settings(home, {})


@contextlib.contextmanager
def reserved_ports(*wanted: int | None) -> Iterator[Sequence[int]]:
    """Different ports, with a free one for each None."""
    if len(given := [port for port in wanted if port]) > len(set(given)):
        raise Refused("Two listeners were given the same port. Give each its own.")
    with contextlib.ExitStack() as stack:
        held = {port: stack.enter_context(_bound(port)) for port in given}
        sockets = [held[port] if port else stack.enter_context(_bound(0)) for port in wanted]
        ports = [each.getsockname()[1] for each in sockets]
        # Linux lets a listener share a port that is only bound, and gives it to nobody else.
        if sys.platform != "linux":
            stack.close()
        yield ports


def _bound(port: int) -> socket.socket:
    probe = socket.socket()
    try:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((HOST, port))
    except OSError as error:
        probe.close()
        raise Refused(
            f"Port {port} cannot be used: {error.strerror}. Leave it out to get a free one."
        ) from None
    return probe
