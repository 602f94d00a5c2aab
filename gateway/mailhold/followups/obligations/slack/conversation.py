"""Reads what is new in one conversation, over as many runs as the budget makes it take."""

import contextlib
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from mailhold import clock
from mailhold.followups.obligations.collecting import LOOK_BACK
from mailhold.followups.obligations.slack.failures import Gone
from mailhold.followups.obligations.slack.messages import Sieve, time_of
from mailhold.followups.obligations.slack.session import Session
from mailhold.store import Store, Tx, facts
from mailhold.store.obligations import items
from mailhold.store.obligations.items import Item

# History leaves replies out, and shows a thread's news only on its first message. So the page that
# reaches the cursor is let run on into older messages, at no cost in calls.
THREADS_BACK = timedelta(days=30)
# Slack's clock and ours may differ. Reading a message twice does no harm.
_OVERLAP = timedelta(minutes=5)


@dataclass(slots=True)
class Place:
    # All up to here has been read. It moves only when a read is complete.
    cursor: str
    # Of a read under way: when it began, and the oldest message of history that it has reached.
    began: str | None = None
    reached: str | None = None
    # Threads with news, each with the last of its replies that was read.
    threads: dict[str, str] = field(default_factory=dict)
    # The owner's last word by thread, or by "" in a DM itself. What it answers may be read later.
    answered: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Reader:
    session: Session
    sieve: Sieve
    store: Store
    # Where the places are kept.
    scope: str
    new: int = 0

    async def read(self, channel: str, *, is_direct: bool) -> None:
        kept = await self.store.read(facts.get, self.scope, channel)
        place = Place(**kept) if kept else Place(_ts(clock.now() - LOOK_BACK))
        if place.began is None:
            place.began = place.reached = _ts(clock.now())
        if place.reached:
            await self._history(channel, place, is_direct)
        for thread in list(place.threads):
            with contextlib.suppress(Gone):
                await self._replies(channel, thread, place, is_direct)
            del place.threads[thread]
            await self._take(channel, [], place, is_direct)
        cursor = max(place.cursor, _ts(time_of(place.began) - _OVERLAP), key=Decimal)
        await self._take(channel, [], Place(cursor), is_direct)

    async def _history(self, channel: str, place: Place, is_direct: bool) -> None:
        span = {"oldest": _ts(time_of(place.cursor) - THREADS_BACK), "latest": place.reached}
        more = None
        while place.reached:
            page, more = await self.session.page(
                "conversations_history", "messages", more, channel=channel, **span
            )
            for message in page:
                if _is_after(message.get("latest_reply", "0"), place.cursor):
                    place.threads[message.get("thread_ts") or message["ts"]] = place.cursor
            oldest = min([place.reached, *(message["ts"] for message in page)], key=Decimal)
            place.reached = oldest if more and _is_after(oldest, place.cursor) else None
            await self._take(channel, page, place, is_direct)

    async def _replies(self, channel: str, thread: str, place: Place, is_direct: bool) -> None:
        after, more = place.threads[thread], None
        while True:
            page, more = await self.session.page(
                "conversations_replies", "messages", more, channel=channel, ts=thread, oldest=after
            )
            read_to = [place.threads[thread], *(message["ts"] for message in page)]
            place.threads[thread] = max(read_to, key=Decimal)
            await self._take(channel, page, place, is_direct)
            if not more:
                return

    async def _take(
        self, channel: str, page: list[dict[str, Any]], place: Place, is_direct: bool
    ) -> None:
        """A page's items and the place after it commit together."""
        news = [message for message in page if _is_after(message["ts"], place.cursor)]
        found = [await self.sieve.item(channel, message, is_direct=is_direct) for message in news]
        for message in filter(self.sieve.is_owners, news):
            ts, thread = message["ts"], message.get("thread_ts") or message["ts"]
            where = "" if is_direct and thread == ts else thread
            place.answered[where] = max(ts, place.answered.get(where, ts), key=Decimal)
        kept = [item for item in found if item]
        self.new += await self.store.write(_keep, self.scope, channel, kept, place)


def _keep(tx: Tx, scope: str, channel: str, found: list[Item], place: Place) -> int:
    new = items.add(tx, found)
    for thread_ts, ts in place.answered.items():
        items.note_owner_reply(tx, channel, thread_ts or None, time_of(ts))
    facts.put(tx, scope, {channel: asdict(place)})
    return new


def _ts(moment: datetime) -> str:
    return f"{moment.timestamp():.6f}"


def _is_after(ts: str, other: str) -> bool:
    return Decimal(ts) > Decimal(other)
