"""Drafts replies with a language model, for people who have no agent of their own."""

import asyncio
from typing import Literal, Self

import structlog
from pydantic import BaseModel, model_validator

from mailhold.agent.built_in import Conversation, Outcome
from mailhold.config import Settings
from mailhold.doors.responder import instructions, prompt
from mailhold.model import Models

log = structlog.get_logger()

_WITHHELD = "The responder does not answer withheld mail. Release its text, then ask again."


# The reason comes first, so that a model has thought before it decides.
class Verdict(BaseModel):
    reason: str
    decision: Literal["reply", "no_reply"]
    body: str | None = None

    @model_validator(mode="after")
    def _reply_says_something(self) -> Self:
        if self.decision == "reply" and not (self.body or "").strip():
            raise ValueError("a reply needs a body")
        return self


class Responder:
    def __init__(self, settings: Settings) -> None:
        """Raises `SettingsError` if the owner's instructions cannot be used."""
        if instructions.write_template(settings):
            file = instructions.file_of(settings)
            log.warning("wrote instructions for the responder; make them your own", file=file)
        instructions.read(settings)
        self._settings = settings
        self._models = Models(settings.models)

    async def __call__(self, conversation: Conversation) -> Outcome:
        mail = conversation.mail
        if mail.withheld:
            return Outcome(None, _WITHHELD)
        owners = await asyncio.to_thread(instructions.read, self._settings)
        answer = await self._models.ask(
            prompt.task(self._settings, conversation, owners),
            prompt.data(conversation, self._settings.zone),
            Verdict,
        )
        verdict = answer.value
        log.info(
            "the responder decided",
            ref=mail.ref,
            decision=verdict.decision,
            model=answer.model,
            input_tokens=answer.usage.input_tokens,
            output_tokens=answer.usage.output_tokens,
        )
        note = " ".join([*prompt.unseen(mail), *verdict.reason.split()])
        return Outcome(verdict.body if verdict.decision == "reply" else None, note)
