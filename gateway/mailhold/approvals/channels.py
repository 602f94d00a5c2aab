"""Finds a chat channel by name. Each one's library is an extra, imported only where it is used."""

import importlib
from importlib.util import find_spec
from typing import cast

from mailhold.approvals.chat.channel import Channel
from mailhold.errors import SettingsError

_LIBRARIES = {
    "telegram": ("telegram", "python-telegram-bot"),
    "slack": ("slack_sdk", "slack-sdk"),
    "discord": ("discord", "discord.py"),
    "matrix": ("nio", "matrix-nio"),
}


def load_channel(name: str) -> Channel:
    module, library = _LIBRARIES[name]
    if find_spec(module) is None:
        raise SettingsError(
            f"approvals.{name} needs {library}, which is not installed. "
            f'Install mailhold with its extra: pip install ".[{name}]"'
        )
    return cast(Channel, importlib.import_module(f"mailhold.approvals.{name}"))
