"""How drafts and errors become SMTP replies. 4xx asks the client to try again, and 5xx not to."""

from mailhold.agent.drafting import shown_to_agent
from mailhold.errors import (
    Forbidden,
    MailholdError,
    Refused,
    TooLarge,
    TooMany,
    UnknownToken,
    discreetly,
)
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State

_LONGEST = 500
_CODES: tuple[tuple[type[MailholdError], str], ...] = (
    (UnknownToken, "530 5.7.0"),
    (Forbidden, "550 5.7.1"),
    (TooLarge, "552 5.3.4"),
    (TooMany, "451 4.7.0"),
    (Refused, "554 5.6.0"),
    (MailholdError, "451 4.3.0"),
)
# In any other state the mail is ours to see through, and a client must not send it again.
_GOES_NOWHERE = (State.FAILED, State.REJECTED, State.EXPIRED, State.WITHDRAWN)


def about(draft: Draft) -> str:
    """Ends with the state and the id, such as `held as 3f9a1c20b7e4`."""
    code = "554 5.0.0" if draft.state in _GOES_NOWHERE else "250 2.0.0"
    words = reply(code, f"{shown_to_agent(draft)['notice']} {draft.error or ''}")
    ending = f" Draft {draft.state} as {draft.id}"
    return words[: _LONGEST - len(ending)] + ending


def refusal(error: MailholdError) -> str:
    return reply(next(code for kind, code in _CODES if isinstance(error, kind)), discreetly(error))


def reply(code: str, words: str) -> str:
    """One line of ASCII, whatever the words quote."""
    line = " ".join(words.split())
    escaped = "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in line[:_LONGEST])
    return f"{code} {escaped}"[:_LONGEST]
