"""The gate's speed beside Hermes Agent's email adapter, in one run. Linux only."""

import argparse
import asyncio
import statistics
import time

from benchmarks import contenders
from benchmarks.figures import resident_megabytes, show
from tests.support.dovecot import Dovecot
from tests.support.mails import mail
from tests.support.proxy import Proxy
from tests.support.smtp import SmtpSink
from tests.support.telegram import Telegram
from tests.support.waiting import eventually, until

BODY = "lorem ipsum dolor\n" * 110


def numbered(count):
    ids = [f"<{n}@customer.test>" for n in range(count)]
    return {
        key: mail(BODY, sender=f"s{n}@customer.test", message_id=key) for n, key in enumerate(ids)
    }


def arrival(python, dovecot, smtp):
    """Arrival to handler, default settings"""
    bare = contenders.BareIdle(dovecot)
    with (
        contenders.mailhold(dovecot, smtp, dovecot.imaps_port) as ours,
        contenders.hermes(python, dovecot, smtp, dovecot.imaps_port) as peer,
    ):
        mails, delivered = numbered(40), {id(each): [] for each in (bare, ours, peer)}
        for raw in mails.values():
            for each in (bare, ours, peer):
                each.mailbox.deliver(raw)
                delivered[id(each)].append(time.time())
            # Spreads the arrivals evenly over four of Hermes' 15-second cycles.
            time.sleep(1.5)
        until(lambda: len(ours.handled()) == len(peer.handled()) == len(mails), timeout=60)
        for label, each, times in (
            ("bare IDLE client", bare, bare.woken_at),
            ("mailhold", ours, [ours.handled()[key] for key in mails]),
            ("Hermes", peer, [peer.handled()[key] for key in mails]),
        ):
            show(label, [b - a for a, b in zip(delivered[id(each)], times, strict=True)])


def burst(python, dovecot, smtp):
    """1,000 mails at once, with 30 ms added to each round trip, until the last is handled"""

    def timed(start):
        with start as each:
            time.sleep(1)
            each.mailbox.deliver_all(numbered(1000).values())
            began = time.time()
            until(lambda: time.sleep(0.2) or len(each.handled()) == 1000, timeout=300)
            return max(each.handled().values()) - began

    with Proxy(dovecot.imaps_port, delay=0.03) as link:
        ours = [timed(contenders.mailhold(dovecot, smtp, link.port)) for _ in range(3)]
        peer = [
            timed(contenders.hermes(python, dovecot, smtp, link.port, EMAIL_POLL_INTERVAL="1"))
            for _ in range(3)
        ]
    show("mailhold", ours)
    show("Hermes, polling every second", peer)
    print(f"  {statistics.median(peer) / statistics.median(ours):.1f} times faster")


def approval(python, dovecot, smtp):
    """Approval to the mail's arrival at the SMTP server (STARTTLS and AUTH), no undo window"""

    async def timed(home, telegram, by_button):
        draft = await home.hold(f"Answer {time.time()}")
        card = await eventually(lambda: telegram.card(draft.id))
        # Out of step with any timer, and within Telegram's rate for the next card.
        await asyncio.sleep(2.037)
        count, began = len(smtp.received), time.monotonic()
        if by_button:
            telegram.press(card, "Approve")
        else:
            await home.approve(draft)
        await eventually(lambda: len(smtp.received) > count)
        return smtp.received[-1].time - began

    with (
        Telegram() as telegram,
        contenders.mailhold(
            dovecot, smtp, dovecot.imaps_port, approvals={"telegram": telegram.settings()}
        ) as ours,
    ):
        for label, by_button in (("Telegram button", True), ("from another process", False)):
            show(label, [asyncio.run(timed(ours.home, telegram, by_button)) for _ in range(15)])


def idle(python, dovecot, smtp):
    """Two idle minutes, default settings"""
    with (
        Telegram() as telegram,
        contenders.mailhold(
            dovecot, smtp, dovecot.imaps_port, approvals={"telegram": telegram.settings()}
        ) as ours,
        contenders.hermes(python, dovecot, smtp, dovecot.imaps_port) as peer,
    ):
        time.sleep(5)
        both = {"mailhold, with page and Telegram": ours, "Hermes' adapter alone": peer}
        before = {name: (each.cpu_seconds(), each.mailbox.logins()) for name, each in both.items()}
        time.sleep(120)
        for name, each in both.items():
            cpu, logins = before[name]
            print(
                f"  {name:<34} {resident_megabytes(each.pid):4.0f} MB   "
                f"{(each.cpu_seconds() - cpu) / 120:.2%} of a core   "
                f"{each.mailbox.logins() - logins} logins"
            )


def main():
    parts = {part.__name__: part for part in (arrival, burst, approval, idle)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hermes-python", required=True, help="a Python that has hermes-agent")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    with Dovecot() as dovecot, SmtpSink() as smtp:
        for name in options.only or parts:
            print(parts[name].__doc__, flush=True)
            parts[name](options.hermes_python, dovecot, smtp)


if __name__ == "__main__":
    main()
