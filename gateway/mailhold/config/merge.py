"""Merges the layers with pydantic-settings, and says where a wrong value was written."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from mailhold.config.layer import Layer
from mailhold.config.schema import Document
from mailhold.config.written import KeyPath, dotted
from mailhold.errors import SettingsError

_MAX_PROBLEMS = 10


class Places:
    """Where the value in force was written."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers = layers

    def has(self, path: KeyPath) -> bool:
        return any(path in layer.places for layer in self._layers)

    def of(self, path: KeyPath) -> str:
        """The place of that key, or else of the nearest section around it."""
        for end in range(len(path), 0, -1):
            for layer in self._layers:
                if path[:end] in layer.places:
                    return layer.places[path[:end]]
        return "the settings"

    def describe(self, path: KeyPath, problem: str) -> str:
        return f"{self.of(path)}: {dotted(path)} {problem}."


def merge(layers: Sequence[Layer]) -> Document:
    """The first layer wins."""
    try:
        return _Merged(layers=layers)  # type: ignore[call-arg]
    except ValidationError as error:
        problems = error.errors(include_input=False)[:_MAX_PROBLEMS]
    places = Places(layers)
    raise SettingsError("\n".join(places.describe(p["loc"], _words(p)) for p in problems))


class _Merged(BaseSettings, Document):
    model_config = SettingsConfigDict()

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: Any, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The stock sources ignore typos, let the last duplicate win and alter passwords.
        layers = init_settings.init_kwargs["layers"]
        return tuple(InitSettingsSource(settings_cls, layer.data) for layer in layers)


def _words(problem: ErrorDetails) -> str:
    if problem["type"] == "missing":
        return "is missing"
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return message.partition(", unable to parse")[0]
