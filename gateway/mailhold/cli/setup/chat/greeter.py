"""The inbox during a set-up. It decides nothing, and knows people only by a code used once."""

import asyncio
import re
import secrets
from collections.abc import Awaitable

from mailhold.approvals.chat.buttons import TEST, is_icon
from mailhold.approvals.chat.channel import Act, Answer

# Nothing that is read as another letter, or that spells a word for a phone to correct.
_LETTERS = "bcdfghjkmnpqrstvwxz"
_HELLO = re.compile(r"[/!]?hello(?:@\w+)?\s+(\S+)", re.IGNORECASE)
_WRONG_CODE = Answer("That code is not the one that the terminal shows now.", is_refusal=True)
_NOT_NOW = Answer("mailhold is being set up, so nothing changed. Try again once it runs.", True)


class Greeter:
    def __init__(self) -> None:
        self.users: list[str] = []
        self.greetings: list[Act] = []
        self.tests: list[Act] = []
        # For the person at the terminal.
        self.remarks: list[str] = []
        self._code: str | None = None

    def new_code(self) -> str:
        self._code = "".join(secrets.choice(_LETTERS) for _ in range(8))
        return self._code

    def serves(self, place: str) -> bool:
        return True

    def pressed(self, act: Act, data: str) -> Awaitable[Answer]:
        if data == TEST.data:
            return _at_once(self._test(act))
        return self.submitted(act, data, "")

    def submitted(self, act: Act, data: str, text: str) -> Awaitable[Answer]:
        self.remarks.append("Someone pressed a button on an older card. It had no effect.")
        return _at_once(_NOT_NOW)

    def commanded(self, act: Act, text: str) -> Awaitable[Answer]:
        return _at_once(self._hear(act, text))

    def reacted(self, act: Act, emoji: str) -> None:
        if is_icon(emoji, TEST.icon):
            self._test(act)

    def wrote(self, act: Act, text: str, replied_to: str | None, *, is_to_us: bool) -> None:
        self._hear(act, text)

    async def settled(self) -> None:
        pass

    def _hear(self, act: Act, text: str) -> Answer:
        hello = _HELLO.fullmatch(text.strip())
        if hello is None:
            if re.match(r"[/!]?pause\b", text):
                self.remarks.append("A pause command had no effect. Use `mailhold pause`.")
            return _NOT_NOW
        if hello[1].lower() != self._code:
            self.remarks.append("Someone said hello with a wrong or used code. It does not count.")
            return _WRONG_CODE
        # Everyone in the room has seen it now.
        self._code = None
        self.greetings.append(act)
        return Answer("Found you. Carry on in the terminal.")

    def _test(self, act: Act) -> Answer:
        if act.user not in self.users:
            self.remarks.append("Someone who has not said hello tried the card. It does not count.")
            return Answer("The test is for those who have just said hello.", is_refusal=True)
        self.tests.append(act)
        return Answer("It works.")


def _at_once(answer: Answer) -> Awaitable[Answer]:
    done: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
    done.set_result(answer)
    return done
