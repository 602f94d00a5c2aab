"""Checks of this machine: who can read the secrets, the store's health, and the page's port."""

import re
import shlex
import socket
from pathlib import Path

from mailhold.approvals.web.links import base_url
from mailhold.config import Secret, Settings
from mailhold.config.home import CONFIG_FILE, ENV_FILE, read_settings_file
from mailhold.config.secret import FileSecret
from mailhold.config.values import is_loopback
from mailhold.doctor.finding import Finding, Result
from mailhold.errors import StoreError
from mailhold.store import Store, Tx

_OTHERS_ANYTHING = 0o077
_OTHERS_WRITE = 0o022
_WRITTEN_SECRET = re.compile(
    r"""(?m)^[^#\n]*\b(?:password|(?:bot_|app_)?token)["']?:[ \t]*[^{\s#]"""
)


def check_permissions(settings: Settings) -> Finding:
    home = settings.home
    holds_secret = _WRITTEN_SECRET.search(read_settings_file(home, CONFIG_FILE))
    forbidden = {
        home: _OTHERS_ANYTHING,
        home / CONFIG_FILE: _OTHERS_ANYTHING if holds_secret else _OTHERS_WRITE,
        home / ENV_FILE: _OTHERS_ANYTHING,
        settings.store_path: _OTHERS_ANYTHING,
        **dict.fromkeys(_secret_files(settings), _OTHERS_ANYTHING),
    }
    exposed = [str(p) for p, bits in forbidden.items() if p.exists() and p.stat().st_mode & bits]
    if exposed:
        detail = f"Some files are open to other OS users. Run: chmod go= {shlex.join(exposed)}"
        return Finding("permissions", Result.WARNING, detail)
    return Finding("permissions", Result.OK, "The home, secrets and store are closed to others.")


async def check_store(store: Store) -> Finding:
    try:
        damage = await store.read(_damage)
    except StoreError as error:
        return Finding("store", Result.FAILED, str(error))
    if damage:
        return Finding(
            "store", Result.FAILED, f"{store.path} is damaged ({damage}). Restore a copy."
        )
    return Finding("store", Result.OK, f"{store.path} is sound.")


def check_web_port(settings: Settings, is_running: bool) -> Finding:
    web, url = settings.approvals.web, base_url(settings)
    if not is_running:
        family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
        try:
            socket.create_server((web.host, web.port), family=family).close()
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            detail = (
                f"The review page cannot listen on {web.host}:{web.port}: {cause}. "
                "Stop what has that port, or change approvals.web.port or approvals.web.host."
            )
            return Finding("web", Result.FAILED, detail)
    if not (is_loopback(web.host) or url.startswith("https://")):
        detail = (
            f"The review page is offered to other machines on {web.host} without TLS. "
            "Put an HTTPS proxy in front, and set approvals.web.url to its address."
        )
        return Finding("web", Result.WARNING, detail)
    state = "mailhold is running" if is_running else "The port is free"
    return Finding("web", Result.OK, f"{state}. The review page's address is {url}")


def _damage(tx: Tx) -> str | None:
    answer = str(tx.exec_driver_sql("PRAGMA quick_check(1)").scalar())
    return None if answer == "ok" else " ".join(answer.split())


def _secret_files(settings: Settings) -> list[Path]:
    servers = [server for account in settings.accounts for server in account.servers]
    secrets: list[Secret | None] = [server.password for server in servers]
    for chat in settings.approvals.chats.values():
        secrets += [value for _, value in chat if isinstance(value, Secret)]
    return [secret.file for secret in secrets if isinstance(secret, FileSecret)]
