"""`doctor --test-card`. A running service posts the cards itself, which tests more of the way."""

import asyncio
from dataclasses import dataclass
from typing import Self

from mailhold.approvals.chat import prompts
from mailhold.approvals.chat.channel import Connection
from mailhold.approvals.chat.host import StoredHost
from mailhold.approvals.chat.ledger import Ledger, Topic
from mailhold.approvals.chat.posting import post_patiently
from mailhold.approvals.chat.scope import Scope
from mailhold.doctor.finding import Finding, Result, in_time
from mailhold.errors import MailholdError
from mailhold.reviewer import TEST_CARD, Reviewer, Status

_LOOK_EVERY_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class TrialCards:
    reviewer: Reviewer
    # The notice that asks the service for them, if one runs.
    notice_id: int | None

    @classmethod
    async def order(cls, reviewer: Reviewer, status: Status) -> Self:
        if not status.running:
            return cls(reviewer, None)
        await reviewer.post_test_card()
        last = ours = 0
        while notices := await reviewer.notices(last):
            last = notices[-1].id
            ours = max([ours, *(each.id for each in notices if each.key.startswith(TEST_CARD))])
        return cls(reviewer, ours)

    async def post(self, connection: Connection, scope: Scope) -> Finding:
        check, host = f"{scope.channel} card", StoredHost(self.reviewer, scope.channel)
        try:
            if self.notice_id is None:
                await _post_directly(connection, host, scope)
                detail = f"Posted in {scope.place}. It answers only while `mailhold run` runs."
            else:
                await _wait_for_service(Ledger(host, scope.place, ""), self.notice_id, scope)
                detail = f"The running service posted it in {scope.place}. Try it there."
        except MailholdError as error:
            return Finding(check, Result.FAILED, str(error))
        return Finding(check, Result.OK, detail)


async def _post_directly(connection: Connection, host: StoredHost, scope: Scope) -> None:
    async with in_time(scope.channel.title(), f"Look in {scope.place} whether the card is there."):
        room = await connection.room(scope.place)
        message = await post_patiently(room.chat, prompts.test_card())
    await Ledger(host, scope.place, room.address).set_topic(message, Topic(None))


async def _wait_for_service(ledger: Ledger, notice_id: int, scope: Scope) -> None:
    hint = (
        f"The card is still owed to {scope.place}. `mailhold status` shows any fault. If the "
        "settings have changed since the service started, restart it."
    )
    async with in_time("The running service", hint):
        while (await ledger.get("notices") or [0])[0] < notice_id:
            await asyncio.sleep(_LOOK_EVERY_SECONDS)
