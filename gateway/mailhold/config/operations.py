"""What tells an operator how the service is doing: metrics and alerts."""

from typing import Self

from pydantic import Field, model_validator

from mailhold.config import values
from mailhold.config.secret import Secret
from mailhold.config.section import Section


class Metrics(Section):
    host: values.Host = "127.0.0.1"
    port: values.Port = 8763
    token: Secret | None = None

    @model_validator(mode="after")
    def _open_only_locally(self) -> Self:
        if self.token is None and not values.is_loopback(self.host):
            raise ValueError("needs a token, since its host is not a loopback address")
        return self


class Alerts(Section):
    down_minutes: float = Field(default=5.0, gt=0, le=7 * 24 * 60)
    min_free_bytes: values.Size = 500 * 2**20
