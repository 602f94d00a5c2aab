"""Goes through the drafts that wait for a person, one key a decision."""

from mailhold.approvals.card import Action, Card
from mailhold.cli import keys, screen
from mailhold.cli.approving import approve_as_shown
from mailhold.cli.card import show_card, show_last_look
from mailhold.cli.decisions import report, report_approval, report_asked
from mailhold.cli.desk import Desk
from mailhold.cli.editor import edit_in_editor
from mailhold.errors import Refused
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State

_WAITING = (State.HELD, State.UNKNOWN, State.FAILED)
_KEYS = {
    Action.APPROVE: ("a", "approve"),
    Action.EDIT: ("e", "edit"),
    Action.ASK: ("c", "ask for changes"),
    Action.REJECT: ("r", "reject"),
    Action.RETRY: ("t", "try again"),
    Action.WAS_SENT: ("y", "it was sent"),
    Action.WAS_NOT_SENT: ("n", "it was not sent"),
}
_SKIP, _UNDO, _QUIT = "s", "u", "q"


class Review:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._passed: set[str] = set()
        # Approvals and rejections, latest last.
        self._undoable: list[Draft] = []
        # An edited or undone draft, which is shown next.
        self._next: str | None = None

    def run(self) -> None:
        refusal, refused_id = "", None
        while True:
            card = self._show_next()
            if card and card.draft.id == refused_id:
                # Showing the card again has scrolled it away.
                screen.note(refusal)
            refused_id = None
            if card is None and not self._undoable:
                return
            key = self._ask(card)
            if key == _QUIT:
                return
            try:
                if key == _UNDO:
                    self._undo()
                elif card and key == _SKIP:
                    self._passed.add(card.draft.id)
                elif card:
                    self._decide(card, key)
            except Refused as error:
                refusal, refused_id = str(error), card.draft.id if card else None
                screen.note(refusal)

    def _show_next(self) -> Card | None:
        desk = self._desk
        waiting = desk.do(desk.reviewer.draft_ids(_WAITING))
        left = [draft_id for draft_id in waiting if draft_id not in self._passed]
        screen.say()
        if not left:
            rest = f" {screen.counted(len(waiting), 'draft')} left for later." if waiting else ""
            screen.say(f"Nothing to review.{rest}", "bold")
            return None
        # Kept until it is decided, so that a refusal brings the same draft back.
        self._next = self._next if self._next and self._next in left else left[0]
        card = desk.card(self._next)
        screen.say(f"========== {len(left):,} to review ==========", "bold cyan")
        show_card(desk, card)
        show_last_look(card)
        return card

    def _ask(self, card: Card | None) -> str:
        choices = {}
        if card:
            choices = dict(_KEYS[action] for action in card.actions if action in _KEYS)
            choices[_SKIP] = "skip"
        if self._undoable:
            choices[_UNDO] = "undo last"
        choices[_QUIT] = "quit"
        question = "  ".join(f"[{key}] {meaning}" for key, meaning in choices.items())
        return keys.choose(f"{question} >", "".join(choices), harmless=_UNDO + _QUIT)

    def _decide(self, card: Card, key: str) -> None:
        desk, draft = self._desk, card.draft
        reviewer, person, seen = desk.reviewer, desk.person, draft.round
        action = next(action for action, (its_key, _) in _KEYS.items() if its_key == key)
        match action:
            case Action.EDIT:
                self._next = edit_in_editor(desk, draft).id
                return
            case Action.APPROVE:
                self._approve(draft)
                return
            case Action.ASK:
                self._ask_for_changes(draft)
                return
            case Action.REJECT:
                decision = reviewer.reject(draft.id, person, round=seen)
            case Action.RETRY:
                decision = reviewer.retry(draft.id, person, round=seen)
            case _:
                was_sent = action is Action.WAS_SENT
                decision = reviewer.resolve(draft.id, person, was_sent=was_sent, round=seen)
        decided = desk.do(decision)
        if decided.state is State.REJECTED:
            self._undoable.append(decided)
        report(desk, decided)

    def _approve(self, draft: Draft) -> None:
        decided = approve_as_shown(self._desk, draft)
        self._undoable.append(decided)
        if decided.state is State.HELD:
            self._passed.add(draft.id)
        report_approval(self._desk, decided)

    def _ask_for_changes(self, draft: Draft) -> None:
        desk = self._desk
        if not (comment := keys.line("What should the agent change?")):
            raise Refused("Nothing was asked. The draft stays as it was.")
        asking = desk.reviewer.ask_for_changes(draft.id, desk.person, comment, round=draft.round)
        report_asked(desk, desk.do(asking))
        self._passed.add(draft.id)

    def _undo(self) -> None:
        desk, last = self._desk, self._undoable.pop()
        take_back = desk.reviewer.retry if last.state is State.REJECTED else desk.reviewer.undo
        report(desk, desk.do(take_back(last.id, desk.person, round=last.round)))
        self._passed.discard(last.id)
        self._next = last.id
