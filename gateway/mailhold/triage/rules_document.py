"""rules.md as a whole: which heading each line stands under, and what it means there."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import Enum
from typing import Any

from mailhold.triage import rule_syntax as syntax
from mailhold.triage.markdown import BOLD_LEVEL, Line, Unreadable, read_lines
from mailhold.triage.values import Action, Field, Rule, RuleList, Rules


class Section(Enum):
    ACCOUNT = "Account"
    KEEP = "Keep first"
    VIP_SENDERS = "VIP senders"
    VIP_DOMAINS = "VIP domains"
    KEEP_SUBJECTS = "Subject patterns to keep"
    FLAG = "Flag rules"
    ARCHIVE = "Archive rules"
    QUARANTINE = "Quarantine rules"
    UNSUBSCRIBE = "Unsubscribe rules"
    NEVER = "Never do automatically"
    CORRECTIONS = "Confirmed corrections"
    NOTES = "Notes"


RULE_SECTIONS: dict[Section, tuple[Action, Field | None]] = {
    Section.KEEP: (Action.KEEP, None),
    Section.VIP_SENDERS: (Action.KEEP, Field.SENDER),
    Section.VIP_DOMAINS: (Action.KEEP, Field.DOMAIN),
    Section.KEEP_SUBJECTS: (Action.KEEP, Field.SUBJECT),
    Section.FLAG: (Action.FLAG, None),
    Section.ARCHIVE: (Action.ARCHIVE, None),
    Section.QUARANTINE: (Action.QUARANTINE, None),
    Section.UNSUBSCRIBE: (Action.QUARANTINE, None),
}


def _key(heading: str) -> str:
    """Without case, numbering, marks, plurals, and the word "rules"."""
    words = re.findall(r"[^\W\d_]+", heading.lower())
    return " ".join(word.removesuffix("s") for word in words if word not in ("rule", "rules"))


_SECTIONS = {_key(section.value): section for section in Section} | {
    "keep": Section.KEEP,
    "vip": Section.KEEP,
    "setting": Section.ACCOUNT,
    "subject to keep": Section.KEEP_SUBJECTS,
}
_SPEAKS_OF_KEEPING = re.compile(r"\b(?:keep|vips?|never|except\w*|important)\b", re.IGNORECASE)
_HEADINGS = ", ".join(section.value for section in Section)
_REMOVING = [section for section, (action, _) in RULE_SECTIONS.items() if action.removes]
_FEWEST_WORDS_OF_A_SENTENCE = 4


@dataclass(frozen=True, slots=True)
class Document:
    rules: Rules
    # Of each section that the file has, the number of the last line that says anything.
    ends: dict[Section, int]


def read_document(text: str) -> Document:
    """Raises `Unreadable` for any line that may be meant as a rule and cannot be read as one."""
    reader = _Reader()
    for line in read_lines(text):
        try:
            reader.take(line)
        except ValueError as fault:
            raise Unreadable(line.number, str(fault)) from None
    return reader.document()


class _Reader:
    def __init__(self) -> None:
        self._section: Section | None = None
        # The heading that the lines stand under, if it is not one of ours.
        self._strange: Line | None = None
        self._has_begun = False
        self._previous_rule: Line | None = None
        self._rules: list[Rule] = []
        self._settings: dict[str, Any] = {}
        self._guidance: list[str] = []
        self._ends: dict[Section, int] = {}

    def take(self, line: Line) -> None:
        if self._is_heading(line):
            self._enter(line)
        elif not syntax.is_placeholder(line.text):
            self._read(line)
        self._has_begun = True
        if self._section:
            self._ends[self._section] = line.number

    def document(self) -> Document:
        rules = Rules(
            keep=RuleList(rule for rule in self._rules if rule.action is Action.KEEP),
            flag=RuleList(rule for rule in self._rules if rule.action is Action.FLAG),
            filters=RuleList(rule for rule in self._rules if rule.action.removes),
            guidance=tuple(self._guidance),
            **self._settings,
        )
        return Document(rules, self._ends)

    def _is_heading(self, line: Line) -> bool:
        """People also write headings as plain lines, in bold, or as a bullet with a colon."""
        text, has_colon = line.text, line.text.rstrip("*_").endswith(":")
        if line.level == BOLD_LEVEL and self._section is Section.KEEP_SUBJECTS:
            return _is_near_a_heading(text)
        if line.level:
            return True
        if re.search(r"[@`.]|:.*\w", text):
            return False
        if line.is_bullet or self._section is Section.KEEP_SUBJECTS:
            # "account" or "archive" may be a subject to keep.
            is_whole = not line.is_bullet and " " in text
            return _key(text) in _SECTIONS and (has_colon or is_whole)
        # A keep heading that is missed would put its rules under the removal heading above it.
        if self._section in _REMOVING and has_colon and _SPEAKS_OF_KEEPING.search(text):
            return True
        return _is_near_a_heading(text)

    def _enter(self, heading: Line) -> None:
        text = heading.text
        is_title = not self._has_begun and heading.level == 1 and not _is_near_a_heading(text)
        # A title may well name the account's address.
        self._section = _SECTIONS.get(_key(text))
        if (syntax.names_a_field(text) and not self._section) or ("@" in text and not is_title):
            raise ValueError("this rule is a heading. To turn it off, put <!-- --> around it.")
        # "VIP senders (work)" is clear, but "Archive rules (paused)" is not.
        if not self._section and (named := _SECTIONS.get(_key(text.partition("(")[0]))):
            self._section = None if named in _REMOVING else named
        self._strange = None if self._section or is_title else heading
        self._previous_rule = None

    def _read(self, line: Line) -> None:
        text, section = line.text, self._section
        if section is Section.ACCOUNT:
            if line.is_bullet or syntax.looks_like_setting(text) or syntax.looks_like_rule(text):
                self._set(text)
        elif syntax.is_setting(text):
            raise ValueError("this setting is not under the heading Account. Move it there.")
        elif section in RULE_SECTIONS:
            self._read_among_rules(line, section)
        elif self._strange and not _is_prose(line):
            raise Unreadable(
                self._strange.number,
                f"this heading is unknown, so line {line.number} would have no effect. "
                f"Use one of: {_HEADINGS}.",
            )
        elif self._is_misplaced(line):
            raise ValueError(
                "this looks like a rule, and would have no effect here. Move it under "
                "Keep first, Flag rules, Archive rules or Quarantine rules."
            )
        elif section in (Section.NEVER, Section.CORRECTIONS):
            self._guidance.append(f"{section.value}: {text}")

    def _is_misplaced(self, line: Line) -> bool:
        is_record = self._section in (Section.CORRECTIONS, Section.NOTES)
        if not (is_record or (self._section is None and not line.is_bullet)):
            return syntax.looks_like_rule(line.text)
        # Sentences here may speak of addresses.
        is_bare = len(line.text.split()) == 1 and syntax.looks_like_rule(line.text)
        return is_bare or syntax.names_a_field(line.text)

    def _set(self, text: str) -> None:
        if syntax.names_a_field(text):
            raise ValueError("this rule is under Account. Move it under a heading for rules.")
        for name, value in syntax.read_setting(text).items():
            if self._settings.setdefault(name, value) != value:
                raise ValueError("this setting has another value further up. Keep one of the two.")

    def _read_among_rules(self, line: Line, section: Section) -> None:
        action, default = RULE_SECTIONS[section]
        label, rest = syntax.labelled(line.text)
        previous = self._previous_rule
        if label == syntax.REASON and previous:
            self._rules = [
                replace(rule, reason=rest.strip("` ")) if rule.line == previous.number else rule
                for rule in self._rules
            ]
            return
        is_wrapped = previous and line.indent > previous.indent and self._rules[-1].reason
        if is_wrapped and not (line.is_bullet or syntax.looks_like_rule(line.text)):
            return
        # Among subjects, anything but a whole sentence may be one.
        if _is_prose(line) and (default is not Field.SUBJECT or line.text.endswith((".", ":"))):
            return
        if line.is_fenced or line.text.startswith("|"):
            raise ValueError(
                "rules are not read from tables or code blocks. Write each as a bullet."
            )
        if action.removes and previous and _narrows(line, previous):
            raise ValueError(
                "rules cannot be nested or combined. Start it at the line's beginning."
            )
        typed = syntax.read_rule(line.text, action, default)
        self._rules += [
            Rule(action, field, pattern, line.number, typed.reason, section is Section.UNSUBSCRIBE)
            for field, pattern in typed.patterns
        ]
        self._previous_rule = line


def _is_prose(line: Line) -> bool:
    text = line.text
    if line.is_bullet or text.startswith(("`", '"', "“", "|")) or syntax.looks_like_rule(text):
        return False
    fewest = _FEWEST_WORDS_OF_A_SENTENCE * (1 if text.rstrip("*_)").endswith(".") else 2)
    return text.endswith(":") or len(text.split()) >= fewest


def _is_near_a_heading(text: str) -> bool:
    key = _key(text.partition("(")[0])
    spelt_out = (section.value.lower() for section in Section)
    return bool(get_close_matches(key, [*_SECTIONS, *spelt_out], cutoff=0.8))


def _narrows(line: Line, above: Line) -> bool:
    """Whether it seems meant as a second condition. Read alone, each would remove too much."""
    is_nested = line.indent >= above.indent + 2
    return is_nested and syntax.labelled(line.text)[0] != syntax.labelled(above.text)[0]
