"""What a run has to say, for a terminal and for a chat. No I/O."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mailhold.message.visible import make_visible
from mailhold.spans import Span, Style, Text, counted, line, strong, value
from mailhold.store.triage.proposals import Proposal
from mailhold.triage.breakers import Tripped
from mailhold.triage.learning import FLAG_IS_OLD_AFTER
from mailhold.triage.showing import Shown

SILENT = "[SILENT]"
_MOST_IN_A_CHAT = 25
# Hermes obeys these in a job's output: one drops the report, and the other attaches a file.
_MARKERS = re.compile(r"\[(?=\s*silent)|(?<=media):", re.IGNORECASE)
_HARMLESS = {"[": "⟦", ":": "∶"}


@dataclass(slots=True)
class Report:
    account: str
    is_dry: bool = False
    is_forced: bool = False
    run_id: int | None = None
    stop: Tripped | None = None
    # What would have stopped a run that may change the mailbox.
    would_stop: Tripped | None = None
    attention: Sequence[Shown] = ()
    would_move: Sequence[Shown] = ()
    old_flags: Sequence[Shown] = ()
    unsubscribe: Sequence[Shown] = ()
    proposals: Sequence[Proposal] = ()
    # The whole batch. Only JSON has it.
    decided: list[Shown] = field(default_factory=list)

    def as_text(self) -> str:
        """Empty if there is nothing to say."""
        return "".join(map(_plain, self._spans(None, with_stop=True)))

    def for_chat(self, *, with_stop: bool) -> Text:
        return tuple(self._spans(_MOST_IN_A_CHAT, with_stop))

    def as_json(self) -> dict[str, Any]:
        return {
            "account": self.account,
            "run": self.run_id,
            "error": self.stop and str(self.stop),
            "breaker": self.stop and self.stop.breaker,
            "would_stop": self.would_stop and str(self.would_stop),
            "decided": [each.as_json() for each in self.decided],
            "attention": [each.as_json() for each in self.attention],
            "old_flags": [each.as_json() for each in self.old_flags],
            "unsubscribe": sorted({each.sender for each in self.unsubscribe}),
            "proposals": [proposal_json(each) for each in self.proposals],
        }

    def _spans(self, most: int | None, with_stop: bool) -> Iterator[Span]:
        for number, paragraph in enumerate(self._paragraphs(most, with_stop)):
            yield from (*line(), *paragraph) if number else paragraph

    def _paragraphs(self, most: int | None, with_stop: bool) -> Iterator[Text]:
        if self.stop and with_stop:
            yield self._heading("triage failed") + line(_said(str(self.stop)))
        if self.attention:
            yield self._heading(f"{counted(len(self.attention), 'mail')} for your attention")
            yield from map(_item, self.attention[:most])
            if rest := _rest(self.attention, most):
                yield rest
        if self.would_move:
            why = "a dry run" if self.is_dry else "read-only"
            title = f"{counted(len(self.would_move), 'mail')} would be moved ({why})"
            yield self._heading(title) + _listed(self.would_move, most, with_action=True)
            if not self.is_dry:
                yield line("Nothing was changed. Triage moves mail only with `access: organize`.")
        if moved := self._forced_moves():
            how = line(f"To undo that: `mailhold triage undo --run {self.run_id}`")
            yield self._heading(f"{counted(moved, 'mail')} moved") + how
        if self.would_stop:
            yield line("A run that moves mail would stop: ", _said(str(self.would_stop)))
        if self.old_flags:
            title = f"{counted(len(self.old_flags), 'flag')} over {FLAG_IS_OLD_AFTER.days} days old"
            how = line("Clear one in your mail program, or with `mailhold triage undo REF`.")
            yield self._heading(title) + _listed(self.old_flags, most, with_action=False) + how
        if senders := sorted({each.sender for each in self.unsubscribe}):
            lines = (span for sender in senders for span in line("- ", _said(sender)))
            yield (*self._heading("quarantined, and yours to unsubscribe from"), *lines)
        if self.proposals:
            yield (
                *self._heading(counted(len(self.proposals), "proposed rule")),
                *(span for each in self.proposals[:most] for span in _proposed(each)),
                *_rest(self.proposals, most),
                *line("Decide on the Triage page, or with `mailhold triage accept ID`."),
            )

    def _forced_moves(self) -> int:
        """Whoever forces a run is watching, and silence would look as if nothing had happened."""
        moved = (each.entry.action.removes and each.can_be_undone for each in self.decided)
        return sum(moved) if self.is_forced else 0

    def _heading(self, title: str) -> Text:
        return line(strong(f"{self.account}: {title}"))


def proposal_json(proposal: Proposal) -> dict[str, Any]:
    names = ("id", "account", "action", "sender", "evidence", "status")
    return {name: getattr(proposal, name) for name in names}


def _item(shown: Shown) -> Text:
    decision = shown.entry.decision
    fields = {
        "Sender": shown.sender,
        "Subject": shown.subject,
        "Why": decision.reason,
        "Action": decision.action_required,
        "Deadline": decision.deadline and decision.deadline.isoformat(),
        "Ref": shown.entry.ref,
    }
    lines = (line(f"{name}: ", _said(text)) for name, text in fields.items() if text)
    return tuple(span for each in lines for span in each)


def _listed(all_shown: Sequence[Shown], most: int | None, *, with_action: bool) -> Text:
    spans: list[Span] = []
    for shown in all_shown[:most]:
        start = f"- {shown.entry.action} " if with_action else "- "
        spans += line(start, _said(f"{shown.entry.ref}  {shown.sender}  {shown.subject}"))
    return (*spans, *_rest(all_shown, most))


def _proposed(proposal: Proposal) -> Text:
    return line(f"- ID {proposal.id}: ", _said(str(proposal)), f". {proposal.evidence}")


def _rest(things: Sequence[object], most: int | None) -> Text:
    more = len(things) - (most or len(things))
    return line(f"And {more:,} more, on the Triage page.") if more > 0 else ()


def _said(text: str) -> Span:
    return value(make_visible(text, one_line=True))


def _plain(span: Span) -> str:
    if span.style is not Style.VALUE:
        return span.text
    return _MARKERS.sub(lambda found: _HARMLESS[found[0]], span.text)
