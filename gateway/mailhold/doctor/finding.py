"""What one check found, and how long a check may take."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from mailhold.errors import MailholdError

PATIENCE_SECONDS = 10.0


class Result(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    result: Result
    # What was found, and the fix if one is needed.
    detail: str
    account: str | None = None

    def about(self, account: str) -> Self:
        return replace(self, account=account)


@contextlib.asynccontextmanager
async def in_time(who: str, hint: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield
    except TimeoutError:
        raise MailholdError(f"{who} gave no answer in {PATIENCE_SECONDS:g} s. {hint}") from None
