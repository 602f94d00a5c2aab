"""Downloads and parses mail in batches, so that one bad message costs only itself."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from mailhold import imap
from mailhold.message.identity import identity_of
from mailhold.message.parse import parse_message
from mailhold.store.messages import Mail

BATCH_MAILS = 200
BATCH_BYTES = 4 * 1024 * 1024
# Some servers hang up on a damaged message, every time that it is asked for.
GIVE_UP_AT = 2


class Fetcher:
    """Outlives connections, to remember which mail was in flight when one broke."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._strikes: Counter[tuple[str, int]] = Counter()

    def batches(self, folder: str, entries: Sequence[imap.Entry]) -> Iterator[list[imap.Entry]]:
        batch: list[imap.Entry] = []
        size, closed = 0, False
        for entry in entries:
            alone = entry.size > self._most_bytes or (folder, entry.uid) in self._strikes
            full = len(batch) == BATCH_MAILS or size + entry.size > BATCH_BYTES
            if batch and (alone or closed or full):
                yield batch
                batch, size = [], 0
            batch.append(entry)
            size, closed = size + entry.size, alone
        if batch:
            yield batch

    async def download(
        self, session: imap.Session, folder: str, batch: Sequence[imap.Entry]
    ) -> dict[int, bytes]:
        """What the server hands over. Of an oversize mail, that is only its header."""
        keys = [(folder, entry.uid) for entry in batch]
        if not keys or self._strikes[keys[0]] >= GIVE_UP_AT:
            self._forgive(keys)
            return {}
        try:
            oversize = batch[0].size > self._most_bytes
            raws = await session.fetch([entry.uid for entry in batch], headers_only=oversize)
        except imap.CommandRefused:
            raws = {}
            for entry in batch if len(batch) > 1 else ():
                raws |= await self.download(session, folder, [entry])
        except imap.ImapError:
            self._strikes.update(keys)
            raise
        self._forgive(keys)
        return raws

    async def parse(
        self, batch: Sequence[imap.Entry], raws: Mapping[int, bytes]
    ) -> dict[int, Mail]:
        def parse_all() -> dict[int, Mail]:
            return {e.uid: self._parse(e, raws[e.uid]) for e in batch if e.uid in raws}

        return await asyncio.to_thread(parse_all)

    def _parse(self, entry: imap.Entry, raw: bytes) -> Mail:
        if entry.size <= self._most_bytes:
            return Mail(identity_of(raw), parse_message(raw), entry.received_at)
        problem = (
            f"it has {entry.size:,} bytes, and limits.max_incoming_bytes is {self._most_bytes:,}."
        )
        # The size stands in for the body, which keeps apart mails with the same header.
        identity = identity_of(raw + str(entry.size).encode())
        return Mail(identity, parse_message(raw, problem=problem), entry.received_at)

    def _forgive(self, keys: Sequence[tuple[str, int]]) -> None:
        for key in keys:
            self._strikes.pop(key, None)
