"""What a channel has posted, kept in the store so that it outlives a restart."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from mailhold import tasks
from mailhold.reviewer import Reviewer


@dataclass(frozen=True, slots=True)
class PostedCard:
    # Its last message, which has the status and the buttons.
    message: str
    revision: int
    round: int
    # Whether it showed the whole mail and offered Approve, when it was last drawn as held.
    approvable: bool
    # Why it shows only the start of the mail, if it does.
    cut_short: str | None
    # Fingerprints of the mail as laid out, and of the last message as it stands.
    body: str
    drawn: str


@dataclass(frozen=True, slots=True)
class Topic:
    """What a message of ours is about, and so what a reply to it means."""

    draft_id: str
    # Set where the message asks for the draft's new text.
    edit_round: int | None = None


class Ledger:
    """`place` names the bot and the chat. If either changes, no message of ours is there yet."""

    def __init__(self, reviewer: Reviewer, channel: str, place: str) -> None:
        self._reviewer = reviewer
        self._channel = channel
        self._place = place

    def here(self, name: str) -> str:
        """The name for something that holds only in this place."""
        return f"{self._place}/{name}"

    async def get(self, name: str) -> Any:
        return await self._reviewer.recall(self._channel, name)

    async def put(self, values: Mapping[str, Any]) -> None:
        await tasks.until_stored(lambda: self._reviewer.remember(self._channel, values))

    async def card(self, draft_id: str) -> PostedCard | None:
        return (await self.cards([draft_id])).get(draft_id)

    async def cards(self, draft_ids: Iterable[str]) -> dict[str, PostedCard]:
        """By draft, for those that have one."""
        names = {self.here(f"card/{draft_id}"): draft_id for draft_id in draft_ids}
        found = await self._reviewer.recall_many(self._channel, names)
        return {names[name]: PostedCard(**card) for name, card in found.items()}

    async def add_card(self, draft_id: str, card: PostedCard, news: str | None) -> None:
        await self.put(
            {
                self.here(f"card/{draft_id}"): asdict(card),
                self.here(f"topic/{card.message}"): asdict(Topic(draft_id)),
                f"told/{draft_id}": news,
            }
        )

    async def set_card(self, draft_id: str, card: PostedCard | None) -> None:
        await self.put({self.here(f"card/{draft_id}"): card and asdict(card)})

    async def topic(self, message: str) -> Topic | None:
        found = await self.get(self.here(f"topic/{message}"))
        return Topic(**found) if found else None

    async def set_topic(self, message: str, topic: Topic) -> None:
        await self.put({self.here(f"topic/{message}"): asdict(topic)})

    async def was_told(self, about: str, news: str) -> bool:
        return bool(await self.get(f"told/{about}") == news)

    async def set_told(self, news: Mapping[str, str | None]) -> None:
        """Record the latest announcement about each of these drafts or mails."""
        await self.put({f"told/{about}": latest for about, latest in news.items()})
