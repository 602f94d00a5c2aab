"""The settings under `obligations`."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from mailhold.config import values
from mailhold.config.secret import Secret
from mailhold.config.section import Section

LARGEST_SLICE = 200


class SlackIntake(Section):
    token: Secret
    refresh_token: Secret | None = None
    client_id: values.FilledLine | None = None
    client_secret: Secret | None = None
    channels: tuple[values.FilledLine, ...] = ()
    exclude_senders: tuple[values.FilledLine, ...] = ()
    exclude_channels: tuple[values.FilledLine, ...] = ()
    budget: int = Field(default=10, ge=1, le=200)
    api_url: values.Url = "https://slack.com/api"

    @field_validator("channels", "exclude_senders", "exclude_channels")
    @classmethod
    def _comparable(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name.lstrip("#@").casefold() for name in names)

    @field_validator("api_url")
    @classmethod
    def _encrypted_unless_local(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme != "https" and not values.is_loopback(parts.hostname or ""):
            raise ValueError("must start with https://, since the token is sent there")
        return url

    @model_validator(mode="after")
    def _can_refresh(self) -> Self:
        if self.refresh_token and not (self.client_id and self.client_secret):
            raise ValueError("needs client_id and client_secret beside refresh_token")
        return self


class Obligations(Section):
    judge: values.Flag = False
    intake_slice: int = Field(default=25, ge=1, le=LARGEST_SLICE)
    review_batch: int = Field(default=15, ge=1, le=LARGEST_SLICE)
    intake_minutes: float = Field(default=30.0, ge=1, le=10_080)
    review_hours: float = Field(default=6.0, ge=0.1, le=720)
    slack: SlackIntake | None = None
