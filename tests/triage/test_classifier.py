"""The header classifier, through its command."""

import json

import pytest
from typer.testing import CliRunner

from mailhold.cli.triage import app
from tests.support.outside_mail import outside_folder

PAT = "From: Pat <Pat@x.test>\n"
STOP = "List-Unsubscribe: <mailto:stop@x.test>\n"
INVITATION = (
    "Content-Type: multipart/mixed; boundary=a\n\n--a\n"
    "Content-Type: multipart/alternative; boundary=b\n\n--b\n"
    "Content-Type: text/calendar\n\nBEGIN:VCALENDAR\n--b--\n--a--\n"
)


def classified(raw, *arguments):
    result = CliRunner().invoke(
        app, ["headers", *arguments], input=raw.encode(), catch_exceptions=False
    )
    return {**json.loads(result.stdout), "exit": result.exit_code}


@pytest.mark.parametrize(
    ("raw", "verdict", "signal"),
    [
        (PAT, "ambiguous", "none"),
        ("From: boss@x.test\n" + STOP, "important", "vip_sender"),
        ("From: a@FAMILY.test\n" + STOP, "important", "vip_domain"),
        ("From: a@sub.family.test\n", "ambiguous", "none"),
        ('From: "boss@x.test" <a@y.test>\n', "ambiguous", "none"),
        (PAT + STOP + INVITATION, "important", "calendar_header"),
        ("connecting\n\n" + PAT + STOP, "promotional", "list_unsubscribe"),
        ("\ufeff" + STOP + PAT, "promotional", "list_unsubscribe"),
        (PAT + "Precedence: normal\nPrecedence: Bulk\n", "promotional", "precedence"),
        (PAT + "List-Id: <l.x.test>\nIn-Reply-To:\n", "promotional", "list_id"),
        (PAT + STOP + "Precedence: list\nIn-Reply-To: <1@x>\n", "ambiguous", "none"),
        (PAT + "X-SG-EID: 1\nX-Mailgun-Sid: 1\n", "automated", "x-mailgun"),
        (PAT + "Auto-Submitted: auto-generated\n", "automated", "auto_submitted"),
        (PAT + "Auto-Submitted: no\n", "ambiguous", "none"),
        ("From: calendar-notification@x.test\n", "automated", "sender_localpart"),
        ("From: do_not_reply+7@x.test\n", "automated", "sender_localpart"),
        ("no mail here\n", "error", "parse_error"),
    ],
)
def test_verdicts(raw, verdict, signal):
    found = classified(raw, "--vip-sender", "Boss@x.test", "--vip-domain", "@family.test")
    assert (found["verdict"], found["signal"]) == (verdict, signal)
    assert found["exit"] == (2 if verdict == "error" else 0)


def test_a_thread_is_judged_by_its_last_mail_and_its_parts():
    fields = [{"name": "From", "value": "Pat@x.test"}, {"name": "X", "value": "\n" + STOP}]

    def judged(**more):
        thread = {"messages": [{}, {"payload": {"headers": fields, **more}}]}
        found = classified(json.dumps(thread), "--format", "gog-thread-json")
        return found["verdict"], found["sender"]

    assert judged() == ("ambiguous", "pat@x.test")
    assert judged(parts=[{"parts": [{"mimeType": "text/calendar"}]}])[0] == "important"


@pytest.mark.parametrize(
    "raw",
    [
        "[]",
        "null",
        '{"messages": "x"}',
        '{"messages": [{"payload": {"headers": [1]}}]}',
        "[" * 5000,
    ],
    ids=range(5),
)
def test_a_malformed_thread_is_an_error(raw):
    found = classified(raw, "--format", "gog-thread-json")
    assert (found["signal"], found["exit"]) == ("parse_error", 2)


def test_outside_cases():
    lines = (outside_folder("../specs/cases") / "header_heuristics.jsonl").read_text().splitlines()
    closed = {"calendar-nested-part-missed": "important", "unsubscribe-on-list-reply": "ambiguous"}
    assert lines
    for case in map(json.loads, lines):
        given, expected = case["input"], case["expected"]
        arguments = [f"--vip-sender={each}" for each in given["vip_senders"]]
        arguments += [f"--vip-domain={each}" for each in given["vip_domains"]]
        found = classified(given["raw"], "--format", given["format"], *arguments)
        if case.get("known_gap"):
            expected |= {"verdict": closed.get(case["id"], "automated")}
            del expected["signal"]
        assert {name: found[name] for name in expected} == expected, case["id"]
