"""The rules that need the slice and the store."""

import pytest

from mailhold.followups.obligations import Judge, Rejected, tiers
from mailhold.store.obligations import rows
from tests.support.judging import (
    apply,
    asks,
    create,
    everything,
    ids,
    keep,
    open_rows,
    owed,
    skip,
    take,
    write_page,
)

OTHER = Judge("agent:other")


def rejected(home, cause, *decisions, **fields):
    before = everything(home)
    with pytest.raises(Rejected, match=cause):
        apply(home, *decisions, **fields)
    assert everything(home) == before


def test_an_envelope_answers_exactly_its_judges_last_slice_once(home):
    a, b = asks(home, 2)
    rejected(home, "No slice is waiting", create(a), skip(b))
    old = take(home)["slice_id"]
    take(home)
    [late] = asks(home)
    rejected(home, f"{b} has no decision", create(a))
    rejected(home, f"{late} is not in the slice", create(a), skip(b), skip(late))
    rejected(home, "pass must be", keep(a), keep(b, 2), pass_="review")
    rejected(home, "slice_id", create(a), skip(b), slice_id=old)
    rejected(home, "No slice is waiting", create(a), skip(b), judge=OTHER)
    assert apply(home, create(a), skip(b)) == {"created": 1, "updated": 0, "done": 0, "skipped": 1}
    rejected(home, "No slice is waiting", create(a), skip(b))
    assert ids(take(home)) == [late]


def test_of_two_judges_the_first_counts(home):
    [ref] = asks(home)
    take(home), take(home, judge=OTHER)
    apply(home, skip(ref), judge=OTHER)
    rejected(home, "another judge", create(ref))


def test_a_review_cannot_undo_a_correction_made_meanwhile(home, cli):
    [ref] = owed(home)
    take(home, "review")
    cli("obligations", "ignore", ref)
    rejected(home, "the owner", {"source_id": ref, "decision": "MARK_DONE"}, pass_="review")


def test_a_failure_in_mid_write_leaves_nothing(home, monkeypatch):
    a, b = asks(home, 2)
    take(home)
    before = everything(home)
    monkeypatch.setattr(tiers, "rank_again", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        apply(home, create(a), skip(b))
    assert everything(home) == before


def test_the_subject_is_no_title(home):
    [ref] = asks(home, subject="Re: [Kiln] Approve the quote!")
    take(home)
    rejected(home, "repeats the subject", create(ref, title="approve the quote"))


@pytest.mark.parametrize("front", ["updated: 2020-01-01", "status: closing"])
def test_nothing_serves_a_project_that_is_over(home, front):
    write_page(home, "memory/projects/kiln.md", f"---\nname: Kiln\n{front}\n---\n")
    [ref] = asks(home)
    take(home)
    rejected(home, "intent_gated must be false", create(ref, intent_gated=True))
    write_page(home, "memory/attention/current_priorities.md", "- Fire the kiln")
    take(home)
    apply(home, create(ref, intent_gated=True))
    assert open_rows(home)[0].priority == "high"


def test_caps_hold_over_batches_and_pins(home, cli):
    gated = owed(home, 12, {"intent_gated": True})
    plain = owed(home, 10)
    assert [row.source_id for row in open_rows(home)] == gated + plain
    assert [row.priority for row in open_rows(home)] == ["high"] * 10 + ["medium"] * 10 + [
        "low"
    ] * 2
    cli("obligations", "priority", plain[-1], "high")
    listed = open_rows(home)
    assert [row.source_id for row in listed if row.priority == "high"] == [plain[-1], *gated[:9]]
    moved = home.store.read_now(rows.events_of, listed[10].id)[-1]
    assert (moved.type, moved.actor, moved.after["priority"]) == ("reranked", "agent", "medium")


def test_review_closes_refreshes_and_keeps_the_pin(home, cli):
    a, b = owed(home, 2, {"context": "- old"})
    cli("obligations", "priority", b, "low")
    take(home, "review")
    closing = {"source_id": a, "decision": "MARK_DONE", "urgency_reason": "Answered"}
    counts = apply(home, closing, keep(b, intent_gated=True), pass_="review")
    assert counts == {"created": 0, "updated": 1, "done": 1, "skipped": 0}
    [row] = open_rows(home)
    assert (row.source_id, row.priority, row.global_rank, row.context) == (b, "low", 1, None)
    assert [it["source_id"] for it in take(home)["recently_resolved"]] == [a]
