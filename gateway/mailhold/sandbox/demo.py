"""A whole mail world on loopback: a mailbox, an SMTP server that relays nothing, and a home."""

import asyncio
import codecs
import contextlib
import os
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import yaml

from mailhold.approvals.playground import CustomerMail
from mailhold.config import Settings, load_settings
from mailhold.config.home import CONFIG_FILE
from mailhold.errors import MailholdError, Refused, SettingsError
from mailhold.message.wire import with_crlf
from mailhold.reviewer import Reviewer
from mailhold.sandbox import samples
from mailhold.sandbox.customer import Customer
from mailhold.sandbox.servers import EmbeddedImap, EmbeddedSmtp

UNDO_SECONDS = 3
# The embedded mailbox keeps everything in memory.
MOST_MAIL_BYTES = 200 * 2**20
_START_SECONDS = 30


def isolate_environment(home: Path) -> None:
    """From here on, whatever reads the settings in this process finds only the demo's."""
    for name in list(os.environ):
        if name.upper().startswith(("EMAIL_", "MAILHOLD_")):
            del os.environ[name]
    os.environ["MAILHOLD_HOME"] = str(home)


def read_mail_folder(folder: Path) -> list[bytes]:
    """Each .eml file in or below the folder, by name, as a server would hold it."""
    if not folder.is_dir():
        raise SettingsError(f"--mail: {folder} is not a folder. Give one that holds .eml files.")
    files = [
        file
        for file in sorted(folder.rglob("*"))
        # macOS leaves a ._ file beside each one that it copies to a foreign disk.
        if file.suffix.lower() == ".eml" and file.is_file() and not file.name.startswith("._")
    ]
    if not files:
        raise SettingsError(f"--mail: {folder} holds no .eml file. Save some mail there as .eml.")
    if sum(file.stat().st_size for file in files) > MOST_MAIL_BYTES:
        raise Refused(f"--mail: the demo takes {MOST_MAIL_BYTES >> 20} MiB at most. Give it less.")
    return [_as_on_the_wire(file) for file in files]


@contextlib.asynccontextmanager
async def world(
    home: Path, port: int | None, agent_label: str, on_arrival: Callable[[CustomerMail], None]
) -> AsyncIterator[tuple[Settings, Customer]]:
    """`on_arrival` hears of each mail that the SMTP server takes."""
    password = secrets.token_hex(16)
    async with EmbeddedImap(samples.SHOP, password) as imap:
        customer = Customer(imap, agent_label)
        async with EmbeddedSmtp(lambda mail: on_arrival(customer.receive(mail))) as smtp:
            # All on the account, where the EMAIL_ variables of another terminal do not reach.
            account = {
                "name": "demo",
                "address": samples.SHOP,
                "display_name": samples.SHOP_NAME,
                "password": password,
                "imap": {"host": imap.host, "port": imap.port, "security": "none"},
                "smtp": {"host": smtp.host, "port": smtp.port, "security": "none"},
                "release": "smtp",
                "allowed_senders": ["*"],
            }
            config = {
                "log_level": "warning",
                "platforms": {"email": {"suppress_outbound": True, "accounts": [account]}},
                "approvals": {"undo_seconds": UNDO_SECONDS, "web": {"port": _free_port(port)}},
            }
            (home / CONFIG_FILE).touch(0o600)
            (home / CONFIG_FILE).write_text(yaml.safe_dump(config, sort_keys=False))
            yield load_settings(home, {}), customer


async def until_watching(reviewer: Reviewer) -> None:
    """Mail that came any earlier would count as history, and get no draft."""
    deadline = asyncio.get_running_loop().time() + _START_SECONDS
    while not (account := (await reviewer.status()).accounts[0]).ok:
        if asyncio.get_running_loop().time() > deadline:
            raise MailholdError(f"The demo's mailbox did not start. {account.detail}")
        await asyncio.sleep(0.02)


def _as_on_the_wire(file: Path) -> bytes:
    raw = file.read_bytes()
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = raw.decode("utf-16", "replace").encode()
    if not (raw := raw.removeprefix(codecs.BOM_UTF8).lstrip()):
        raise SettingsError(f"--mail: {file} is empty. Save it again, or remove it.")
    return with_crlf(raw)


def _free_port(wanted: int | None) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted or 0)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise Refused(f"Port {wanted} cannot be used: {cause}. Leave --port out.") from None
