"""A limit on a request's JSON. Checking a million values would hold up every door."""

from typing import Any

MOST_VALUES = 10_000


def bounded(given: Any) -> Any:
    unseen, count = [given], 0
    while unseen:
        value = unseen.pop()
        if isinstance(value, dict | list):
            count += len(value)
            if count > MOST_VALUES:
                raise ValueError(f"must have at most {MOST_VALUES:,} fields and list items")
            unseen += value.values() if isinstance(value, dict) else value
    return given
