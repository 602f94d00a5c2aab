"""Reads a judge's answer, and checks all that can be told from the answer alone. No I/O.

No error quotes a judge's prose, which may be a message's.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NoReturn

from mailhold.errors import Refused
from mailhold.followups.obligations import wording

MOST_BYTES = 2**20
KINDS = ("response", "action")
EFFORTS = ("minutes", "hours", "day", "multi_day")
_HIGHEST_RANK = 2**31 - 1
_MOST_DECISIONS, _MOST_PROBLEMS, _LONGEST_CURSOR = 1000, 10, 1000
_CURSOR_FIELDS = ("source", "scope", "value")
_FIELDS = ("version", "pass", "decisions", "cursor", "slice_id")
_DECISION_FIELDS = (
    *("source_id", "decision", "rank", "intent_gated", "title"),
    *("context", "urgency_reason", "kind", "est_effort"),
)


class Pass(StrEnum):
    INTAKE = "intake"
    REVIEW = "review"


class Verdict(StrEnum):
    CREATE = "CREATE"
    SKIP = "SKIP"
    KEEP_OPEN = "KEEP_OPEN"
    MARK_DONE = "MARK_DONE"


VERDICTS = {
    Pass.INTAKE: (Verdict.CREATE, Verdict.SKIP),
    Pass.REVIEW: (Verdict.KEEP_OPEN, Verdict.MARK_DONE),
}
RANKED = (Verdict.CREATE, Verdict.KEEP_OPEN)


class Malformed(Refused):
    """The envelope is not JSON. `obligations apply` exits with 2."""

    def __init__(self, why: str) -> None:
        super().__init__(f"malformed envelope: {why}")


class Rejected(Refused):
    """The envelope breaks a rule, and nothing was stored. `obligations apply` exits with 3."""

    def __init__(self, *problems: str) -> None:
        more = len(problems) - _MOST_PROBLEMS
        told = [*problems[:_MOST_PROBLEMS], *([f"And {more} more."] if more > 0 else [])]
        super().__init__(f"rejected envelope: {' '.join(told)}")


class Outdated(Rejected):
    """No fault of the judge's: things have changed since its slice."""


@dataclass(frozen=True, slots=True)
class Decision:
    source_id: str
    verdict: Verdict
    # By the names of the row's columns.
    judged: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Envelope:
    pass_: Pass
    decisions: list[Decision]
    cursor: dict[str, str] | None
    slice_id: object


def parse_envelope(raw: bytes | str) -> object:
    """The JSON value, for `apply_envelope`."""
    if len(raw) > MOST_BYTES:
        raise Rejected(f"It is larger than the {MOST_BYTES // 2**20} MiB allowed.")
    try:
        return json.loads(raw, object_pairs_hook=_each_key_once, parse_constant=_no_constant)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise Malformed(f"{place} is not JSON. Give one JSON object and nothing else.") from None
    except (ValueError, RecursionError):
        raise Malformed("it is not JSON in UTF-8. Give one JSON object and nothing else.") from None


def checked(given: object) -> Envelope:
    if not isinstance(given, dict):
        raise Rejected("It must be an object with version, pass and decisions.")
    problems = _unknown(given, _FIELDS)
    if type(given.get("version")) is not int or given["version"] != 1:
        problems.append("version must be the number 1.")
    if given.get("pass") not in tuple(Pass):
        problems.append('pass must be "intake" or "review".')
    if not isinstance(listed := given.get("decisions"), list) or len(listed) > _MOST_DECISIONS:
        problems.append("decisions must be a list, with one entry for each item of the slice.")
    if (cursor := given.get("cursor")) is not None and not _is_cursor(cursor):
        problems.append("cursor must have source, scope and value, each a short line of text.")
    if problems:
        raise Rejected(*problems)
    pass_, decisions = Pass(given["pass"]), []
    for number, entry in enumerate(given["decisions"], 1):
        try:
            decisions.append(_decision(entry, pass_))
        except ValueError as error:
            name = entry.get("source_id") if isinstance(entry, dict) else None
            problems.append(f"Decision {number} ({shown(name)}): {error}")
    ids = Counter(each.source_id for each in decisions)
    ranks = Counter(each.judged["batch_rank"] for each in decisions if each.verdict in RANKED)
    problems += [f"{shown(name)} is decided more than once." for name in ids if ids[name] > 1]
    problems += [f"The rank {rank} is given more than once." for rank in ranks if ranks[rank] > 1]
    if problems:
        raise Rejected(*problems)
    return Envelope(pass_, decisions, cursor, given.get("slice_id"))


def shown(name: object) -> str:
    return name if isinstance(name, str) and re.fullmatch(r"[\w:.-]{1,48}", name) else "?"


def _decision(entry: object, pass_: Pass) -> Decision:
    if not isinstance(entry, dict):
        raise ValueError("it must be an object.")
    if unknown := _unknown(entry, _DECISION_FIELDS):
        raise ValueError(unknown[0])
    if not (isinstance(source_id := entry.get("source_id"), str) and source_id):
        raise ValueError("it needs the source_id of an item of the slice.")
    if entry.get("decision") not in VERDICTS[pass_]:
        raise ValueError(f"in {pass_}, decision must be {' or '.join(VERDICTS[pass_])}.")
    for name, words in (("kind", KINDS), ("est_effort", EFFORTS)):
        if entry.get(name) not in (None, *words):
            raise ValueError(f"{name} must be null or one of {', '.join(words)}.")
    verdict = Verdict(entry["decision"])
    judged: dict[str, Any] = {"urgency_reason": wording.reason(entry.get("urgency_reason"))}
    if verdict in RANKED:
        if type(rank := entry.get("rank")) is not int or abs(rank) > _HIGHEST_RANK:
            raise ValueError("rank must be a whole number, such as 1.")
        if type(entry.get("intent_gated")) is not bool:
            raise ValueError("intent_gated must be true or false.")
        judged |= {name: entry.get(name) for name in ("intent_gated", "kind", "est_effort")}
        judged |= {"batch_rank": rank, "title": wording.title(entry.get("title"))}
        judged |= {"context": wording.context(entry.get("context"))}
    return Decision(source_id, verdict, judged)


def _unknown(given: dict[Any, Any], known: tuple[str, ...]) -> list[str]:
    return [
        f"There is no field {shown(name)}. Leave it out." for name in given if name not in known
    ]


def _is_cursor(cursor: object) -> bool:
    return (
        isinstance(cursor, dict)
        and cursor.keys() == set(_CURSOR_FIELDS)
        and all(
            isinstance(text, str) and 0 < len(text) <= _LONGEST_CURSOR and text.isprintable()
            for text in cursor.values()
        )
    )


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise Rejected("An object has one field twice.")
    return found


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)
