"""What has been posted in one room, kept in the store so that it outlives a restart."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from mailhold.approvals.card import Action
from mailhold.approvals.chat.host import StoredHost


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
    """What a message of ours is about, and so what a reply or a reaction to it means."""

    # None for the test card.
    draft_id: str | None
    # None for a card. Otherwise it is a question, put in that round and perhaps to one person.
    asks_for: Action | None = None
    round: int = 0
    of: str | None = None


def fingerprint(shown: object) -> str:
    return hashlib.sha256(ascii(shown).encode()).hexdigest()[:24]


class Ledger:
    """How far we have got belongs to the `place` in the settings, and messages to its `address`."""

    def __init__(self, host: StoredHost, place: str, address: str) -> None:
        self._host = host
        self._place = place
        self._address = address

    def here(self, name: str) -> str:
        """The name for something that holds only at this address."""
        return f"/{self._address}/{name}"

    async def get(self, name: str) -> Any:
        return await self._host.recall(self._key(name))

    async def put(self, values: Mapping[str, Any]) -> None:
        await self._host.remember({self._key(name): it for name, it in values.items()})

    async def card(self, draft_id: str) -> PostedCard | None:
        return (await self.cards([draft_id])).get(draft_id)

    async def cards(self, draft_ids: Iterable[str]) -> dict[str, PostedCard]:
        """By draft, for those that have one."""
        found = await self._many(self.here("card/"), draft_ids)
        return {draft_id: PostedCard(**card) for draft_id, card in found.items()}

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
        if (found := await self.get(self.here(f"topic/{message}"))) is None:
            return None
        return Topic(**{**found, "asks_for": found["asks_for"] and Action(found["asks_for"])})

    async def set_topic(self, message: str, topic: Topic) -> None:
        values: dict[str, Any] = {self.here(f"topic/{message}"): asdict(topic)}
        if topic.draft_id and topic.asks_for is Action.CONFIRM:
            questions = {**await self.questions(topic.draft_id), message: topic.round}
            values[self.here(f"questions/{topic.draft_id}")] = questions
        await self.put(values)

    async def questions(self, draft_id: str) -> dict[str, int]:
        """The messages that ask for a confirmation and still have their button, with its round."""
        return await self.get(self.here(f"questions/{draft_id}")) or {}

    async def set_questions(self, draft_id: str, questions: Mapping[str, int]) -> None:
        await self.put({self.here(f"questions/{draft_id}"): dict(questions) or None})

    async def was_told(self, about: str, news: str) -> bool:
        return bool(await self.get(f"told/{about}") == news)

    async def set_told(self, news: Mapping[str, str | None]) -> None:
        """Record the latest announcement about each of these drafts or mails."""
        await self.put({f"told/{about}": latest for about, latest in news.items()})

    async def reminders(self, draft_ids: Collection[str]) -> dict[str, float]:
        """By draft: the time of expiry that the room was reminded of."""
        return await self._many("reminded/", draft_ids)

    async def set_reminded(self, expiries: Mapping[str, float]) -> None:
        await self.put({f"reminded/{draft_id}": at for draft_id, at in expiries.items()})

    def _key(self, name: str) -> str:
        return name if name.startswith("/") else f"{self._place}/{name}"

    async def _many(self, prefix: str, draft_ids: Iterable[str]) -> dict[str, Any]:
        names = {self._key(prefix + draft_id): draft_id for draft_id in draft_ids}
        found = await self._host.recall_many(names)
        return {names[name]: value for name, value in found.items()}
