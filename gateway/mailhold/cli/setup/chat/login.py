"""The bot's login: from variables, else from prompts, else as config.yaml has it."""

from dataclasses import dataclass, field
from typing import Any

import typer

from mailhold.cli import screen
from mailhold.cli.setup.answers import validated
from mailhold.cli.setup.chat.existing import Existing
from mailhold.cli.setup.chat.services import SERVICES
from mailhold.config.secret import Secret, checked_secret
from mailhold.config.section import Section
from mailhold.config.variable_names import PREFIX
from mailhold.errors import SettingsError


@dataclass(frozen=True, slots=True)
class Login:
    settings: Section
    can_be_retyped: bool
    # What config.yaml lacks, by key, and the secrets that it will point to, by file.
    to_write: dict[str, Any] = field(repr=False)
    files: dict[str, str] = field(repr=False)


def gather_login(existing: Existing, refused: Login | None, *, may_ask: bool) -> Login:
    """Of a login that was just `refused`, only the secrets have to be typed again."""
    service, name = SERVICES[existing.name], existing.name
    values, new, missing, was_asked = {}, {}, [], False
    for key, about in service.login.model_fields.items():
        variable = f"{PREFIX}APPROVALS__{name}__{key}".upper()
        kind, value = about.rebuild_annotation(), existing.in_file.get(key)
        if key in existing.in_environment:
            value = new[key] = _checked(kind, existing.in_environment[key], variable)
        elif key in existing.in_env_file:
            screen.say(f"Using {variable} from {existing.home / '.env'}.", stderr=True)
            value = _checked(kind, existing.in_env_file[key], variable)
        elif may_ask and key in service.questions:
            was_asked, is_secret = True, about.annotation is Secret
            offer = getattr(refused.settings, key) if refused and not is_secret else value
            answer = _ask(service.questions[key], kind, offer, is_secret=is_secret)
            if answer is not value:
                value = new[key] = answer
        elif value is not None:
            value = _checked(kind, value, f"approvals.{name}.{key}")
        if value is not None:
            values[key] = value
        elif about.is_required():
            missing.append(variable)
    if missing:
        raise SettingsError(
            f"The bot's login needs {' and '.join(missing)} in the environment, or a terminal to "
            "ask on. Nothing was changed."
        )
    files = {}
    for key, value in new.items():
        if isinstance(value, Secret):
            file = f"secrets/{name}-{key.replace('_', '-')}"
            new[key], files[file] = {"file": file}, f"{value.reveal()}\n"
    return Login(service.login(**values), was_asked, new, files)


def _ask(question: str, kind: Any, current: Any, *, is_secret: bool) -> Any:
    """`current` itself if the person keeps it."""
    if current is not None:
        question += f" (Enter keeps {'the saved one' if is_secret else current})"
    while True:
        default = None if current is None else ""
        text = typer.prompt(question, default, hide_input=is_secret, show_default=False, err=True)
        try:
            if current is not None and not text.strip():
                _checked(kind, current, "That")
                return current
            return _checked(
                kind, Secret(checked_secret(text, "That")) if is_secret else text, "That"
            )
        except SettingsError as error:
            screen.note(str(error))


def _checked(kind: Any, value: Any, source: str) -> Any:
    return value if isinstance(value, Secret) else validated(kind, value, source)
