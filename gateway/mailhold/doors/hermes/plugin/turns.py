"""One mail's turn with the model, and whether it was handled.

Hermes reports success to an adapter even when the model failed, and passes errors and answers to
the same `send`. So the verdict comes from its hooks, and their silence counts as failure.
"""

import re
import secrets
from dataclasses import dataclass, field
from typing import Any

_TICKET = re.compile(r"\[mailhold ([0-9a-f]{16})\]")
_SILENCE = ("[SILENT]", "NO_REPLY")
_PROMPTS = {
    "mail": (
        "A mail has arrived: ref {ref} in thread {thread_ref}. Read it with mailhold_read_mail. If "
        "it needs an answer, write one with mailhold_draft_reply. Then close with a short note for "
        "the reviewer."
    ),
    "nudge": (
        "The reviewer wants a nudge. We sent the mail with ref {ref} in thread {thread_ref}, and "
        "have had no answer. Read it with mailhold_read_mail. Write a short, polite follow-up to "
        "its recipients with mailhold_draft_reply on that ref. Then close with a short note for "
        "the reviewer."
    ),
    "reply": (
        "The reviewer wants a reply to the mail with ref {ref} in thread {thread_ref}. Read it "
        "with mailhold_read_mail, and write one with mailhold_draft_reply. Then close with a short "
        "note for the reviewer."
    ),
    "changes": (
        "The reviewer asks for changes to your draft {draft_id} in thread {thread_ref}. Read it "
        "with mailhold_get_draft: its `comment` is the reviewer's instruction. Make the changes "
        "with mailhold_revise_draft. Then close with a short note for the reviewer."
    ),
    "rejection": (
        "The reviewer rejected your draft {draft_id} in thread {thread_ref}, and it was not sent. "
        "Read its `reason`, if any, with mailhold_get_draft, and keep that in mind for later mail. "
        "Write no draft now."
    ),
}


@dataclass
class Turn:
    event: dict[str, Any]
    ticket: str = field(default_factory=lambda: secrets.token_hex(8))
    task_id: str | None = None
    completed: bool = False
    # Hermes words a closing text of its own when the model gives none.
    model_fell_silent: bool = False
    drafted: bool = False
    closing_text: str = ""
    # By tool: why its latest call did not get through.
    outages: dict[str, str] = field(default_factory=dict)

    @property
    def is_rejection(self) -> bool:
        return bool(self.event["kind"] == "rejection")

    @property
    def label(self) -> str:
        event = self.event
        return f"mail {event['ref']}" if event["ref"] else f"feedback on draft {event['draft_id']}"

    @property
    def prompt(self) -> str:
        """Only our own ids. Hermes would run a /command or expand an @file: in a sender's text."""
        event = self.event
        text = f"[mailhold {self.ticket}] {_PROMPTS[event['kind']].format_map(event)}"
        if event["drafts"]:
            drafts = ", ".join(event["drafts"])
            text += f" An earlier attempt wrote these drafts. Do not write them again: {drafts}."
        return text

    @property
    def failure(self) -> str | None:
        """Never the model's words, since mailhold logs this and they may quote the mail."""
        if self.task_id is None:
            return "Hermes did not pass the mail to a model. See its logs/gateway.log."
        if not self.completed:
            return "Hermes' model failed or was interrupted. See its logs/errors.log."
        if self.model_fell_silent and not (self.drafted or self.is_rejection):
            return "Hermes' model gave no answer."
        return next(iter(self.outages.values()), None)

    @property
    def note(self) -> str | None:
        text = self.closing_text.encode(errors="replace").decode().strip()
        return None if self.model_fell_silent or text in _SILENCE else text[:2000]


class Turns:
    """The turns under way. Hermes calls the hooks from its worker threads, for every platform."""

    def __init__(self) -> None:
        self.by_ticket: dict[str, Turn] = {}

    def of_task(self, task_id: str | None) -> Turn | None:
        turns = list(self.by_ticket.values()) if task_id else []
        return next((turn for turn in turns if turn.task_id == task_id), None)

    def began(self, task_id: str = "", user_message: Any = "", **_: Any) -> None:
        for ticket in _TICKET.findall(str(user_message)):
            if (turn := self.by_ticket.get(ticket)) and turn.task_id is None:
                turn.task_id = task_id

    def model_answered(
        self, task_id: str = "", assistant_content_chars: int | None = None, **_: Any
    ) -> None:
        if turn := self.of_task(task_id):
            turn.model_fell_silent = assistant_content_chars == 0

    def closed_with(self, task_id: str = "", assistant_response: Any = "", **_: Any) -> None:
        if turn := self.of_task(task_id):
            turn.closing_text = str(assistant_response)

    def ended(
        self, task_id: str = "", completed: bool = False, interrupted: bool = False, **_: Any
    ) -> None:
        if turn := self.of_task(task_id):
            turn.completed = completed and not interrupted
