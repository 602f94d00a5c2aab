"""From the home and the environment to Settings."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import tzlocal

from mailhold.config import store_url
from mailhold.config.accounts import Account, AccountResolver
from mailhold.config.digest import digest_problems
from mailhold.config.home import (
    CONFIG_FILE,
    ENV_FILE,
    read_settings_file,
    resolve_home,
    unread_settings_files,
)
from mailhold.config.layer import Layer
from mailhold.config.merge import Places, merge
from mailhold.config.schema import ACCOUNTS, DEFAULT_ACCOUNT, EMAIL, Document, Email
from mailhold.config.settings import Settings, check_admission
from mailhold.config.switch import SWITCH_PATH, SWITCH_VARIABLES, read_switch, unset_switch_error
from mailhold.config.variable_names import variable_trees
from mailhold.config.variables import Variables
from mailhold.config.written import line_place
from mailhold.config.yaml_file import parse_yaml
from mailhold.errors import SettingsError


def load_settings(
    home: Path | str | None = None,
    environ: Mapping[str, str] | None = None,
    *,
    check_senders: bool = True,
    reads_only: bool = False,
) -> Settings:
    """Opens no connection, creates nothing, runs no command, and raises only SettingsError.

    With `reads_only`, an account needs no SMTP server just because the switch is not on.
    """
    environ = os.environ if environ is None else environ
    home = resolve_home(home or environ.get("MAILHOLD_HOME") or "~/.mailhold")
    try:
        settings = _load(home, environ, reads_only)
    except OSError as error:
        raise SettingsError(f"{error.filename or home} cannot be read: {error.strerror}.") from None
    except UnicodeEncodeError:
        raise SettingsError("A path in the settings is not ASCII. Use a UTF-8 locale.") from None
    if check_senders:
        check_admission(settings)
    return settings


def _load(home: Path, environ: Mapping[str, str], reads_only: bool) -> Settings:
    variables = (
        Variables.from_environment(environ),
        Variables.from_file(read_settings_file(home, ENV_FILE), home / ENV_FILE),
    )
    tree = parse_yaml(
        read_settings_file(home, CONFIG_FILE), partial(line_place, home / CONFIG_FILE)
    )
    givens = [source.get(name) for source in variables for name in SWITCH_VARIABLES]
    switch = read_switch(filter(None, [*givens, tree.at(*SWITCH_PATH)]))

    file_layer = Layer(tree, home, variables)
    has_default = (*ACCOUNTS, DEFAULT_ACCOUNT) in file_layer.places
    trees = variable_trees(variables, secret_names=file_layer.secret_names, has_default=has_default)
    layers = [*(Layer(tree, home, variables) for tree in trees), file_layer]
    document, places = merge(layers), Places(layers)

    if switch is None:
        _refuse_signs_of_holding(document, places, home)
    elif switch and document.approvals.chats:
        _require_explicit_release(document, places)
    _check_responder(document, places)
    if document.obligations.judge and not document.models:
        problem = "needs a model. Add one under models, with its base_url and name"
        raise SettingsError(places.describe(("obligations", "judge"), problem))
    if document.dossiers.suggest and not document.models:
        problem = "needs a model. Add one under models, with its base_url and name"
        raise SettingsError(places.describe(("dossiers", "suggest"), problem))
    email = document.platforms.email
    # The variables' account leads, so that adding one in the file does not change the default.
    keys = sorted(email.accounts, key=lambda key: has_default or key != DEFAULT_ACCOUNT)
    settings = Settings(
        home=home,
        timezone=document.timezone or _machine_timezone(),
        switch=switch,
        email=Email.model_construct(**{name: getattr(email, name) for name in Email.model_fields}),
        accounts=_accounts(keys, document, places, home, live=not (switch or reads_only)),
        approvals=document.approvals,
        doors=document.doors,
        limits=document.limits,
        handler=document.handler,
        archive=document.archive,
        loops=document.loops,
        dossiers=document.dossiers,
        models=document.models,
        responder=document.responder,
        digest=document.digest,
        obligations=document.obligations,
        triage=document.triage,
        log_level=document.log_level,
        log_format=document.log_format,
        metrics=document.metrics,
        alerts=document.alerts,
        store=_store(document, places, home),
    )
    for key, account in zip(keys, settings.accounts, strict=True):
        for problem in settings.team.problems(account.name):
            where = places.of((*ACCOUNTS, key, "approvals"))
            raise SettingsError(f"{where}: the account '{account.name}' {problem}.")
    if (chosen := settings.triage.accounts) is not None:
        names = [account.name for account in settings.accounts if account.mailbox]
        if not (chosen and set(chosen) <= set(names)):
            problem = f"must name accounts with a mailbox ({', '.join(names)}), or be left out"
            raise SettingsError(places.describe(("triage", "accounts"), problem))
    for key, problem in digest_problems(settings):
        raise SettingsError(places.describe(("digest", key), problem))
    return settings


def _store(document: Document, places: Places, home: Path) -> Path | store_url.DatabaseUrl:
    return store_url.location(document.store.url, home, f"{places.of(('store', 'url'))}: store.url")


def _first_chat(document: Document, places: Places) -> str:
    return places.of(("approvals", next(iter(document.approvals.chats))))


def _refuse_signs_of_holding(document: Document, places: Places, home: Path) -> None:
    accounts = document.platforms.email.accounts
    for path in [(*EMAIL, "release"), *((*ACCOUNTS, key, "release") for key in accounts)]:
        if places.has(path):
            raise unset_switch_error(f"release is set ({places.of(path)})")
    if document.approvals.chats:
        raise unset_switch_error(f"a chat channel is set up ({_first_chat(document, places)})")
    if any(door for _, door in document.doors):
        raise unset_switch_error(f"a door is set up ({places.of(('doors',))})")
    if document.responder:
        raise unset_switch_error(f"the responder is on ({places.of(('responder',))})")
    if unread := unread_settings_files(home):
        raise unset_switch_error(f"the home holds {unread[0]}, which is not read")


def _require_explicit_release(document: Document, places: Places) -> None:
    accounts = document.platforms.email.accounts
    on_every_account = accounts and all(places.has((*ACCOUNTS, key, "release")) for key in accounts)
    if not (on_every_account or places.has((*EMAIL, "release"))):
        raise SettingsError(
            f"{_first_chat(document, places)}: with a chat channel, platforms.email.release "
            "(EMAIL_RELEASE) must be set: smtp sends approved mail, drafts files it in the Drafts "
            "folder, and none posts cards that nobody can approve."
        )


def _check_responder(document: Document, places: Places) -> None:
    if document.responder is None:
        return
    if not document.models:
        problem = "needs a model. Add one under models, with its base_url and name"
        raise SettingsError(places.describe(("responder",), problem))
    chosen, entries = document.responder.accounts, document.platforms.email.accounts
    names = [entry.name if "name" in entry.model_fields_set else k for k, entry in entries.items()]
    if chosen is not None and not (chosen and set(chosen) <= set(names)):
        problem = f"must name some of the accounts ({', '.join(names)}), or be left out for all"
        raise SettingsError(places.describe(("responder", "accounts"), problem))


def _accounts(
    keys: Sequence[str], document: Document, places: Places, home: Path, *, live: bool
) -> tuple[Account, ...]:
    mailboxes: dict[tuple[object, ...], Account] = {}
    email, has_smtp_door = document.platforms.email, document.doors.submission is not None
    store = _store(document, places, home)
    for key in keys:
        resolver = AccountResolver(key, email.accounts[key], email, places)
        account = resolver.resolve(home, store, live=live, has_smtp_door=has_smtp_door)
        imap = account.mailbox
        login = (imap.host, imap.port, imap.username.lower()) if imap else (key,)
        mailbox = (account.address.lower(), *login)
        if (twin := mailboxes.setdefault(mailbox, account)) is not account:
            raise SettingsError(
                f"{places.of((*ACCOUNTS, key))}: the accounts '{twin.name}' and '{account.name}' "
                "are the same mailbox, so each mail would be answered twice. Keep one."
            )
    return tuple(mailboxes.values())


def _machine_timezone() -> str:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ZoneInfo(tzlocal.get_localzone_name() or "UTC").key
        except (KeyError, ValueError, OSError):
            return "UTC"
