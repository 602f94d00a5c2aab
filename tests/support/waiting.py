"""Wait for a condition instead of sleeping."""

import asyncio
import inspect
import time

_PAUSE = 0.01


def until(condition, timeout=20):
    """Block until `condition()` is truthy and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise _never(condition, timeout, value)
        time.sleep(_PAUSE)
    if inspect.iscoroutine(value):
        value.close()
        raise TypeError("The condition is async: use `await eventually(...)`.")
    return value


async def eventually(condition, timeout=20):
    """Like `until`, but the event loop runs meanwhile and the condition may be async."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            raise _never(condition, timeout, value)
        await asyncio.sleep(_PAUSE)


def _never(condition, timeout, value):
    try:
        source = inspect.getsource(condition).strip()
    except (OSError, TypeError):
        source = repr(condition)
    return AssertionError(f"Still {value!r} after {timeout} s: {source}")
