"""The checker passes a sound record, and finds each breach that is planted in it."""

import json
import subprocess
import sys

import pytest

from faults import checker

ENVELOPE = {"sender": "desk@example.test", "recipients": ["pat@customer.test"]}
DATE = "Date: Fri, 25 Dec 2026 10:00:00 +0000"
RAW = f"{DATE}\r\nMessage-ID: <a@example.test>\r\nSubject: Re: Case 1\r\n\r\nThanks.\r\n{DATE}\r\n"
DELIVERED = {"what": "delivered", "case": 1, "text": "Hello"}
HANDED = {"what": "handed", "case": 1, "text": "Hello\n"}
WRITTEN = {"what": "written", "case": 1, "text": "Thanks.", **ENVELOPE}
ACCEPTED = {"what": "accepted", "case": 1}
SHOWN = {"what": "shown", "case": 1, "draft": "a", "raw": RAW}
RECEIVED = {"what": "received", "raw": RAW.replace("10:00", "10:05", 1), **ENVELOPE}
HELD = [DELIVERED, HANDED, WRITTEN, ACCEPTED, SHOWN]


def clicked(action, draft="a"):
    return {"what": "clicked", "draft": draft, "action": action}


def confirmed(action):
    return clicked(action) | {"what": "confirmed"}


def listed(state, draft="a"):
    return {"what": "listed", "case": 1, "draft": draft, "state": state}


def received(old="", new="", **changes):
    return RECEIVED | {"raw": RECEIVED["raw"].replace(old, new)} | changes


APPROVED = [*HELD, clicked("approve")]
UNDONE = [*APPROVED, clicked("undo"), confirmed("undo")]
SENT = [*APPROVED, RECEIVED, listed("sent")]
SECOND_DRAFT = [SHOWN | {"draft": "b", "raw": RAW.replace("<a@", "<b@")}, clicked("approve", "b")]

RECORDS = {
    "sent": (SENT, None),
    "left": ([*HELD, listed("held")], None),
    "undone": ([*UNDONE, listed("held")], None),
    "undone too late": ([*APPROVED, clicked("undo"), RECEIVED, listed("sent")], None),
    "approved again": ([*UNDONE, clicked("approve"), RECEIVED, listed("sent")], None),
    "doubtful": ([*APPROVED, listed("unknown")], "unknown"),
    "doubtful, then settled": ([*SENT, {"what": "doubted", "draft": "a"}], "unknown"),
    "never approved": ([*HELD, RECEIVED, listed("sent")], "unapproved"),
    "never shown": ([RECEIVED], "unapproved"),
    "approved afterwards": ([*HELD, RECEIVED, clicked("approve"), listed("sent")], "unapproved"),
    "another's approval": (
        [*HELD, clicked("approve", "b"), RECEIVED, listed("sent")],
        "unapproved",
    ),
    "sent after an undo": ([*UNDONE, RECEIVED, listed("sent")], "unapproved"),
    "undone after it left": ([*SENT, confirmed("undo")], "unapproved"),
    "sent after an edit": ([*APPROVED, confirmed("edit"), RECEIVED, listed("sent")], "unapproved"),
    "sent again": ([*SENT, RECEIVED], "twice"),
    "answered twice": ([*SENT, *SECOND_DRAFT, received("<a@", "<b@")], "twice"),
    "a new header": (
        [*APPROVED, received("Subject", "Cc: x@y.test\r\nSubject"), SENT[-1]],
        "altered",
    ),
    "a date in the body": ([*APPROVED, received("10:00", "11:00"), SENT[-1]], "altered"),
    "another recipient": ([*APPROVED, received(recipients=["x@y.test"]), SENT[-1]], "altered"),
    "not what was written": (
        [it | {"text": "No."} if it is WRITTEN else it for it in SENT],
        "altered",
    ),
    "garbled on the way in": ([DELIVERED, HANDED | {"text": "Hell"}], "altered"),
    "never handed over": ([DELIVERED], "lost"),
    "accepted and never shown": ([DELIVERED, HANDED, WRITTEN, ACCEPTED], "lost"),
    "shown and then gone": (HELD, "lost"),
    "called sent": ([*APPROVED, listed("sent")], "lost"),
    "stuck": ([*APPROVED, listed("approved")], "lost"),
    "an approval forgotten": ([*APPROVED, listed("held")], "lost"),
}


@pytest.mark.parametrize(("lines", "finding"), RECORDS.values(), ids=RECORDS)
def test_it_finds_what_was_planted_and_nothing_else(lines, finding):
    found = {kind: len(cases) for kind, cases in checker.check(lines).items() if cases}
    assert found == ({finding: 1} if finding else {})


@pytest.mark.parametrize(("name", "code"), [("doubtful", 0), ("sent again", 1)])
def test_it_runs_by_itself_and_fails_on_a_breach(tmp_path, name, code):
    lines, finding = RECORDS[name]
    (path := tmp_path / "record.jsonl").write_text("\n".join(map(json.dumps, lines)))
    done = subprocess.run([sys.executable, "-IS", checker.__file__, path], capture_output=True)
    assert (done.returncode, json.loads(done.stdout.splitlines()[-1])[finding]) == (code, 1)
