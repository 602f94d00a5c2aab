"""The switch that holds outgoing mail. Every doubt about it stops start-up."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

from mailhold.config.schema import EMAIL
from mailhold.config.values import FLAG_WORDS, parse_flag
from mailhold.config.written import Written
from mailhold.errors import SettingsError

SWITCH_PATH = (*EMAIL, "suppress_outbound")
SWITCH_VARIABLES = ("EMAIL_SUPPRESS_OUTBOUND", "MAILHOLD_PLATFORMS__EMAIL__SUPPRESS_OUTBOUND")
SWITCH_HINT = (
    "The switch is the variable EMAIL_SUPPRESS_OUTBOUND, or suppress_outbound directly under "
    "platforms.email in config.yaml."
)


def read_switch(givens: Iterable[Written]) -> bool | None:
    """On if any source says on, and None if none speaks. Every one has to be valid."""
    answers = []
    for given in givens:
        try:
            answers.append(parse_flag(given.value))
        except ValueError:
            raise SettingsError(
                f"{given.place}: the switch (EMAIL_SUPPRESS_OUTBOUND, or suppress_outbound) "
                f"must be {FLAG_WORDS}."
            ) from None
    return any(answers) if answers else None


def unset_switch_error(because: str) -> SettingsError:
    """`because` is a clause, such as "this home last ran with the switch on"."""
    return SettingsError(
        f"EMAIL_SUPPRESS_OUTBOUND is not set, but {because}. Set it (or "
        "platforms.email.suppress_outbound in config.yaml) to true to hold the agent's mail, "
        "or to false to send it without approval."
    )


def resembles_switch(name: str) -> bool:
    """Whether whoever wrote this name probably meant the switch."""
    letters = re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name[-200:]).lower())
    if re.fullmatch("(email|mailhold)+sup+res+(ed)?(out.*|send.*|e?mails?)?", letters):
        return True
    if SequenceMatcher(None, letters, "emailsuppressoutbound").ratio() >= 0.9:
        return True
    return _holds_roughly(letters, "suppress") and _holds_roughly(letters, "outbound")


def refuse_swallowed_switch(text: str, place: str) -> None:
    """An open quote, a lost line break or an indent can make the switch part of another value."""
    if re.search(r"suppress_outbound\s*[=:]", text, re.IGNORECASE):
        raise SettingsError(
            f"{place}: the switch has become part of this value, so it would not count. Look for "
            "an unclosed quote, a wrong indent, or a missing space or line break."
        )


def _holds_roughly(letters: str, word: str) -> bool:
    """Whether some stretch of the letters is the word, give or take two of its own."""
    matcher = SequenceMatcher(None, b=word)
    for start in range(max(1, len(letters) - len(word) + 3)):
        matcher.set_seq1(letters[start : start + len(word)])
        if matcher.quick_ratio() >= 0.75 and matcher.ratio() >= 0.75:
            return True
    return False
