"""Turns an approver's presses, reactions and words into decisions. A refusal is raised."""

from mailhold.approvals.card import Action
from mailhold.approvals.chat import prompts
from mailhold.approvals.chat.board import Board
from mailhold.approvals.chat.buttons import SHOW_NEXT, TEST, Press, action_of, is_icon, read_press
from mailhold.approvals.chat.channel import Act, Answer
from mailhold.approvals.chat.commands import COMMANDS
from mailhold.approvals.chat.ledger import Ledger, Topic
from mailhold.approvals.chat.scope import Scope
from mailhold.errors import Refused, Unconfirmed
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.reviewer import Edit, Person, Reviewer

_NOT_OFFERED = "That button is not on this draft's current card, so nothing changed."
_ABOUT_A_CARD = {"reject": Action.REJECT, "changes": Action.ASK}


class Desk:
    def __init__(self, reviewer: Reviewer, scope: Scope, ledger: Ledger, board: Board) -> None:
        self._reviewer = reviewer
        self.scope = scope
        self._ledger = ledger
        self._board = board

    async def press(self, by: Person, message: str, data: str) -> Answer:
        if data == SHOW_NEXT.data:
            is_coming = await self._board.unfold_next(message)
            return Answer("Its card is on the way." if is_coming else "No more drafts wait here.")
        if data == TEST.data:
            self._board.reply(prompts.test_passed(str(by), message))
            return Answer("It works.")
        press = read_press(data)
        if press is None:
            raise Refused(_NOT_OFFERED)
        return await self._decide(press, await self._offered(press, by, message), by, message)

    async def submit(self, by: Person, message: str, data: str, text: str) -> Answer:
        press = read_press(data)
        if press is None:
            raise Refused(_NOT_OFFERED)
        draft = await self._offered(press, by, message)
        return await self._decide_with(text, press.action, draft.id, press.round, by)

    async def react(self, by: Person, message: str, emoji: str) -> Answer | None:
        """A reaction stands for the button with that icon, as our own record has the message."""
        if is_icon(emoji, SHOW_NEXT.icon):
            await self._board.unfold_next(message)
            return None
        if (topic := await self._topic(message)) is None:
            return None
        if topic.draft_id is None:
            return await self.press(by, message, TEST.data) if is_icon(emoji, TEST.icon) else None
        if (action := action_of(emoji)) is None:
            return None
        if (topic.asks_for, action) == (Action.CONFIRM, Action.APPROVE):
            action = Action.CONFIRM
        draft = await self._reviewer.draft(topic.draft_id)
        press = Press(action, draft.id, await self._round_of(topic, message), draft.digest)
        return await self._decide(press, await self._offered(press, by, message), by, message)

    def knows(self, command: str) -> bool:
        return command.lower() in (*COMMANDS, *_ABOUT_A_CARD)

    async def command(self, by: Person, act: Act, text: str, replied_to: str | None) -> Answer:
        name, rest = [*text.split(maxsplit=1), "", ""][:2]
        if run := COMMANDS.get(name.lower()):
            self._board.reply(await run(self._reviewer, self.scope, by, act))
            return Answer("Done.")
        action = _ABOUT_A_CARD.get(name.lower())
        topic = await self._topic(replied_to) if replied_to else None
        if action and replied_to and topic and topic.draft_id:
            round = await self._round_of(topic, replied_to)
            return await self._decide_with(rest, action, topic.draft_id, round, by)
        return self._hint(act.message)

    async def take_text(
        self, by: Person, message: str, replied_to: str | None, text: str, *, is_to_us: bool
    ) -> Answer | None:
        """A reply counts only if the message that it answers asked for one."""
        topic = await self._topic(replied_to) if replied_to else None
        if text and topic and topic.draft_id and topic.asks_for in (Action.EDIT, Action.ASK):
            return await self._decide_with(text, topic.asks_for, topic.draft_id, topic.round, by)
        return self._hint(message) if is_to_us else None

    def refuse(self, reason: str, message: str) -> None:
        self._board.reply(prompts.refusal(reason, message))

    def _hint(self, message: str) -> Answer:
        self._board.reply(prompts.hint(message, self._board.limits))
        return Answer("Nothing changed.")

    async def _topic(self, message: str) -> Topic | None:
        if topic := await self._ledger.topic(message):
            return topic
        await self._board.settled()
        return await self._ledger.topic(message)

    async def _round_of(self, topic: Topic, message: str) -> int:
        if topic.asks_for is not None:
            return topic.round
        card = await self._ledger.card(topic.draft_id or "")
        if card is None or card.message != message:
            raise Refused(f"Draft {topic.draft_id} has a newer card. Use that one.")
        return card.round

    async def _offered(self, press: Press, by: Person, message: str) -> Draft:
        if not await self._was_offered(press, by, message):
            await self._board.settled()
            if not await self._was_offered(press, by, message):
                raise Refused(_NOT_OFFERED)
        draft = await self._theirs(press.draft_id, by)
        if draft.digest != press.digest:
            raise Refused(_NOT_OFFERED)
        return draft

    async def _was_offered(self, press: Press, by: Person, message: str) -> bool:
        """A client can send any data for any message, so only our own record counts."""
        if press.action is Action.CONFIRM:
            topic = await self._ledger.topic(message)
            if topic and topic.asks_for == Action.CONFIRM and topic.of != str(by):
                raise Refused("That question is for someone else. Approve on the card first.")
            return topic == Topic(press.draft_id, Action.CONFIRM, press.round, str(by))
        card = await self._ledger.card(press.draft_id)
        if card is None or card.message != message:
            return False
        return card.approvable or press.action is not Action.APPROVE

    async def _theirs(self, draft_id: str, by: Person) -> Draft:
        draft = await self._reviewer.draft(draft_id)
        if not self.scope.allows(by, draft.account):
            raise Refused(f"You are not an approver of the account {draft.account} in this chat.")
        return draft

    async def _decide(self, press: Press, draft: Draft, by: Person, message: str) -> Answer:
        reviewer, round = self._reviewer, press.round
        match press.action:
            case Action.APPROVE | Action.CONFIRM:
                return await self._approve(press, draft, by, message)
            case Action.REJECT if not self._board.limits.form_units:
                return await self._decide_with("", Action.REJECT, draft.id, round, by)
            case Action.EDIT | Action.ASK | Action.REJECT:
                return self._ask_for_words(press, draft, message)
            case Action.UNDO:
                await reviewer.undo(draft.id, by, round=round)
                return Answer("Undone. It is held again.")
            case Action.RETRY:
                if (await reviewer.retry(draft.id, by, round=round)).state is State.UNKNOWN:
                    return Answer("The store was restored since. First say whether it arrived.")
                return Answer("It is held for review again.")
            case Action.WAS_SENT | Action.WAS_NOT_SENT:
                was_sent = press.action is Action.WAS_SENT
                await reviewer.resolve(draft.id, by, was_sent=was_sent, round=round)
                return Answer("Recorded as sent." if was_sent else "Recorded as not sent.")

    async def _approve(self, press: Press, draft: Draft, by: Person, message: str) -> Answer:
        is_confirmed = press.action is Action.CONFIRM
        try:
            draft = await self._reviewer.approve(
                draft.id, press.digest, by, round=press.round, confirmed=is_confirmed
            )
        except Unconfirmed:
            # A message of its own, so that a double click cannot be the confirmation.
            topic = Topic(draft.id, Action.CONFIRM, press.round, str(by))
            self._board.reply(prompts.confirmation(draft, str(by), message), topic)
            return Answer("Not approved yet: it has a grave warning. Confirm in the new message.")
        is_first = draft.state is State.HELD
        return Answer(
            "Your approval counts. It needs a second person." if is_first else "Approved."
        )

    def _ask_for_words(self, press: Press, draft: Draft, message: str) -> Answer:
        states = (State.HELD, State.FAILED) if press.action is Action.REJECT else (State.HELD,)
        if draft.state not in states or draft.round != press.round:
            raise Refused(f"Draft {draft.id} has changed since. Look at its card again.")
        limits = self._board.limits
        if limits.form_units:
            return Answer("", form=prompts.form(press.action, draft, limits))
        topic = Topic(draft.id, press.action, press.round)
        if press.action is Action.EDIT:
            self._board.reply(prompts.new_text(draft, message, limits), topic)
            return Answer("Reply with the new text.")
        self._board.reply(prompts.comment(draft, message), topic)
        return Answer("Reply with what should change.")

    async def _decide_with(
        self, text: str, action: Action, draft_id: str, round: int, by: Person
    ) -> Answer:
        await self._theirs(draft_id, by)
        match action:
            case Action.EDIT:
                await self._reviewer.edit(draft_id, Edit(body=text), by, round=round)
                return Answer("Edited. The new draft gets a card of its own.")
            case Action.ASK:
                await self._reviewer.ask_for_changes(draft_id, by, text, round=round)
                return Answer("The agent has been asked.")
            case Action.REJECT:
                await self._reviewer.reject(draft_id, by, text, round=round)
                return Answer("Rejected. Nothing was sent.")
        raise Refused(_NOT_OFFERED)
