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


def line(what, **facts):
    return {"what": what, "at": 0, **facts}


def watching(process, at=0):
    return line("watching", process=process, account="desk", at=at)


def knocked(door, answer):
    return [AWAY, line("knocked", process=0, door=door, answer=answer), BACK]


def hurried(agreed):
    return [line("hurried", draft="a", action="resolve", agreed=agreed)]


AWAY, BACK = line("away", outage=1, processes=[0]), line("back", outage=1)
RCPT, DATA = line("addressed", process=0, link=7), line("begun", process=0, link=7, to="x@y.test")
FELL, ROSE = line("fell", process=0, calm=True, at=2), line("rose", process=0)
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
    "edited": ([*HELD, listed("superseded"), listed("held", "b")], None),
    "an edit that vanished": ([*HELD, listed("superseded")], "lost"),
    "a sound log": ([line("audited", ok=True, said="")], None),
    "a broken log": ([line("audited", ok=False, said="Entry 3 is missing.")], "audit"),
    "past no return before an outage": ([RCPT, AWAY, DATA, BACK], None),
    "past it after an outage": ([AWAY, RCPT, BACK, DATA], None),
    "past it between two": ([AWAY, RCPT, BACK, AWAY | {"outage": 2}, DATA], None),
    "sent in another's outage": ([AWAY | {"processes": [1]}, RCPT, DATA, BACK], None),
    "sent without the database": ([AWAY, RCPT, DATA, BACK], "unfenced"),
    "doors that say so": ([*knocked("http", 503), *knocked("smtp", 451)], None),
    "a door that takes a draft": (knocked("http", 201), "unsaid"),
    "a door that breaks": (knocked("page", 500), "unsaid"),
    "a door that refuses for good": (knocked("smtp", 535), "unsaid"),
    "a door that says nothing": (knocked("smtp", None), "unsaid"),
    "ready without the database": (knocked("readyz", 200), "unsaid"),
    "haste refused": (hurried(False), None),
    "haste allowed": (hurried(True), "hasty"),
    "taken over": ([watching(0), FELL, watching(1), ROSE], None),
    "another's account": ([watching(0), watching(1), FELL, ROSE], None),
    "never taken over": ([watching(0), FELL], "unwatched"),
    "taken over only afterwards": ([watching(0), FELL, ROSE, watching(1)], "unwatched"),
    "kept by the fallen": ([watching(0), FELL, watching(0), ROSE], "unwatched"),
}


@pytest.mark.parametrize(("lines", "finding"), RECORDS.values(), ids=RECORDS)
def test_it_finds_what_was_planted_and_nothing_else(lines, finding):
    found = {kind: len(cases) for kind, cases in checker.check(lines).items() if cases}
    assert found == ({finding: 1} if finding else {})


def test_a_takeover_is_timed_from_the_fall_to_the_first_other_watcher():
    lines = [watching(0), FELL, watching(0, at=3), watching(1, at=11), watching(2, at=12), ROSE]
    assert list(checker.takeovers(lines)) == [(FELL, "desk", 9)]


@pytest.mark.parametrize(("name", "code"), [("doubtful", 0), ("sent again", 1)])
def test_it_runs_by_itself_and_fails_on_a_breach(tmp_path, name, code):
    lines, finding = RECORDS[name]
    (path := tmp_path / "record.jsonl").write_text("\n".join(map(json.dumps, lines)))
    done = subprocess.run([sys.executable, "-IS", checker.__file__, path], capture_output=True)
    assert (done.returncode, json.loads(done.stdout.splitlines()[-1])[finding]) == (code, 1)
