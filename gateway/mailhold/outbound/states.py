"""A draft's life as one table. What is not in it cannot happen."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    HELD = "held"
    APPROVED = "approved"
    SENDING = "sending"
    SENT = "sent"
    FILED = "filed"
    FAILED = "failed"
    UNKNOWN = "unknown"
    REJECTED = "rejected"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    SUPERSEDED = "superseded"


class Step(StrEnum):
    """What moves a draft. The value is the action's name in the audit log."""

    APPROVE = "approve"
    REJECT = "reject"
    EXPIRE = "expire"
    WITHDRAW = "withdraw"
    SUPERSEDE = "supersede"
    UNDO = "undo"
    WARN = "warn"
    RETRACT = "retract"
    LAPSE = "lapse"
    CLAIM = "claim"
    DEFER = "defer"
    SEND = "send"
    FILE = "file"
    FAIL = "fail"
    DOUBT = "doubt"
    RETRY = "retry"
    # By a person, or by a courier that had fallen silent and reports late.
    CONFIRM_SENT = "confirm-sent"
    CONFIRM_FILED = "confirm-filed"
    CONFIRM_NOT_SENT = "confirm-not-sent"
    FIND_IN_SENT = "find-in-sent"
    # It comes from a backup, and may have left after that was made.
    RESTORE = "restore"


@dataclass(frozen=True, slots=True)
class Outcome:
    """How an attempt ended: the step to take, and the server's answer or the reason."""

    step: Step
    detail: str
    # Seconds for which the whole account must send nothing, since it is over a limit.
    account_waits: int = 0


TRANSITIONS: dict[State, dict[Step, State]] = {
    State.HELD: {
        Step.RESTORE: State.UNKNOWN,
        Step.APPROVE: State.APPROVED,
        Step.REJECT: State.REJECTED,
        Step.EXPIRE: State.EXPIRED,
        Step.WITHDRAW: State.WITHDRAWN,
        Step.SUPERSEDE: State.SUPERSEDED,
        # A new round, since it has a new warning or the first of two approvals was taken back.
        Step.WARN: State.HELD,
        Step.RETRACT: State.HELD,
        # After a person wrongly said "not sent" and retried. Likewise in the next state.
        Step.FIND_IN_SENT: State.SENT,
    },
    State.APPROVED: {
        Step.RESTORE: State.UNKNOWN,
        Step.CLAIM: State.SENDING,
        Step.UNDO: State.HELD,
        Step.LAPSE: State.HELD,
        Step.WITHDRAW: State.WITHDRAWN,
        Step.FIND_IN_SENT: State.SENT,
    },
    State.SENDING: {
        Step.RESTORE: State.UNKNOWN,
        Step.SEND: State.SENT,
        Step.FILE: State.FILED,
        Step.FAIL: State.FAILED,
        Step.DOUBT: State.UNKNOWN,
        Step.DEFER: State.APPROVED,
    },
    State.UNKNOWN: {
        Step.CONFIRM_SENT: State.SENT,
        Step.CONFIRM_FILED: State.FILED,
        Step.CONFIRM_NOT_SENT: State.FAILED,
        Step.FIND_IN_SENT: State.SENT,
    },
    State.FAILED: {
        Step.RESTORE: State.UNKNOWN,
        Step.RETRY: State.HELD,
        Step.REJECT: State.REJECTED,
        Step.FIND_IN_SENT: State.SENT,
    },
    State.REJECTED: {Step.RETRY: State.HELD, Step.RESTORE: State.UNKNOWN},
    State.EXPIRED: {Step.RETRY: State.HELD, Step.RESTORE: State.UNKNOWN},
    State.SENT: {},
    State.FILED: {},
    State.WITHDRAWN: {},
    State.SUPERSEDED: {},
}


def next_state(state: State, step: Step) -> State | None:
    return TRANSITIONS[state].get(step)
