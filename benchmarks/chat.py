"""From a held draft to its card in Matrix, beside a bare post to the same Synapse. Linux only."""

import argparse
import asyncio
import random
import statistics
import time
import uuid

import httpx

from benchmarks import contenders
from benchmarks.figures import cpu_seconds, resident_megabytes, show
from tests.support.dovecot import Dovecot
from tests.support.matrix_client import encrypting_client
from tests.support.smtp import SmtpSink
from tests.support.synapse import ENCRYPTION, PASSWORD, Synapse

BODY = "lorem ipsum dolor\n" * 20


class Watcher:
    """A client that is waiting for the room's next message, as a reviewer's is."""

    def __init__(self, http, user):
        self._http, self._since = http, user.call("GET", "sync")["next_batch"]
        self._headers = {"Authorization": f"Bearer {user.token}"}

    async def next_message(self, room):
        while True:
            query = {"since": self._since, "timeout": 20_000}
            sync = (await self._http.get("/sync", params=query, headers=self._headers)).json()
            self._since, news = sync["next_batch"], sync.get("rooms", {}).get("join", {}).get(room)
            if news and any("state_key" not in it for it in news["timeline"]["events"]):
                return time.perf_counter()


async def measure(synapse, ours, room, ann, poster, count):
    async def bare():
        began = time.perf_counter()
        await http.put(
            f"/rooms/{room}/send/m.room.message/{uuid.uuid4().hex}",
            json={"msgtype": "m.text", "body": BODY},
            headers={"Authorization": f"Bearer {poster.token}"},
        )
        return began

    async def held():
        assert (await adapter.send("pat@customer.test", f"{BODY}{uuid.uuid4()}")).success
        return time.perf_counter()

    async def timed(action):
        seen = asyncio.create_task(watcher.next_message(room))
        # Out of step with the service's look at the store.
        await asyncio.sleep(0.4 + spread.random() / 10)
        began = await action()
        return await seen - began

    adapter, spread, url = ours.home.adapter(), random.Random(1), f"{synapse.url}/_matrix/client/v3"
    async with (
        httpx.AsyncClient(base_url=url, trust_env=False, timeout=30) as http,
        encrypting_client(ann),
    ):
        watcher = Watcher(http, ann)
        show("the first card after a start", [await timed(held)])
        posts, cards = zip(
            *[(await timed(bare), await timed(held)) for _ in range(count)], strict=True
        )
    show("a bare post", posts)
    show("a draft from another process", cards)
    more = (statistics.median(cards) - statistics.median(posts)) * 1000
    print(f"  {more:.0f} ms more than the bare post; the target is 200")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=30, help="cards in each room")
    parser.add_argument("--idle", type=int, default=30, help="seconds of idling in each room")
    options = parser.parse_args()
    with Dovecot() as dovecot, SmtpSink() as smtp, Synapse() as synapse:
        for title in ("A plain room", "An encrypted room"):
            print(title, flush=True)
            ann, bot, poster = map(synapse.register, ("ann", "bot", "poster"))
            room = ann.create_room(bot, poster)
            if "encrypted" in title:
                ann.set_state(room, "m.room.encryption", ENCRYPTION)
            login = {"homeserver": synapse.url, "user": bot.id, "password": PASSWORD}
            approvals = {"matrix": {**login, "room": room, "approvers": [ann.id]}}
            with contenders.mailhold(
                dovecot, smtp, dovecot.imaps_port, approvals=approvals
            ) as ours:
                time.sleep(3)
                asyncio.run(measure(synapse, ours, room, ann, poster, options.count))
                cpu = cpu_seconds(ours.pid)
                time.sleep(options.idle)
                share = (cpu_seconds(ours.pid) - cpu) / options.idle
                print(f"  idle: {resident_megabytes(ours.pid):.0f} MB, {share:.2%} of a core")


if __name__ == "__main__":
    main()
