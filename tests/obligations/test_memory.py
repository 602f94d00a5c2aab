import json
import stat

import pytest

from mailhold.followups.memory import read_memory
from tests.support.judging import asks, take, write_page

PAT = (
    "---\nname: Pat\nidentities: [email:pat@customer.test]\nimportance: high\n---\nOur landlord.\n"
)


def test_init_writes_templates_that_say_nothing_and_spares_what_is_there(tmp_path, cli):
    cli("init", "--no-input")
    page = tmp_path / ".mailhold/memory/attention/current_priorities.md"
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    assert cli("obligations", "memory", "--json").json == {"pages": {}, "problems": []}
    page.write_text("- The lease")
    cli("init", "--no-input", "--force")
    assert page.read_text() == "- The lease"
    assert "priorities" in cli("obligations", "memory").out


def test_a_slice_has_the_pages_that_bear_on_it(home):
    write_page(home, "memory/people/pat.md", f"{PAT}<!-- private -->")
    write_page(home, "memory/people/sam.md", PAT.replace("pat@", "sam@"))
    write_page(home, "memory/projects/kiln/kiln.md", "---\nname: Kiln\n---\nNew kiln")
    write_page(home, "memory/projects/old.md", "---\nupdated: 3 May 2020\n---\nOld")
    write_page(home, "memory/goals/vision.md", "Be great")
    write_page(
        home, "memory/attention/current_priorities.md", "---\nupdated: 2020-01-01\n---\n- A b"
    )
    asks(home)
    taken = take(home)
    assert [(page["page"], page["stale"]) for page in taken["memory"]["pages"]] == [
        ("memory/attention/current_priorities.md", True),
        ("memory/projects/kiln/kiln.md", False),
        ("memory/people/pat.md", False),
    ]
    assert taken["slice"][0]["sender_importance"] == "high"
    assert "private" not in json.dumps(taken)


@pytest.mark.parametrize(
    "saved",
    [
        PAT.replace("\n", "\r\n").encode("utf-8-sig"),
        PAT.encode("utf-16"),
        "\n\n" + PAT.replace(": ", ":\t").replace("high", "“High”"),
        PAT.replace(" [email:pat@customer.test]", "\n  - email: Pat@Customer.test"),
        PAT.replace("Pat\n", "Pat: the landlord\n"),
    ],
)
def test_a_page_as_people_save_it(home, saved):
    write_page(home, "memory/people/pat.md", saved)
    memory = read_memory(home.settings)
    assert (memory.importance("pat@customer.test"), memory.problems) == ("high", [])


@pytest.mark.parametrize(
    ("path", "saved", "cause"),
    [
        ("people/sam.md", "Sam is nice", "matches no sender"),
        ("projects/kiln.md", "---\nupdated: 01/02/2026\n---\nKiln", "not a clear date"),
        ("projects/kiln.md", "x" * 300_000, "larger than"),
    ],
    ids=["person", "date", "size"],
)
def test_a_bad_page_is_named_and_the_others_count(home, cli, path, saved, cause):
    write_page(home, "memory/people/pat.md", PAT)
    write_page(home, f"memory/{path}", saved)
    done = cli("obligations", "memory", expect=1)
    assert (path in done.err, cause in done.err) == (True, True)
    assert "importance high, pat@customer.test" in done.out


def test_a_large_memory_stays_bounded_and_says_so(home):
    for number in range(30):
        write_page(home, f"memory/projects/{number}.md", "word " * 1000)
    shown = take(home)["memory"]
    assert len(json.dumps(shown)) < 21_000
    assert len(shown["pages"]) + shown["pages_left_out"] == 30
