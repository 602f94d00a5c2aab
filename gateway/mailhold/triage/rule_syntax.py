"""One line of rules.md: a rule or a setting. `ValueError` says what is wrong with it."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from mailhold.triage.markdown import CODE_SPAN
from mailhold.triage.patterns import comparable_subject, read_address
from mailhold.triage.values import Action, Field

MAX_BATCH_SIZE = 10_000
REASON = "reason"

_ANY_FIELD = "sender/domain/subject"
_FIELDS = {
    **dict.fromkeys(("sender", "senders", "from", "address"), Field.SENDER),
    **dict.fromkeys(("domain", "domains"), Field.DOMAIN),
    **dict.fromkeys(("subject", "subjects", "subject contains"), Field.SUBJECT),
}
_SETTINGS = {
    "display name": "display_name",
    "batch size": "batch_size",
    "maximum inbox removal percentage per run": "removal_share",
    "promotional action": "promotional_action",
    "alert delivery": "",
}
_LABEL = re.compile(r"([*_`]*+)([^\W\d_][\w /-]{1,50}?)([*_`]*+)\s*[:：]")
_REASON = re.compile(r"(?:^|(?<=[\s,;(|—–-]))[*_`]*+reason[*_`]*+\s*[:：][*_]*", re.IGNORECASE)
_QUOTED = re.compile(
    rf"""[*_]*+(?:{CODE_SPAN.pattern}|["“„«](?P<double>[^"“”»]++)["”“»]"""
    r"""|['‘](?P<single>.+?)['’](?!\w))[*_]*+"""
)
_EMPHASIS = re.compile(r"(\*{1,2}|_{1,2})([^*_].*?)\1")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_LINK = re.compile(r"\[([^\[\]]+)\]\((?:mailto:|https?://)[^()]*\)")
_NAMED = re.compile(r"[^<>@]*<([^<>]+)>")
_WORD = re.compile(r"[^\s,;]+")
_AND = re.compile(r"\s*(?:[,;]\s*(?:or\s+)?|or\s+)?")
_REMARK = re.compile(r"\s(?:[-—–#]|//)+\s|\s\(")
_OPENS_REMARK = ("-", "—", "–", "#", "(", "//", ":")
_EXCEPTION = re.compile(r"\W*(?:unless|except|but|only|if|when|not)\b", re.IGNORECASE)
_ADDRESS_SIGN = re.compile(r"@[^\W_]|\w@")
_FIELD_SIGN = re.compile(r"\b(?:sender|domain|subject|from)[*_`]*\s*[:：=]", re.IGNORECASE)
_WILDCARD = re.compile(r"(?<!\*)\*(?!\*)|^/.+/i?$|^\^")
_NOTHING = re.compile(r"[(\[*_`]*(?:none(?: yet)?|n/a|empty|\.\.\.|…)[.)\]*_`]*", re.IGNORECASE)
_SHARE = re.compile(r"(\d{1,3}(?:[.,]\d+)?)\s*(%|percent|per cent)?")
_OUR_FILES = (".md", ".yaml")
_MOST_WORDS_IN_A_SERIES = 3
_AROUND = "`\"'“”„‘’«»*_ "


@dataclass(frozen=True, slots=True)
class Typed:
    patterns: list[tuple[Field, str]]
    reason: str


def labelled(text: str) -> tuple[str, str]:
    """The words before a colon, in lower case, and the rest. With no label, "" and the text."""
    if (bold := _EMPHASIS.fullmatch(text)) and bold[1] not in bold[2]:
        text = bold[2]
    if not (found := _LABEL.match(text)):
        return "", text
    opened, rest = found[1], text[found.end() :].strip()
    if opened and not found[3]:
        # Closed either right after the colon, or only after the value.
        closes_now = text.startswith(opened[::-1], found.end())
        rest = rest[len(opened) :].strip() if closes_now else opened + rest
    return " ".join(re.sub("[-_]", " ", found[2].lower()).split()), rest


def is_placeholder(text: str) -> bool:
    return bool(_NOTHING.fullmatch(text))


def is_setting(text: str) -> bool:
    return labelled(text)[0] in _SETTINGS


def looks_like_setting(text: str) -> bool:
    words = re.sub(r"[\W_]+", " ", text.lower()).strip()
    if any(words.startswith(name) and len(words) < len(name) + 15 for name in _SETTINGS):
        return True
    return bool(get_close_matches(labelled(text)[0], _SETTINGS, cutoff=0.7))


def names_a_field(text: str) -> bool:
    """Also where the field is misspelt."""
    label = labelled(text)[0]
    return bool(label and get_close_matches(label, [*_FIELDS, _ANY_FIELD], cutoff=0.75))


def looks_like_rule(text: str) -> bool:
    if _ADDRESS_SIGN.search(text) or _FIELD_SIGN.search(text) or names_a_field(text):
        return True
    first, *more = text.split()
    is_bare_field = first.lower() in _FIELDS and more and not text.endswith((".", ":"))
    words = (word.strip(_AROUND + ",;().") for word in text.split())
    return bool(is_bare_field) or any(read_address(w) for w in words if not w.endswith(_OUR_FILES))


def read_setting(text: str) -> dict[str, object]:
    """As arguments for `Rules`."""
    label, rest = labelled(text)
    if label not in _SETTINGS:
        names = ", ".join(_SETTINGS).replace("inbox removal", "inbox-removal")
        raise ValueError(f"this is not a setting. Write `name: value`, with one of: {names}.")
    name = _SETTINGS[label]
    if name in ("", "display_name"):
        return {name: rest.strip(_AROUND)} if name else {}
    value = _REMARK.split(rest)[0].strip(_AROUND + ".").lower()
    readers = {"batch_size": _size, "removal_share": _share, "promotional_action": _action}
    return {name: readers[name](value)}


def read_rule(text: str, action: Action, default: Field | None) -> Typed:
    """`default` is the field that the heading gives to a pattern that names none."""
    label, rest = labelled(text)
    field = _FIELDS.get(label)
    if not field and label != _ANY_FIELD:
        if names_a_field(text):
            raise ValueError(f"{label!r} is not a field. Write sender:, domain: or subject:.")
        field, rest = default, text
    rest, reason = _split_reason(rest)
    if not rest:
        raise ValueError("this rule has no pattern. Put one after the colon.")
    is_address = bool(read_address(rest.strip(_AROUND + "<>")))
    if label == _ANY_FIELD and not is_address:
        field = Field.SUBJECT
    if field is not Field.SUBJECT:
        patterns, remark = _addresses(rest, field, action)
    elif is_address and "@" in rest and label not in _FIELDS:
        raise ValueError("this is an address. Move it to VIP senders, or put subject: before it.")
    else:
        patterns, remark = _subjects(rest, action)
    return Typed(patterns, reason or _checked_remark(remark, action))


def _size(value: str) -> int:
    digits = re.sub(r"(?<=\d),(?=\d{3})| (?:messages|mails|emails)$", "", value)
    if not (re.fullmatch(r"[0-9]{1,9}", digits) and 1 <= int(digits) <= MAX_BATCH_SIZE):
        raise ValueError(f"the batch size must be a whole number from 1 to {MAX_BATCH_SIZE:,}.")
    return int(digits)


def _share(value: str) -> float:
    found = _SHARE.fullmatch(value.replace("`", ""))
    # Without its sign, 0.4 could mean 40%.
    if found and (found[2] or found[1].isdigit()):
        percent = float(found[1].replace(",", "."))
        if percent <= 100:
            return percent / 100
    raise ValueError("the percentage must be from 0% to 100%, such as 40%.")


def _action(value: str) -> Action:
    if value not in (Action.QUARANTINE, Action.ARCHIVE, Action.KEEP):
        raise ValueError("the promotional action must be quarantine, archive or keep.")
    return Action(value)


def _split_reason(text: str) -> tuple[str, str]:
    quoted = _QUOTED.match(text)
    if not (found := _REASON.search(text, quoted.end() if quoted else 0)):
        return text, ""
    before, reason = text[: found.start()], text[found.end() :]
    if before.endswith("("):
        reason = reason.removesuffix(")")
    return before.rstrip(" ,;(|—–-"), reason.strip(_AROUND)


def _addresses(
    text: str, field: Field | None, action: Action
) -> tuple[list[tuple[Field, str]], str]:
    rest, patterns = _ESCAPE.sub(r"\1", _LINK.sub(r"\1", text)), []
    while rest and not rest.startswith(_OPENS_REMARK):
        word = _WORD.match(rest)
        pattern = word and read_address(_bare(word[0]))
        if not pattern and (word := _NAMED.match(rest) or _QUOTED.match(rest)):
            pattern = read_address(_bare(word[0].rpartition("<")[2]))
        if not (word and pattern):
            break
        if action.removes and field not in (None, pattern[0]):
            raise ValueError(
                f"this is a {pattern[0]}, not a {field}. Write {pattern[0]}: before it."
            )
        patterns.append(pattern)
        rest = _after_comma(rest[word.end() :])
    if not patterns:
        raise ValueError(
            "this is not an address or a domain. Write sender: pat@example.com, "
            "domain: example.com (with no wildcard) or subject: some words."
        )
    return patterns, rest


def _bare(word: str) -> str:
    word = word.rstrip(".:")
    if emphasized := _EMPHASIS.fullmatch(word):
        word = emphasized[2]
    return word.strip("`\"'“”„‘’«»<> ")


def _subjects(text: str, action: Action) -> tuple[list[tuple[Field, str]], str]:
    rest, subjects = text, []
    while quoted := _QUOTED.match(rest):
        subjects.append(quoted["code"] or quoted["double"] or quoted["single"])
        rest = _after_comma(rest[quoted.end() :])
    if not subjects:
        subjects, rest = _unquoted_subjects(text, action), ""
    patterns = [comparable_subject(subject) for subject in subjects]
    if not all(patterns):
        raise ValueError("this pattern is empty, and would match every mail.")
    if any(map(_WILDCARD.search, patterns)):
        raise ValueError(
            "subjects take no wildcard or regular expression. Write only the words to look for."
        )
    return [(Field.SUBJECT, pattern) for pattern in patterns], rest


def _unquoted_subjects(text: str, action: Action) -> list[str]:
    if "`" in text or text.startswith(('"', "“", "„", "«")):
        raise ValueError(
            "a quote or backtick is out of place. Put one on each side of the pattern."
        )
    if _FIELD_SIGN.search(text):
        raise ValueError("a rule has one field. Give each rule a line of its own.")
    # What follows a dash or a comma may or may not be meant as part of the pattern.
    # Either way, take the reading that leaves more mail in the inbox.
    pieces = [text]
    if not action.removes:
        pieces = [_REMARK.split(text)[0].rstrip(".,;")]
        series = re.split(r"[,;] ", pieces[0])
        if all(len(piece.split()) <= _MOST_WORDS_IN_A_SERIES for piece in series):
            pieces = series
    plain = (found[2] if (found := _EMPHASIS.fullmatch(piece)) else piece for piece in pieces)
    return [_ESCAPE.sub(r"\1", piece) for piece in plain]


def _after_comma(text: str) -> str:
    return _AND.sub("", text, count=1)


def _checked_remark(remark: str, action: Action) -> str:
    if not remark.strip(". "):
        return ""
    is_condition = action.removes and _EXCEPTION.match(remark)
    is_rule = _ADDRESS_SIGN.search(remark) or _FIELD_SIGN.search(remark)
    if is_condition or is_rule or not remark.startswith(_OPENS_REMARK):
        raise ValueError(
            "what follows the pattern cannot be read. A rule has one field and no conditions. "
            "Put reason: before a remark."
        )
    return remark.strip("-—–#()/: ")
