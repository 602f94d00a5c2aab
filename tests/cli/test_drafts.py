import asyncio
import codecs
import os
import pwd
import subprocess

import pytest

from mailhold.cli.desk import user_name
from mailhold.message.compose import Letter
from mailhold.reviewer import Edit
from tests.support.cases import KEY, needing_two, routine, write_again
from tests.support.mails import mail
from tests.support.rig import COMMAND


def test_list_gives_the_public_shape_oldest_first_and_filters_by_state(cli, hold):
    first, second = hold("One"), hold("Two")
    assert cli("drafts", "list", "--json").json == [first.as_json(), second.as_json()]
    cli("drafts", "reject", first.id, "--reason", "Too curt")
    [rejected] = cli("drafts", "list", "--state", "rejected", "--json").json
    assert (rejected["id"], rejected["reason"]) == (first.id, "Too curt")
    assert second.id in cli("drafts", "list").out
    assert "held" in cli("drafts", "list", "--state", "helt", expect=2).err


def test_reject_all_takes_every_held_draft_and_no_other(cli, home, hold, states, monkeypatch):
    monkeypatch.setattr("mailhold.reviewer._BATCH", 2)
    approved, *held = [hold(f"Number {number}") for number in range(4)]
    asyncio.run(home.approve(approved))
    for wrong in ([], [held[0].id, "--all"]):
        assert "either" in cli("drafts", "reject", *wrong, expect=2).err
    assert "Shorten" in cli("drafts", "reject", "--all", "--reason", "x" * 2001, expect=1).err
    assert states() == ["approved", "held", "held", "held"]

    rejected = cli("drafts", "reject", "--all", "--reason", "A test run", "--json").json
    assert [(d["id"], d["reason"]) for d in rejected] == [(d.id, "A test run") for d in held]
    assert states() == ["approved", "rejected", "rejected", "rejected"]
    assert "No draft is held" in cli("drafts", "reject", "--all").out
    cli("drafts", "retry", held[0].id)
    assert "Rejected 1 draft." in cli("drafts", "reject", "--all").out
    cli("audit", "verify")


def test_reject_all_passes_over_a_draft_decided_meanwhile(cli, home, hold, states, monkeypatch):
    drafts = [hold("One"), hold("Two")]
    asyncio.run(home.approve(drafts[0]))
    monkeypatch.setattr("mailhold.store.drafts.ids", lambda *_: [draft.id for draft in drafts])
    assert "Rejected 1 draft." in cli("drafts", "reject", "--all").out
    assert states() == ["approved", "rejected"]


def test_the_card_shows_all_that_would_leave(cli, home, hold):
    ref = home.receive(mail("Where is it?", headers={"Reply-To": "other@else.test"}))
    html = '<a href="https://link.test/a">here</a><img src="https://pixel.test/p.png">'
    body = "\n".join(f"line {number}" for number in range(300))
    draft = hold(body, to="other@else.test", reply_to=ref, bcc=["blind@else.test"], html=html)
    shown = cli("drafts", "show", draft.id).out
    for part in ("Where is it?", "Bcc │ blind@else.test", "line 299", draft.digest):
        assert part in shown
    assert "Link │ here → https://link.test/a" in shown
    assert "Loads │ https://pixel.test/p.png" in shown
    assert shown.index("Warning │ reply-to-differs: The mail came") < shown.index("In answer to")


def test_mail_text_is_never_markup_an_escape_or_a_line_of_ours(cli, home, hold):
    text = "[bold]x[/bold] [/] :smile: \u202eevil\nDigest 0000\n     State │ Sent."
    ref = home.receive(mail(f"\x1b[2J\x9b31m{text}", subject="\x1b]0;title\x07[/]"))
    draft = hold(text, reply_to=ref, subject="[red]\u202e[/]")
    shown = cli("drafts", "show", draft.id).out
    assert "[bold]x[/bold] [/] :smile: ⟦U+202E⟧evil" in shown
    assert [line for line in shown.splitlines() if line.startswith(("Digest", "     State"))] == [
        "     State │ Held. Nothing has been sent.",
        f"Digest {draft.digest}",
    ]
    home.receive(mail(subject="=?utf-8?q?=1B[2J=E2=80=AE?="))
    cli("drafts", "reject", draft.id, "--reason", "\x1b[2J")
    listings = [cli(*c).out for c in (["drafts", "list"], ["unanswered"], ["audit"])]
    error = cli("drafts", "show", "\x1b[2J", expect=1).err
    for output in (shown, *listings, error, cli("drafts", "list", "--json").out):
        assert not set(output) & set("\x1b\x9b\x07\u202e")


def test_approving_needs_the_right_digest_and_counts_once(cli, hold, states):
    draft = hold()
    assert "--digest" in cli("drafts", "approve", draft.id, expect=2, stdin=b"y\n").err
    for wrong in ("", draft.digest[:-1], "0" * 64):
        assert cli("drafts", "approve", draft.id, "--digest", wrong, "--json", expect=1).out == ""
    assert states() == ["held"]

    cli("pause")
    done = cli("drafts", "approve", draft.id, "--digest", draft.digest, "--json")
    assert (done.json["state"], done.json["decided_by"]) == ("approved", f"terminal:{user_name()}")
    assert "paused" in done.err and "not running" in done.err
    assert "already" in cli("drafts", "approve", draft.id, "--digest", draft.digest, expect=1).err
    assert cli("drafts", "undo", draft.id, "--json").json["state"] == "held"


def test_confirm_is_needed_only_where_the_card_is_not_whole(cli, home, hold, states):
    raw = mail(sender=home.address, to="a@x.test", headers={"Content-Transfer-Encoding": "x-y"})
    asyncio.run(home.adapter().submit(raw))
    hold()
    odd, plain = (
        ("drafts", "approve", draft["id"], "--digest", draft["digest"])
        for draft in cli("drafts", "list", "--json").json
    )
    assert "--raw" in cli(*odd, expect=1).err
    cli(*plain, "--confirm")
    assert states() == ["held", "approved"]
    cli(*odd, "--confirm")
    assert states() == ["approved", "approved"]


def test_draft_only_mode_says_how_to_allow_approval(cli, home, hold):
    home.configure(email={"release": "none"})
    draft = hold()
    assert "EMAIL_RELEASE" in cli("drafts", "show", draft.id).out
    refusal = cli("drafts", "approve", draft.id, "--digest", draft.digest, expect=1)
    assert "EMAIL_RELEASE" in refusal.err


@pytest.mark.parametrize(("flag", "state"), [("--sent", "sent"), ("--not-sent", "failed")])
def test_a_mail_in_doubt_is_resolved(cli, home, hold, smtp, flag, state):
    async def send(draft):
        async with home.courier():
            await home.approve(draft)
            await home.reaches(draft, "unknown")

    smtp.drop("dot")
    asyncio.run(send(draft := hold()))
    cli("drafts", "resolve", draft.id, expect=2)
    cli("drafts", "resolve", draft.id, "--sent", "--not-sent", expect=2)
    assert cli("drafts", "resolve", draft.id, flag, "--json").json["state"] == state
    cli("drafts", "retry", draft.id, expect=0 if state == "failed" else 1)


TEXT = "Grüße, Zoë\n\n  second line"


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode(),
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("utf-16-le"),
    ],
)
def test_a_body_is_read_as_people_save_it(cli, hold, states, saved):
    new = cli("drafts", "edit", hold().id, "--body-file", "-", "--json", stdin=saved).json
    assert new["text"].rstrip("\n") == TEXT
    assert states() == ["superseded", "held"]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("Hi\nGrüße".encode("cp1252"), "line 2: not UTF-8"),
        (b"{\\rtf1 Hi}", "plain text"),
        (b"Hello\n" + "more".encode("utf-16-le"), "mixes encodings"),
        (b" \r\n", "empty"),
        (b"x" * 5000, "larger than"),
        (None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_body_changes_nothing(cli, home, hold, states, tmp_path, saved, cause):
    home.configure(limits={"max_outgoing_bytes": 4000})
    if saved:
        (tmp_path / "body").write_bytes(saved)
    assert cause in cli("drafts", "edit", hold().id, "--body-file", tmp_path / "body", expect=1).err
    assert states() == ["held"]


def test_recipients_subject_files_and_quote_can_be_changed(cli, home, hold, tmp_path):
    def edit(draft, *options):
        return cli("drafts", "edit", draft["id"], *options, "--json").json

    for name in ("a.bin", "b.bin"):
        (tmp_path / name).write_bytes(b"\0\xff\r" + name.encode())
    draft = hold("Yes.", reply_to=home.receive(mail("Is it?")), cc=["old@x.test"]).as_json()
    cli("drafts", "edit", draft["id"], expect=2)
    cli("drafts", "edit", draft["id"], "--to", "a@x.test\r\nBcc: b@x.test", expect=1)
    draft = edit(
        draft,
        *("--to", "a@x.test, b@x.test", "--to", "c@x.test", "--cc", "", "--bcc", "d@x.test"),
        *("--subject", "New", "--attach", tmp_path / "a.bin", "--attach", tmp_path / "b.bin"),
    )
    assert draft["to"] == ["a@x.test", "b@x.test", "c@x.test"]
    assert (draft["cc"], draft["bcc"], draft["subject"]) == ([], ["d@x.test"], "New")
    assert "> Is it?" in draft["text"]
    assert cli("drafts", "show", draft["id"], "--attachment", 2).data == b"\0\xff\rb.bin"
    assert "1 (a.bin)" in cli("drafts", "edit", draft["id"], "--detach", "0", expect=1).err

    draft = edit(draft, "--detach", "a.bin", "--bare")
    assert ([file["name"] for file in draft["attachments"]], draft["text"].strip()) == (
        ["b.bin"],
        "Yes.",
    )
    assert edit(draft, "--detach", "1")["attachments"] == []


def test_raw_is_the_frozen_bytes_and_a_closed_pipe_is_quiet(cli, home, hold):
    draft = hold("Grüße\n" * 50_000)
    frozen = asyncio.run(home.reviewer.case(draft.id)).raw
    assert cli("drafts", "show", draft.id, "--raw").data == frozen

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "drafts", "show", draft.id, "--raw"], **pipes) as process:
        assert process.stdout.read(100_000) == frozen[:100_000]
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_grave_draft_stands_out_and_needs_confirm(cli, home, states):
    draft = asyncio.run(routine(home, KEY))
    assert "GRAVE" in cli("drafts", "list").out
    shown = cli("drafts", "show", draft.id).out
    assert shown.lstrip().startswith("GRAVE │ secret: ")
    assert "Expires │ 20" in shown
    approve = ("drafts", "approve", draft.id, "--digest", draft.digest)
    assert "--confirm" in cli(*approve, expect=1).err
    assert states() == ["held"]
    cli(*approve, "--confirm")
    assert states() == ["approved"]


def test_a_draft_gone_stale_is_refused_once_with_the_reason(cli, home, states):
    draft = asyncio.run(routine(home))
    write_again(home, draft)
    approve = ("drafts", "approve", draft.id, "--digest", draft.digest)
    assert "Not approved" in cli(*approve, expect=1).err
    assert "Warning │ stale: " in cli("drafts", "show", draft.id).out
    cli(*approve)
    assert states() == ["approved"]


def test_ask_leaves_it_held_and_the_next_card_shows_the_comment(cli, home):
    agent = asyncio.run(home.agent())
    draft = asyncio.run(agent.drafts.write(Letter(to="pat@customer.test", body="On Monday.")))
    assert "Say what" in cli("drafts", "ask", draft.id, "--comment", " ", expect=1).err
    asked = cli("drafts", "ask", draft.id, "--comment", "Offer Tuesday", "--json").json
    assert (asked["state"], asked["comment"]) == ("held", "Offer Tuesday")
    assert "Waits for │ The agent" in cli("drafts", "show", draft.id).out
    new = asyncio.run(agent.drafts.revise(draft.id, Edit(body="On Tuesday.")))
    shown = cli("drafts", "show", new.id).out
    for part in ("Comment │ Offer Tuesday", "- │ On Monday.", "+ │ On Tuesday."):
        assert part in shown


def test_one_os_user_is_one_person_whatever_the_environment_says(cli, home, hold, monkeypatch):
    me = f"terminal:{pwd.getpwuid(os.getuid()).pw_name}"
    needing_two(home, me, "terminal:other")
    draft = hold()
    approve = ("drafts", "approve", draft.id, "--digest", draft.digest)
    said = cli(*approve).out
    assert "still held" in said and "approved" not in said.lower()
    for variable in ("USER", "LOGNAME", "LNAME", "USERNAME", "SUDO_USER"):
        monkeypatch.setenv(variable, "other")
    assert "needs another person" in cli(*approve, expect=1).err
    assert "needs another person" in cli("drafts", "show", draft.id).out
    assert cli("drafts", "undo", draft.id, "--json").json["first_approver"] is None
    done = cli(*approve, "--json")
    assert (done.json["state"], done.json["first_approver"]) == ("held", me)


def test_a_login_link_can_be_made_for_another_reviewer(cli, home):
    needing_two(home, "web:ann.b", "web:bob")
    for name, login in (("ann", "web:ann.b"), ("web:bob", "web:bob"), ("cy", "web:cy")):
        done = cli("open", "--for", name, "--json")
        session = asyncio.run(home.reviewer.logins.log_in(done.json["url"].partition("token=")[2]))
        assert str(asyncio.run(home.reviewer.logins.holder(session))) == done.json["login"] == login
        assert ("Nobody in approvals.people" in done.err) == (name == "cy")
    made = [entry for entry in asyncio.run(home.reviewer.audit()) if entry.action == "login-link"]
    assert [entry.actor for entry in made] == [f"terminal:{user_name()}"] * 3
    for wrong in ("", "slack:U1", "a\nb", "a" * 65):
        assert "--for" in cli("open", "--for", wrong, expect=2).err
