"""Asks each model one small question that holds no mail, and reads the responder's instructions."""

import asyncio
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from mailhold.config import Model, Settings
from mailhold.config.values import is_loopback
from mailhold.doctor.finding import Finding, Result
from mailhold.doors.responder import instructions
from mailhold.errors import SettingsError
from mailhold.model import ModelError, Models


class _Greeting(BaseModel):
    word: Literal["hello"]


async def check_models(settings: Settings) -> list[Finding]:
    found = list(await asyncio.gather(*map(_model, settings.models)))
    return [*found, _instructions(settings)] if settings.responder else found


async def _model(model: Model) -> Finding:
    try:
        await Models([model]).ask("This is a test.", 'Set "word" to "hello".', _Greeting)
    except ModelError as error:
        return Finding("model", Result.FAILED, str(error))
    address = urlsplit(model.base_url)
    works = f"{model.name} at {address.netloc} answers in the form asked for."
    if is_loopback(address.hostname or ""):
        return Finding("model", Result.OK, works)
    if address.scheme == "https":
        return Finding("model", Result.OK, f"{works} Mail that it is asked about goes there.")
    return Finding("model", Result.WARNING, f"{works} Mail goes there unencrypted. Use https.")


def _instructions(settings: Settings) -> Finding:
    file = instructions.file_of(settings)
    try:
        instructions.write_template(settings)
        text = instructions.read(settings)
    except SettingsError as error:
        return Finding("responder", Result.FAILED, str(error))
    if instructions.is_template(text):
        detail = f"{file} is still the template. Write in it who you are and what may be said."
        return Finding("responder", Result.WARNING, detail)
    return Finding("responder", Result.OK, f"It follows {file}.")
