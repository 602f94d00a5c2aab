"""Deciding by rules and headers, beside a plain filter: `python -m benchmarks.triage`.

The goal is 2,000 mails a second. Both sides get mail that is parsed already, as a run gets it
from the store. The plain filter tries each rule in turn and then looks for bulk headers. It has
no gate and no safeguards, and reads no text.

Then it counts the IMAP commands of a run against Dovecot, which must not grow with the batch.
"""

import argparse
import asyncio
import contextlib
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from email.parser import BytesHeaderParser
from email.utils import parseaddr
from pathlib import Path
from typing import NamedTuple

from benchmarks.mailgen import Mail, generate, vocabulary
from mailhold.message.parse import parse_message
from mailhold.triage.decision import decide_unread
from mailhold.triage.rules import RULES_FILE, load_rules
from mailhold.triage.values import Facts, Rule
from tests.support.dovecot import Dovecot, Mailbox
from tests.support.rig import Home, account_entry
from tests.support.smtp import SmtpSink
from tests.support.triaging import Inbox, Wire, letter, promo, receipt

GOAL = 2000
ROUNDS = 3
SHARES = {"Keep first": 0.3, "Flag rules": 0.1, "Archive rules": 0.3, "Quarantine rules": 0.3}


class Plain(NamedTuple):
    sender: str
    subject: str
    is_bulk: bool


def as_facts(mail: Mail) -> Facts:
    message = parse_message(mail.raw)
    return Facts(ref=mail.message_id, message=message, received_at=mail.date, now=mail.date)


def as_plain(mail: Mail) -> Plain:
    headers = BytesHeaderParser().parsebytes(mail.raw)
    is_bulk = any(name in headers for name in ("List-Unsubscribe", "List-Id", "Precedence"))
    return Plain(parseaddr(str(headers["From"]))[1], mail.subject, is_bulk)


def plain_filter(rules: Sequence[Rule], mail: Plain) -> str:
    sender, subject = mail.sender.lower(), mail.subject.lower()
    exact = {"sender": sender, "domain": sender.rpartition("@")[2]}
    for rule in rules:
        if rule.pattern == exact[rule.field] if rule.field in exact else rule.pattern in subject:
            return rule.action
    return "quarantine" if mail.is_bulk else "keep"


def rules_text(count: int, mails: Sequence[Plain]) -> str:
    """Half senders, a quarter domains and a quarter subjects. Some 40 name mail that is here."""
    chance, words = random.Random(1), vocabulary()
    senders = sorted({mail.sender for mail in mails})

    def bullet() -> str:
        field = chance.choice(("sender", "sender", "domain", "subject"))
        if chance.random() < 40 / count:
            subject = " ".join(chance.choice(mails).subject.split()[-2:])
            sender = chance.choice(senders)
        else:
            subject = " ".join(chance.choices(words, k=2))
            sender = "{}@{}.test".format(*chance.choices(words, k=2))
        pattern = {"sender": sender, "domain": sender.partition("@")[2], "subject": subject}
        return f"- {field}: `{pattern[field]}` reason: as before\n"

    return "".join(
        f"## {heading}\n\n{''.join(bullet() for _ in range(round(count * share)))}\n"
        for heading, share in SHARES.items()
    )


def show_rate(label: str, decide: Callable[..., str], mails: Sequence[object]) -> float:
    seconds = []
    for _ in range(ROUNDS):
        began = time.thread_time()
        actions = [decide(mail) for mail in mails]
        seconds.append(time.thread_time() - began)
    rate = len(mails) / statistics.median(seconds)
    tally = ", ".join(f"{count:,} {action}" for action, count in sorted(Counter(actions).items()))
    print(f"  {label:<14} {rate:9,.0f} mails a second   {tally}", flush=True)
    return rate


def compare(count: int, facts: Sequence[Facts], plain: Sequence[Plain]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, RULES_FILE).write_text(rules_text(count, plain), encoding="utf-8")
        began = time.thread_time()
        rules = load_rules(Path(folder))
    in_order = rules.all
    print(f"{len(in_order):,} rules, read in {1000 * (time.thread_time() - began):,.0f} ms")
    rate = show_rate("mailhold", lambda each: decide_unread(rules, each).action, facts)
    show_rate("plain filter", lambda each: plain_filter(in_order, each), plain)
    print(f"  the goal of {GOAL:,} is {'met' if rate >= GOAL else 'MISSED'}")


def deciding(mail_count: int, rule_counts: Sequence[int]) -> None:
    inbox = (mail for mail in generate(mail_count) if mail.folder == "INBOX")
    facts, plain = zip(*((as_facts(mail), as_plain(mail)) for mail in inbox), strict=True)
    print(f"Deciding {len(facts):,} mails of an inbox, by one core's time")
    for count in rule_counts:
        compare(count, facts, plain)


async def _commands_of_a_run(inbox: Inbox, size: int) -> int:
    makers = (letter, lambda subject: letter(f"sign {subject}"), receipt, promo)
    inbox.fill(*(makers[number % len(makers)](f"m{number}") for number in range(size)))
    inbox.imap.commands.clear()
    report = await inbox.run(batch=size, is_forced=True)
    assert [shown.entry.state for shown in report.decided] == ["done"] * size
    return len(inbox.imap.commands)


async def round_trips(sizes: Sequence[int]) -> None:
    print("IMAP commands in one run, with its sync. A quarter each is kept, flagged, archived")
    print("and quarantined. Acting mail by mail would take at least two for each that changes.")
    with Dovecot() as dovecot, SmtpSink() as smtp:
        for way in ("MOVE", "COPY"):
            mailbox = Mailbox(dovecot)
            account = account_entry(mailbox.address, dovecot.imap_port, smtp)
            with (
                tempfile.TemporaryDirectory() as folder,
                Wire(dovecot.imap_port) as wire,
                contextlib.closing(Home(Path(folder), account)) as home,
            ):
                inbox = Inbox(home, wire, mailbox)
                home.configure(limits={"max_removals_per_hour": 10 * sum(sizes) + 10})
                if way == "COPY":
                    wire.hide_capability("MOVE")
                # The first runs meet the mailbox and make its folders.
                counts = [await _commands_of_a_run(inbox, size) for size in (4, 4, 4, *sizes)][3:]
            said = (
                f"{count} for {size:,} mails" for size, count in zip(sizes, counts, strict=True)
            )
            print(f"  by {way}: {', '.join(said)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, default=10_000, help="received and sent")
    parser.add_argument("--rules", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--batches", type=int, nargs="+", default=[4, 25, 200])
    arguments = parser.parse_args()
    deciding(arguments.mails, arguments.rules)
    asyncio.run(round_trips(arguments.batches))


if __name__ == "__main__":
    main()
