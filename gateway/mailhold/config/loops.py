"""When an unanswered mail becomes an open loop, and whose mail never does."""

from pydantic import Field, field_validator

from mailhold.config import values
from mailhold.config.section import Section

_YEAR = 366 * 24


class Loops(Section):
    needs_reply_hours: float = Field(default=24, ge=0, le=_YEAR)
    waiting_hours: float = Field(default=72, ge=0, le=_YEAR)
    noise: tuple[values.Pattern, ...] = ()

    @field_validator("noise")
    @classmethod
    def _leaves_someone(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        if "*" in patterns:
            raise ValueError('cannot hold "*", which would hide every loop')
        return patterns
