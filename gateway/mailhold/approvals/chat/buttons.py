"""Buttons, and the data that comes back when one is pressed."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass

from mailhold.approvals.card import Action
from mailhold.approvals.chat.channel import Button
from mailhold.outbound.draft import Draft

SHOW_NEXT = Button("Show the next one", "next")

_LOOKS = {
    Action.APPROVE: ("a", "✅ Approve"),
    Action.EDIT: ("e", "✏️ Edit"),
    Action.REJECT: ("r", "🚫 Reject"),
    Action.UNDO: ("u", "↩️ Undo"),
    Action.RETRY: ("t", "🔁 Review again"),
    Action.WAS_SENT: ("y", "It arrived"),
    Action.WAS_NOT_SENT: ("n", "It did not arrive"),
}
_ACTIONS = {letter: action for action, (letter, _) in _LOOKS.items()}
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
    looks = (_LOOKS[action] for action in actions)
    return tuple(Button(label, f"{key}:{draft.id}:{draft.round}:{digest}") for key, label in looks)


def read_press(data: str) -> Press | None:
    match = _DATA.fullmatch(data)
    if match is None or match[1] not in _ACTIONS:
        return None
    digest = base64.urlsafe_b64decode(match[4] + "=").hex()
    return Press(_ACTIONS[match[1]], match[2], int(match[3]), digest)
