"""The settings, read from the environment and from `.env` and `config.yaml` in the home."""

from mailhold.config.accounts import Account, Server
from mailhold.config.home import make_home, resolve_home
from mailhold.config.load import load_settings
from mailhold.config.providers import PROVIDERS, Provider, provider_for
from mailhold.config.schema import Access, AdmitRule, Model, Release, Security
from mailhold.config.secret import Secret
from mailhold.config.settings import Mode, Settings, check_admission
from mailhold.config.switch import unset_switch_error

__all__ = [
    "PROVIDERS",
    "Access",
    "Account",
    "AdmitRule",
    "Mode",
    "Model",
    "Provider",
    "Release",
    "Secret",
    "Security",
    "Server",
    "Settings",
    "check_admission",
    "load_settings",
    "make_home",
    "provider_for",
    "resolve_home",
    "unset_switch_error",
]
