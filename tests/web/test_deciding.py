"""Grave warnings, requests for changes, two people and approving together, on the server."""

from datetime import datetime, timedelta

import pytest
from selectolax.lexbor import LexborHTMLParser

from mailhold.approvals.web import together
from mailhold.message.compose import Letter
from mailhold.reviewer import Edit, Person
from tests.support.browser import client_of, decide, read, texts
from tests.support.cases import KEY, needing_two, routine, write_again
from tests.support.rig import OWNER
from tests.web.test_forms import decisions, hold_rich


async def states(home):
    return [draft.state for draft in await home.reviewer.drafts()]


def entry(draft):
    return f"{draft.id}.{draft.round}.{draft.digest}"


async def approve_together(client, *entries):
    return await client.post("/approve-together", data={"csrf": client.csrf, "draft": entries})


def outcomes(answer):
    return texts(LexborHTMLParser(answer.text), "h1, .results span")


async def test_a_grave_draft_is_approved_only_with_its_code_typed(home):
    draft = await routine(home, KEY)
    async with client_of(home) as client:
        page = await read(client, "/")
        for wrong in ({}, {"confirmation": "aaa"}, {"confirmed": "1", "sight_unseen": "1"}):
            answer = await decide(client, draft, "approve", **wrong)
            assert (answer.status_code, "type “secret”" in answer.text) == (409, True)
        assert await states(home) == ["held"]
        await decide(client, draft, "approve", confirmation=" Secret")
    assert await states(home) == ["approved"]
    assert texts(page, ".pill") == ["Grave warning", "Held"]
    assert texts(page, "header + div .grave code") == ["secret"]


async def test_a_confirmation_does_not_pass_a_warning_that_came_up_since(home):
    draft = await routine(home, KEY)
    write_again(home, draft)
    async with client_of(home) as client:
        answer = await decide(client, draft, "approve", confirmation="secret")
        assert await states(home) == ["held"]
        await decide(client, draft, "approve", confirmation="secret", round=2)
    page = LexborHTMLParser(answer.text)
    assert texts(page, "header + div code") == ["secret", "stale"]
    assert texts(page, ".refusal")[0].startswith("Not approved.")
    assert await states(home) == ["approved"]


@pytest.mark.both_stores
async def test_a_request_for_changes_shows_on_the_old_card_and_on_the_new(home):
    agent = await home.agent()
    draft = await agent.drafts.write(Letter(to="pat@customer.test", body="We ship on Monday."))
    home.tamper("UPDATE drafts SET warnings = '[]'")
    async with client_of(home) as client:
        assert (await decide(client, draft, "ask-for-changes", comment=" ")).status_code == 409
        await decide(client, draft, "ask-for-changes", comment="<i>Friday</i>")
        old = await read(client, "/")
        await agent.drafts.revise(draft.id, Edit(body="We ship on Friday."))
        new = await read(client, "/")
    assert texts(old, ".pill") == ["Changes asked"]
    assert "Waiting for the agent" in old.css_first(".outcome").text()
    assert not old.css(".pick")
    assert texts(new, ".asked") == ["web:owner asked for changes <i>Friday</i>"]
    assert texts(new, "del, ins") == ["Monday", "Friday"]


async def test_the_first_of_two_approvals_says_so_and_can_be_taken_back(home):
    needing_two(home, "web:owner", "web:bob")
    draft = await routine(home)
    async with client_of(home) as client:
        await decide(client, draft, "approve")
        page = await read(client, "/")
        await decide(client, draft, "undo")
        again = await home.reviewer.draft(draft.id)
        assert again.first_approver is None
        assert outcomes(await approve_together(client, entry(again))) == [
            "Approved 0 of 1.",
            "Your approval counts. It needs a second person.",
        ]
    assert texts(page, ".who, .pill") == ["You are web:owner", "Needs a second person"]
    assert decisions(page) == ["reject", "ask-for-changes", "undo"]
    both = await home.reviewer.approve(draft.id, draft.digest, Person("web", "bob"))
    assert both.state == "approved"


async def test_someone_who_may_not_approve_is_told_and_offered_nothing(home):
    home.configure(account={"approvals": {"approvers": ["web:bob"]}})
    draft = await routine(home)
    async with client_of(home) as client:
        page = await read(client, "/")
        await approve_together(client, entry(draft))
    assert "web:owner is not among the approvers" in page.css_first(".outcome").text()
    assert "approve" not in decisions(page)
    assert not page.css(".pick")
    assert await states(home) == ["held"]


async def test_a_card_says_when_it_expires(home):
    home.configure(approvals={"expire_hours": 5})
    draft = await home.hold()
    async with client_of(home) as client:
        stated = (await read(client, "/")).css_first(".expiry time").attributes["datetime"]
    assert datetime.fromisoformat(stated) == draft.held_at.replace(microsecond=0) + timedelta(
        hours=5
    )


async def test_only_drafts_shown_whole_and_without_warnings_go_together(home):
    plain = await routine(home)
    others = [
        await routine(home, KEY),
        await routine(home, "Dear [Name],"),
        await routine(home, html="<p>Thanks, we will look.</p>"),
        await routine(home, "word " * 20_000),
        await hold_rich(home, ("a.txt", "text/plain", b"a"), html=False),
    ]
    for unwarned in others[2:]:
        home.tamper("UPDATE drafts SET warnings = '[]' WHERE id = ?", unwarned.id)
    async with client_of(home) as client:
        offered = (await read(client, "/")).css(".pick input")
        said = outcomes(await approve_together(client, *map(entry, [plain, *others])))
    assert [box.attributes["value"] for box in offered] == [entry(plain)]
    assert await states(home) == ["approved", *["held"] * 5]
    assert said[:2] == ["Approved 1 of 6.", "Approved."]
    assert all("with a warning" in outcome for outcome in said[2:4])
    assert all("does not show all" in outcome for outcome in said[4:])


async def test_each_entry_that_is_out_of_date_fails_alone(home):
    stale, undone, rejected, swapped, good = [await routine(home) for _ in range(5)]
    write_again(home, stale)
    await home.approve(undone)
    await home.reviewer.undo(undone.id, OWNER)
    await home.reviewer.reject(rejected.id, OWNER)
    entries = [*map(entry, (stale, undone, rejected)), f"{swapped.id}.1.{good.digest}"]
    async with client_of(home) as client:
        answer = await approve_together(client, *entries, f"0.1.{good.digest}", *[entry(good)] * 2)
    expected = ["1 of 6", "(stale)", "come back", "Rejected", "digest", "no draft", "Approved."]
    for words, outcome in zip(expected, outcomes(answer), strict=True):
        assert words in outcome
    assert await states(home) == ["held", "held", "rejected", "held", "approved"]


async def test_a_draft_that_comes_back_as_it_is_judged_does_not_go_together(home, monkeypatch):
    draft, load = await routine(home), together.load_card_for

    async def overtaken(*arguments):
        card = await load(*arguments)
        await home.approve(draft)
        await home.reviewer.undo(draft.id, OWNER)
        return card

    monkeypatch.setattr(together, "load_card_for", overtaken)
    async with client_of(home) as client:
        # The round that was judged, and then one that nobody has seen.
        for round in (1, 3):
            answer = await approve_together(client, f"{draft.id}.{round}.{draft.digest}")
            assert "come back" in outcomes(answer)[1]
    assert await states(home) == ["held"]


async def test_too_many_none_or_a_malformed_entry_approves_nothing(home, monkeypatch):
    monkeypatch.setattr(together, "MOST_TOGETHER", 2)
    entries = [entry(await routine(home)) for _ in range(3)]
    async with client_of(home) as client:
        for words, given in (
            ("At most 2", entries),
            ("No draft", []),
            ("malformed", ["x", entries[0]]),
        ):
            assert words in (await approve_together(client, *given)).text
    assert await states(home) == ["held"] * 3
