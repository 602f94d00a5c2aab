"""Finds the function that `--agent` names."""

import importlib
import inspect
import traceback
from pathlib import Path
from typing import cast

from mailhold.agent.handler import Handler
from mailhold.errors import SettingsError


def load_handler(name: str) -> Handler:
    module_name, _, function_name = name.partition(":")
    words = [*module_name.split("."), *function_name.split(".")]
    if not all(word.isidentifier() for word in words) or _is_file_name(module_name):
        raise SettingsError(
            f"--agent takes MODULE:FUNCTION, not {name!r}. For the function reply in "
            "bots/agent.py, set PYTHONPATH=bots and give agent:reply."
        )
    found = _imported(module_name)
    where = getattr(found, "__file__", None) or module_name
    for attribute in function_name.split("."):
        if not hasattr(found, attribute):
            raise SettingsError(f"--agent: {where} has no {function_name}.")
        found = getattr(found, attribute)
    if not _takes_an_event(found):
        raise SettingsError(
            f"--agent: {name} must be a function of one argument, as in "
            f"`async def {words[-1]}(event)`, that returns the reply's text or None."
        )
    return cast(Handler, found)


def _is_file_name(module_name: str) -> bool:
    return module_name.endswith(".py") and Path(module_name).is_file()


def _imported(name: str) -> object:
    try:
        return importlib.import_module(name)
    except SettingsError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise SettingsError(_not_found(name)) from None
        raise SettingsError(f"--agent: importing {name} raised {_described(error)}") from None


def _not_found(name: str) -> str:
    here = Path(*name.split("."))
    if here.with_suffix(".py").is_file() or (here / "__init__.py").is_file():
        hint = "It is in the working directory, which is not searched: set PYTHONPATH=."
    else:
        hint = "Set PYTHONPATH to the folder that holds it."
    return f"--agent: no module {name} is on PYTHONPATH. {hint}"


def _described(error: BaseException) -> str:
    """With the line of the module itself that led to it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
    return f"{type(error).__name__}{place}: {error}"


def _takes_an_event(candidate: object) -> bool:
    if not callable(candidate) or inspect.isclass(candidate):
        return False
    try:
        inspect.signature(candidate).bind(None)
    except TypeError:
        return False
    except ValueError:
        # Compiled functions may have no signature to check.
        pass
    return True
