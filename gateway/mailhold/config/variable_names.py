"""Which setting each variable stands for."""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from mailhold.config.keys import all_keys
from mailhold.config.schema import ACCOUNTS, DEFAULT_ACCOUNT, EMAIL, Document
from mailhold.config.switch import SWITCH_VARIABLES
from mailhold.config.values import parse_flag
from mailhold.config.variables import Variables
from mailhold.config.written import Written
from mailhold.errors import SettingsError

PREFIX = "MAILHOLD_"
ALLOW_ALL = "EMAIL_ALLOW_ALL_USERS"
ALLOWED_USERS = "EMAIL_ALLOWED_USERS"

# Any of these brings the account "default" into being.
LOGIN_VARIABLES = {
    "EMAIL_ADDRESS": ("address",),
    "EMAIL_PASSWORD": ("password",),
    "EMAIL_IMAP_HOST": ("imap", "host"),
    "EMAIL_IMAP_PORT": ("imap", "port"),
    "EMAIL_IMAP_SECURITY": ("imap", "security"),
    "EMAIL_SMTP_HOST": ("smtp", "host"),
    "EMAIL_SMTP_PORT": ("smtp", "port"),
    "EMAIL_SMTP_SECURITY": ("smtp", "security"),
}
# These belong to that account if there is one, and else to platforms.email.
POLICY_VARIABLES = {
    ALLOWED_USERS: "allowed_senders",
    ALLOW_ALL: "allowed_senders",
    "EMAIL_TRUST_FROM_HEADER": "trust_from_header",
    "EMAIL_AUTHSERV_ID": "authserv_id",
    "EMAIL_CA_FILE": "ca_file",
}
PLATFORM_VARIABLES = {"EMAIL_POLL_INTERVAL": "poll_interval", "EMAIL_RELEASE": "release"}

_DEFAULT = (*ACCOUNTS, DEFAULT_ACCOUNT)
# The last three are what agents' clients and Kubernetes call this service's address.
_NOT_SETTINGS = {PREFIX + word for word in ("HOME", "TOKEN", "URL", "HOST", "PORT")}

_Assignment = tuple[tuple[str, ...], Written]


def variable_trees(
    sources: Sequence[Variables], *, secret_names: Collection[str], has_default: bool
) -> list[Written]:
    """Each source's variables in config.yaml's shape, without the switch.

    `secret_names` are those that an {env: NAME} reads. They need mean nothing by themselves.
    """
    assigned = [[*_prefixed(source, secret_names)] for source in sources]
    has_default = (
        has_default
        or any(path[: len(_DEFAULT)] == _DEFAULT for found in assigned for path, _ in found)
        or any(_first(sources, name) for name in LOGIN_VARIABLES if name not in secret_names)
    )
    paths: dict[str, tuple[str, ...]] = {
        name: (*EMAIL, key) for name, key in PLATFORM_VARIABLES.items()
    }
    if has_default:
        paths |= {name: (*_DEFAULT, *keys) for name, keys in LOGIN_VARIABLES.items()}
    for name, key in POLICY_VARIABLES.items():
        paths[name] = (*(_DEFAULT if has_default else EMAIL), key)
    allows_all = _allows_all(sources)
    for source, found in zip(sources, assigned, strict=True):
        for name, path in paths.items():
            given = _first([source], name)
            if given and name != ALLOW_ALL:
                found.append((path, given))
            elif given and given is allows_all:
                found.append((path, Written("*", given.place)))
    return [_tree(found) for found in assigned]


def _first(sources: Sequence[Variables], name: str) -> Written | None:
    """An empty EMAIL_ variable is unset, as a template's unfilled line or Compose leaves it."""
    givens = (source.get(name) for source in sources)
    return next((given for given in givens if given and str(given.value).strip()), None)


def _allows_all(sources: Sequence[Variables]) -> Written | None:
    """As in Hermes, a list of users wins over allowing all."""
    given = _first(sources, ALLOW_ALL)
    if given is None:
        return None
    try:
        allowed = parse_flag(given.value)
    except ValueError as error:
        raise SettingsError(f"{given.place}: {error}.") from None
    return given if allowed and not _first(sources, ALLOWED_USERS) else None


def _prefixed(source: Variables, secret_names: Collection[str]) -> Iterator[_Assignment]:
    for name in source.names():
        if not name.upper().startswith(PREFIX) or name in (*_NOT_SETTINGS, *SWITCH_VARIABLES):
            continue
        path = tuple(name[len(PREFIX) :].lower().split("__"))
        if len(path) > 1 or path[0] in Document.model_fields:
            if given := source.get(name):
                yield path, given
        elif name not in secret_names and (meant := _probably_meant(path[0])):
            raise SettingsError(f"{source.place(name)}: not a setting. Did you mean {meant}?")


def _probably_meant(words: str) -> str | None:
    """The variable of the setting that these words nearly spell, or spell the end of."""
    names = {
        "_" + key.replace(".", "_"): PREFIX + key.replace(".", "__").upper()
        for key in all_keys()
        if "[" not in key
    }
    words = "_" + re.sub("[^a-z0-9]+", "_", words)
    close = get_close_matches(words, names, n=1, cutoff=0.9)
    return next(
        (names[key] for key in (*close, *names) if key in close or key.endswith(words)), None
    )


def _tree(assignments: list[_Assignment]) -> Written:
    root: dict[str, Written] = {}
    for path, given in assignments:
        section = root
        for key in path[:-1]:
            parent = section.setdefault(key, Written({}, given.place))
            if not isinstance(parent.value, dict):
                raise _clash(given, parent)
            section = parent.value
        if (earlier := section.setdefault(path[-1], given)) != given:
            raise _clash(given, earlier)
    return Written(root, "the variables")


def _clash(one: Written, other: Written) -> SettingsError:
    return SettingsError(f"{one.place} and {other.place} set the same thing differently. Keep one.")
