"""Slices, envelopes and the state that they leave, for tests of obligations."""

import asyncio

from mailhold.followups import obligations
from mailhold.followups.obligations import OWNER, Pass
from mailhold.store.obligations import rows
from tests.support.mails import mail


def asks(home, count=1, **fields):
    """The refs of that many new mails, the oldest first."""
    return [home.receive(mail(f"Please send part {n}.", **fields)) for n in range(count)]


def take(home, pass_="intake", judge=OWNER):
    return asyncio.run(obligations.take_slice(home.settings, home.store, judge, Pass(pass_)))


def ids(taken):
    return [item["source_id"] for item in taken["slice"]]


def create(ref, rank=1, **fields):
    judged = {"rank": rank, "intent_gated": False, "title": f"Send Pat part {rank}"}
    return {"source_id": ref, "decision": "CREATE", **judged, **fields}


def keep(ref, rank=1, **fields):
    return create(ref, rank, decision="KEEP_OPEN", **fields)


def skip(ref):
    return {"source_id": ref, "decision": "SKIP"}


def envelope(*decisions, pass_="intake", **fields):
    return {"version": 1, "pass": pass_, "decisions": list(decisions), **fields}


def apply(home, *decisions, judge=OWNER, **fields):
    answer = envelope(*decisions, **fields)
    return asyncio.run(obligations.apply_envelope(home.settings, home.store, judge, answer))


def owed(home, count=1, judged=None, **fields):
    """The refs of that many new obligations."""
    refs = asks(home, count, **fields)
    take(home)
    apply(home, *(create(ref, rank, **judged or {}) for rank, ref in enumerate(refs, 1)))
    return refs


def open_rows(home):
    return home.store.read_now(rows.open_rows)


def everything(home):
    tables = ("obligation_items", "obligations", "obligation_events", "facts")
    return [home.tamper(f"select * from {table}") for table in tables]


def write_page(home, path, text):
    (page := home.path / path).parent.mkdir(parents=True, exist_ok=True)
    page.write_bytes(text.encode() if isinstance(text, str) else text)
    return page
