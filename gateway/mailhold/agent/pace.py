"""Each agent's rate limit, shared by all doors. A minute's requests may come in one burst."""

import math

from mailhold import clock
from mailhold.errors import TooMany
from mailhold.store.agents import Grant


class Pace:
    def __init__(self) -> None:
        # For each agent, how much of its allowance was in use, and when.
        self._used: dict[str, tuple[float, float]] = {}

    def count(self, grant: Grant) -> None:
        now, per_second = clock.now().timestamp(), grant.per_minute / 60
        used, at = self._used.get(grant.name, (0, now))
        used = max(0, min(used, grant.per_minute) - max(0, now - at) * per_second) + 1
        if used > grant.per_minute:
            wait = math.ceil((used - grant.per_minute) / per_second)
            raise TooMany(
                f"This agent may make {grant.per_minute:,} requests a minute. Try again in "
                f"{wait} s, or give it a higher --rate.",
                retry_after=wait,
            )
        self._used[grant.name] = (used, now)
