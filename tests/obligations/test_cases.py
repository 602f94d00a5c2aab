"""The recorded cases of the design that obligations follow. They are kept outside the project."""

import json
from types import SimpleNamespace

import pytest

from mailhold.followups.obligations import tiers
from mailhold.store.obligations import items, rows
from mailhold.store.obligations.items import ItemState
from tests.support.judging import everything, take
from tests.support.mails import mail
from tests.support.outside_mail import outside_folder


def cases(name):
    try:
        lines = (outside_folder("../specs/cases") / name).read_text().splitlines()
    except pytest.skip.Exception as absent:
        return [pytest.param(None, marks=pytest.mark.skip(reason=absent.msg))]
    return [pytest.param(case, id=case["id"]) for case in map(json.loads, lines)]


@pytest.mark.parametrize("case", cases("tiers.jsonl"))
def test_tiers(case):
    given = [SimpleNamespace(**row) for row in reversed(case["input"]["open"])]
    placed = tiers.ranked(given)
    found = {tier: [row.source_id for row, its in placed if its == tier] for tier in tiers.TIERS}
    assert {"order": [row.source_id for row, _ in placed], **found} == case["expected"]


def _set_up(home, given):
    """By the case's name for it, each mail's ref. They sort alike, since that breaks ties."""
    names = sorted([*given["pending"], *(row["source_id"] for row in given["obligations"])])
    refs = dict(zip(names, sorted(home.receive(mail()) for _ in names), strict=True))
    take(home)
    for row in given["obligations"]:
        ref = refs[row["source_id"]]
        home.store.write_now(items.set_state, [ref], ItemState.JUDGED)
        home.store.write_now(rows.add, ref, row | {"source_id": ref})
    return refs


@pytest.mark.slow
@pytest.mark.parametrize("case", cases("envelopes.jsonl"))
def test_envelopes(home, cli, case):
    given, expected = case["input"], case["expected"]
    refs = _set_up(home, given)
    text = given.get("raw") or json.dumps(given["envelope"])
    for name, ref in refs.items():
        text = text.replace(f'"source_id": "{name}"', f'"source_id": "{ref}"')
    take(home, "review" if '"pass": "review"' in text else "intake")
    before = everything(home)
    status = {"reject": 3, "accept": 0}.get(case.get("recommended"), expected["exit"])

    done = cli("obligations", "apply", stdin=text.encode(), expect=status)

    if status:
        assert done.err.startswith({2: "malformed envelope:", 3: "rejected envelope:"}[status])
        assert (done.out, everything(home)) == ("", before)
        return
    stored = {row["source_id"]: row for row in cli("obligations", "--all", "--json").json}
    if case.get("recommended"):
        assert [row["context"] for row in stored.values()] == ["- one\n- two"]
        return
    assert done.json == expected["counts"]
    found = home.store.read_now(items.by_ids, list(refs.values()))
    assert {name: found[ref].state for name, ref in refs.items()} == expected["items"]
    assert len(stored) == len(expected["obligations"])
    for name, row in expected["obligations"].items():
        assert {key: stored[refs[name]][key] for key in row} == row
    assert next((each["value"] for each in take(home)["cursors"]), None) == expected["cursor"]
