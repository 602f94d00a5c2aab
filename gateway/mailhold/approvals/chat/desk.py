"""Turns an approver's presses and replies into decisions. The channel has checked who they are."""

from mailhold.approvals.card import Action
from mailhold.approvals.chat import notices
from mailhold.approvals.chat.board import Board
from mailhold.approvals.chat.buttons import SHOW_NEXT, Press, read_press
from mailhold.approvals.chat.ledger import Ledger, Topic
from mailhold.errors import Refused
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.reviewer import Edit, Person, Reviewer

_NOT_OFFERED = "That button is not on this draft's current card, so nothing changed."


class Desk:
    def __init__(self, reviewer: Reviewer, ledger: Ledger, board: Board) -> None:
        self._reviewer = reviewer
        self._ledger = ledger
        self._board = board

    async def press(self, by: Person, message: str, data: str) -> str:
        """Act on a button of that message, and return a few words for the person."""
        if data == SHOW_NEXT.data:
            is_coming = await self._board.unfold_next(message)
            return "Its card is on the way." if is_coming else "No more drafts wait here."
        press = read_press(data)
        if press is None:
            return _NOT_OFFERED
        if not await self._was_offered(press, message):
            await self._board.settled()
            if not await self._was_offered(press, message):
                return _NOT_OFFERED
        try:
            draft = await self._reviewer.draft(press.draft_id)
            if draft.digest != press.digest:
                return _NOT_OFFERED
            return await self._decide(press, draft, by, message)
        except Refused as error:
            return str(error)

    async def take_text(self, by: Person, message: str, replied_to: str, text: str) -> None:
        """A reply is a draft's new text, if the message that it answers asked for one."""
        topic = await self._topic(replied_to)
        if topic is None or topic.edit_round is None:
            return self.hint(message)
        try:
            await self._reviewer.edit(topic.draft_id, Edit(body=text), by, round=topic.edit_round)
        except Refused as error:
            self._board.reply(notices.refusal(str(error), message))
        return None

    async def reject(self, by: Person, message: str, replied_to: str, reason: str) -> None:
        topic = await self._topic(replied_to)
        card = await self._ledger.card(topic.draft_id) if topic else None
        if topic is None or card is None:
            return self.hint(message)
        try:
            await self._reviewer.reject(topic.draft_id, by, reason, round=card.round)
        except Refused as error:
            self._board.reply(notices.refusal(str(error), message))
        return None

    def hint(self, message: str) -> None:
        self._board.reply(notices.hint(message))

    async def _topic(self, message: str) -> Topic | None:
        if topic := await self._ledger.topic(message):
            return topic
        await self._board.settled()
        return await self._ledger.topic(message)

    async def _was_offered(self, press: Press, message: str) -> bool:
        """A client can send any data for any message, so only our own record counts."""
        card = await self._ledger.card(press.draft_id)
        if card is None or card.message != message:
            return False
        return card.approvable or press.action is not Action.APPROVE

    async def _decide(self, press: Press, draft: Draft, by: Person, message: str) -> str:
        reviewer, round = self._reviewer, press.round
        match press.action:
            case Action.APPROVE:
                await reviewer.approve(draft.id, press.digest, by, round=round)
                return "Approved."
            case Action.REJECT:
                await reviewer.reject(draft.id, by, round=round)
                return "Rejected. Nothing was sent."
            case Action.UNDO:
                await reviewer.undo(draft.id, by, round=round)
                return "Undone. It is held again."
            case Action.RETRY:
                await reviewer.retry(draft.id, by, round=round)
                return "It is held for review again."
            case Action.WAS_SENT | Action.WAS_NOT_SENT:
                was_sent = press.action is Action.WAS_SENT
                await reviewer.resolve(draft.id, by, was_sent=was_sent, round=round)
                return "Recorded as sent." if was_sent else "Recorded as not sent."
            case Action.EDIT:
                if (draft.state, draft.round) != (State.HELD, round):
                    return f"Draft {draft.id} has changed since. Look at its card again."
                prompt = notices.edit_prompt(draft, message, self._board.limits)
                self._board.reply(prompt, Topic(draft.id, round))
                return "Reply with the new text."
