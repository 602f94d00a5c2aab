"""When to poll, and when to mention the same mail again. No I/O."""

from datetime import datetime, timedelta

from mailhold import tasks
from mailhold.agent.notifying import Notifier, Outcome

# Mail that comes in a burst makes one wake-up.
SECONDS_BETWEEN_POLLS = 1.0
SECONDS_AFTER_BUSY = 5.0
_LONGEST_AFTER_FAILURE = 300
_LONGEST_REMINDER = 24 * 3600


def next_poll(notifier: Notifier, interval: int, *, has_new_mail: bool) -> datetime:
    last = notifier.polls[0] if notifier.polls else None
    seconds: float = interval
    if notifier.failures:
        seconds = tasks.backoff(notifier.failures, _LONGEST_AFTER_FAILURE)
    elif has_new_mail:
        was_busy = last is not None and last.outcome is Outcome.BUSY
        seconds = min(interval, SECONDS_AFTER_BUSY if was_busy else SECONDS_BETWEEN_POLLS)
    return max(notifier.since, last.at if last else notifier.since) + timedelta(seconds=seconds)


def next_reminder(notifier: Notifier, interval: int) -> datetime:
    """After 2, 4, 8… intervals, up to a day."""
    seconds = min(interval * 2 ** min(notifier.repeats, 20), max(interval, _LONGEST_REMINDER))
    return (notifier.woken_at or notifier.since) + timedelta(seconds=seconds)
