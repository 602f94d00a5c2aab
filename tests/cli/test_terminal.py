"""The commands that ask, on a real pseudo-terminal."""

import asyncio
import re
import signal

import pytest

from mailhold.cli.desk import open_desk, user_name
from mailhold.cli.editor import edit_in_editor
from mailhold.config import load_settings
from mailhold.errors import Refused
from tests.support.cases import KEY, listen_for_changes, needing_two, routine, write_again
from tests.support.waiting import until

PROMPT = "[q] quit > "


def test_review_decides_only_what_was_on_the_screen(terminal, home, hold, states, tmp_path):
    first, _ = hold("First " + "w" * 200 + " end"), hold("Second")
    (tmp_path / "new").write_text("Reworded")
    review = terminal("drafts", "review", EDITOR=f"cp {tmp_path / 'new'}")
    review.type("a")
    review.expect(PROMPT)
    assert states() == ["held", "held"]
    lines = re.sub(r"\x1b\[[\d;]*m", "", review.screen).splitlines()
    wrapped = [line for line in lines if "ww" in line]
    assert all(line[11] == "│" and len(line) <= 60 for line in wrapped)
    assert "".join(wrapped).count("w") == 200

    review.type("a")
    review.answer(f"Approved draft {first.id}", "u")
    review.expect("is now held")
    review.answer(PROMPT, "e")
    review.expect("Reworded")
    review.answer(PROMPT, "a")
    review.expect("Second")
    review.answer(PROMPT, "r")
    review.answer("Nothing to review", "q")
    assert review.exit_status() == 0
    assert states() == ["superseded", "rejected", "approved"]


def test_approve_ignores_a_yes_typed_ahead_and_ctrl_c_is_quiet(terminal, hold, states):
    asking = terminal("drafts", "approve", hold().id)
    asking.type("y\n")
    asking.expect("[y/N]")
    asking.process.send_signal(signal.SIGINT)
    assert (asking.exit_status(), states()) == (130, ["held"])
    assert "Traceback" not in asking.screen


def test_approve_shows_the_draft_and_takes_a_yes(terminal, hold, states):
    asking = terminal("drafts", "approve", hold("All of the text").id)
    asking.expect("All of the text")
    asking.answer("[y/N]", "y\n")
    assert (asking.exit_status(), states()) == (0, ["approved"])


def test_writing_survives_an_edit_that_is_refused(home, hold, tmp_path, monkeypatch):
    draft = hold()
    (tmp_path / "new").write_text("An hour's work")
    with open_desk(None) as desk:
        monkeypatch.setenv("VISUAL", "true")
        with pytest.raises(Refused, match="unchanged"):
            edit_in_editor(desk, draft)
        assert not list(home.path.glob("edit-*"))

        asyncio.run(home.approve(draft))
        monkeypatch.setenv("VISUAL", f"cp {tmp_path / 'new'}")
        with pytest.raises(Refused, match=r"already approved.*kept in"):
            edit_in_editor(desk, draft)
    assert [file.read_text() for file in home.path.glob("edit-*")] == ["An hour's work"]


def test_init_asks_again_after_a_slip_and_never_echoes_the_password(terminal):
    init = terminal("init")
    init.answer("address:", "ann\n")
    init.expect("must be one bare address")
    init.answer("address:", "ann@fastmail.com\n")
    init.answer("(optional):", "Ann O'Neil\n")
    init.answer("Release [smtp]:", "drafts\n")
    init.expect("app password):")
    until(lambda: not init.echoes())
    init.type(" s3cret #1 \n")
    init.answer("anyone:", "*\n")
    init.answer("(Enter for none):", "\n")
    assert init.exit_status() == 0
    account = load_settings().account()
    assert (account.imap.host, account.release) == ("imap.fastmail.com", "drafts")
    assert account.imap.password.reveal() == " s3cret #1 "
    assert "s3cret" not in init.screen


@pytest.mark.slow
def test_review_takes_a_typed_code_a_comment_and_a_first_approval(terminal, home):
    needing_two(home, f"terminal:{user_name()}", "web:bob")
    grave, other = asyncio.run(routine(home, KEY)), asyncio.run(routine(home))
    listen_for_changes(home)
    review = terminal("drafts", "review")
    review.answer(PROMPT, "a")
    review.answer('type "secret":', "y\n")
    review.expect("Not approved")
    review.answer(PROMPT, "a")
    review.answer('type "secret":', "secret\n")
    review.expect("still held")
    review.expect(PROMPT)
    write_again(home, other)
    review.type("a")
    review.expect("stale: ")
    review.expect("Not approved")
    review.answer(PROMPT, "c")
    review.answer("change?", "Shorter\n")
    review.answer("2 drafts left for later", "q")
    assert review.exit_status() == 0
    grave, other = asyncio.run(home.reviewer.drafts())
    assert (grave.first_approver, other.comment) == (f"terminal:{user_name()}", "Shorter")


@pytest.mark.slow
def test_confirm_without_a_digest_still_asks_for_the_code(terminal, home, states):
    asking = terminal("drafts", "approve", asyncio.run(routine(home, KEY)).id, "--confirm")
    asking.answer('type "secret":', "yes\n")
    assert (asking.exit_status(), states()) == (1, ["held"])
