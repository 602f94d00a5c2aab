"""Drafts that a reviewer meets: routine, grave and stale ones, and those that need two people."""

import uuid

from mailhold.store import events, feedback
from mailhold.store.agents import DEFAULT_AGENT
from tests.support.mails import mail

KEY = "The key is AKIA" + "J7Q2ZK4MNW5XR3TB"


def _from_pat(home, body, **headers):
    home.configure(account={"authserv_id": "mx.example.test"})
    passed = "mx.example.test; dmarc=pass header.from=customer.test"
    raw = mail(body, headers={"Authentication-Results": passed, **headers})
    return home.receive(raw)


async def routine(home, body="Thanks, we will look.", **options):
    """A first reply to an authenticated sender, in a thread of its own."""
    key = uuid.uuid4().hex
    parent = _from_pat(home, "Hello", **{"Message-ID": f"<{key}@customer.test>"})
    return await home.hold(body, reply_to=parent, **options)


def write_again(home, draft):
    _from_pat(home, "Never mind, it came.", **{"In-Reply-To": draft.message_id})


def listen_for_changes(home):
    """As a handler does. A request for changes that nobody would hear is refused."""
    home.store.write_now(events.register, DEFAULT_AGENT)
    home.store.write_now(feedback.listen, DEFAULT_AGENT, [DEFAULT_AGENT])


def needing_two(home, first, second):
    people = [{"name": "Ann", "ids": [first]}, {"name": "Bob", "ids": [second]}]
    home.configure(approvals={"two_people": "always", "people": people})
