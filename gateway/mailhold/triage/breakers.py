"""The circuit breakers: each stops one account's run. No I/O."""

from collections.abc import Collection, Sequence
from enum import StrEnum

from mailhold.errors import Refused
from mailhold.spans import counted
from mailhold.triage.values import Decision, Failure, Rules

ALWAYS_ALLOWED_REMOVALS = 3


class Breaker(StrEnum):
    CONNECTION = "connection"
    SCAN = "scan"
    UNVERIFIED = "unverified"
    BATCH = "batch"
    SHARE = "share"
    BAD_OUTPUT = "bad-output"
    RECURRING = "recurring"
    # A first silence of the model. It fails the run, and lets rules and headers act.
    NO_ANSWER = "no-answer"
    # Anything else, such as rules that cannot be read.
    ERROR = "error"


class Tripped(Refused):
    def __init__(self, breaker: Breaker, why: str) -> None:
        super().__init__(why)
        self.breaker = breaker


def against_an_empty_scan(on_server: int, listed: int, withheld: int) -> Tripped | None:
    """Finding nothing to do is a success only if the whole inbox was seen."""
    if withheld:
        why = f"The server does not hand over {counted(withheld, 'mail')} in the inbox."
    elif on_server and not listed:
        why = f"The server counts {counted(on_server, 'mail')} in the inbox, and lists none."
    else:
        return None
    return Tripped(Breaker.SCAN, f"{why} Look at the inbox in your mail program.")


def by_size(
    rules: Rules, plan: Sequence[Decision], inbox_size: int, command: str
) -> Tripped | None:
    """The two that the owner may lift for one run, by adding a flag to `command`."""
    if len(plan) > rules.batch_size:
        return Tripped(
            Breaker.BATCH,
            f"The batch has {len(plan):,} mails, and rules.md allows {rules.batch_size:,}. "
            "Ask for fewer, raise its batch size, or add --force.",
        )
    leaving = sum(decision.action.removes for decision in plan)
    # Without the rounding, 29% of 100 would be 28.
    most = max(ALWAYS_ALLOWED_REMOVALS, int(round(rules.removal_share * inbox_size, 6)))
    if leaving > most:
        return Tripped(
            Breaker.SHARE,
            f"{leaving:,} of the inbox's {inbox_size:,} mails would leave it, and the limit is "
            f"{most:,} ({rules.removal_share:.0%}). That is usual at a first clean-up or after a "
            f"new rule. See the list with `{command} --dry-run`. If it is right, run "
            f"`{command} --force` once. All of it can be undone.",
        )
    return None


def by_readers(plan: Sequence[Decision], before: Collection[Failure]) -> Tripped | None:
    """`before` has the failures of the last run that asked a model."""
    if again := [each for each in plan if each.failure in before]:
        return Tripped(Breaker.RECURRING, f"As in the run before, {_failing(again)}")
    if bad := [each for each in plan if each.failure and each.failure.is_bad_output]:
        return Tripped(Breaker.BAD_OUTPUT, f"An answer was thrown away: {_failing(bad)}")
    return None


def by_silence(plan: Sequence[Decision]) -> Tripped | None:
    silent = [each for each in plan if each.failure]
    return Tripped(Breaker.NO_ANSWER, f"Not all was read: {_failing(silent)}") if silent else None


def _failing(failed: Sequence[Decision]) -> str:
    return (
        f"the model failed on {counted(len(failed), 'mail')}, kept in the inbox. "
        f"{failed[0].reason} Check `models` in config.yaml."
    )
