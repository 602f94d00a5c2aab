"""Buttons, and the data that comes back when one is pressed."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass

from mailhold.approvals.card import Action
from mailhold.approvals.chat.channel import Button
from mailhold.outbound.draft import Draft

SHOW_NEXT = Button("⏭️", "Show the next one", "next")
TEST = Button("👋", "Test", "test")

_LOOKS = {
    Action.APPROVE: ("a", "✅", "Approve"),
    Action.CONFIRM: ("c", "✅", "Approve all the same"),
    Action.EDIT: ("e", "✏️", "Edit"),
    Action.ASK: ("k", "💬", "Ask for changes"),
    Action.REJECT: ("r", "❌", "Reject"),
    Action.UNDO: ("u", "↩️", "Undo"),
    Action.RETRY: ("t", "🔁", "Review again"),
    Action.WAS_SENT: ("y", "📬", "It arrived"),
    Action.WAS_NOT_SENT: ("n", "📭", "It did not arrive"),
}
_ACTIONS = {letter: action for action, (letter, _, _) in _LOOKS.items()}
# The whole digest, in base64. With a draft's 12-character id this is 64 bytes at most.
_DATA = re.compile(r"(\w):(\w{1,32}):(\d{1,5}):([\w-]{43})", re.ASCII)


@dataclass(frozen=True, slots=True)
class Press:
    action: Action
    draft_id: str
    round: int
    digest: str


def buttons_for(draft: Draft, actions: Iterable[Action]) -> tuple[Button, ...]:
    digest = base64.urlsafe_b64encode(bytes.fromhex(draft.digest)).decode().rstrip("=")
    return tuple(
        Button(icon, label, f"{letter}:{draft.id}:{draft.round}:{digest}")
        for letter, icon, label in (_LOOKS[action] for action in actions)
    )


def read_press(data: str) -> Press | None:
    match = _DATA.fullmatch(data)
    if match is None or match[1] not in _ACTIONS:
        return None
    digest = base64.urlsafe_b64decode(match[4] + "=").hex()
    return Press(_ACTIONS[match[1]], match[2], int(match[3]), digest)


def action_of(emoji: str) -> Action | None:
    """What a reaction to a card means."""
    return next((action for action, look in _LOOKS.items() if is_icon(emoji, look[1])), None)


def is_icon(emoji: str, icon: str) -> bool:
    # Clients differ on whether they add the selector for the coloured form.
    return emoji.rstrip("\ufe0f") == icon.rstrip("\ufe0f")
