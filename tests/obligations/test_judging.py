"""The configured model as the judge, over HTTP."""

import json

import pytest

from mailhold import app
from mailhold.config import load_settings
from mailhold.errors import SettingsError
from tests.support.judging import asks, create, envelope, ids, keep, open_rows, skip, write_page
from tests.support.mails import mail
from tests.support.model import Failure, ModelServer, Reply
from tests.support.threads import with_alias_and_second_account
from tests.support.waiting import eventually


def slice_of(request):
    text = request.text("user")
    return json.JSONDecoder().raw_decode(text[text.index("{") :])[0]


def willing(request):
    shown = slice_of(request)
    decide = create if shown["pass"] == "intake" else keep
    decisions = [decide(ref, rank, intent_gated=True) for rank, ref in enumerate(ids(shown), 1)]
    return envelope(*decisions, pass_=shown["pass"])


@pytest.fixture
def model(home):
    with ModelServer(willing) as server:
        home.configure(models=[server.entry()])
        yield server


def states(home):
    return sorted(state for (state,) in home.tamper("select state from obligation_items"))


@pytest.mark.both_stores
def test_both_passes_and_no_call_without_work(home, cli, model):
    home.configure(obligations={"intake_slice": 2})
    cli("obligations", "judge")
    assert model.requests == []
    asks(home, 3)
    assert cli("obligations", "judge").out == "3 created, 0 updated, 0 done, 0 skipped.\n"
    assert {row.priority for row in open_rows(home)} == {"medium"}
    write_page(home, "memory/attention/current_priorities.md", "- Ship the parts")
    assert cli("obligations", "judge", "--pass", "review", "--json").json["updated"] == 3
    assert {row.priority for row in open_rows(home)} == {"high"}
    last = model.requests[-1]
    assert "Ship the parts" in last.text("user")
    assert (len(model.requests), last.tools, "Please send" in last.text("system")) == (3, [], False)


@pytest.mark.parametrize(
    "answer",
    [
        "Sure! Pat needs a part.",
        envelope(create("invented")),
        envelope(),
        Reply('{"decisions": [', finish_reason="length"),
        Failure(401),
    ],
)
def test_a_model_that_does_not_work_writes_nothing_and_loses_nothing(home, cli, model, answer):
    asks(home, 2)
    model.script = lambda _: answer
    assert "The model" in cli("obligations", "judge", expect=1).err
    assert (open_rows(home), states(home)) == ([], ["pending"] * 2)


def test_a_model_may_mend_its_answer(home, cli, model):
    [ref] = asks(home)
    model.script = [envelope(create(ref, title="Handle it")), envelope(skip(ref))]
    assert cli("obligations", "judge", "--json").json["skipped"] == 1
    assert 'must not start with "Handle"' in model.requests[1].text("system")


def test_the_next_model_stands_in(home, cli, model):
    asks(home)
    with ModelServer(lambda _: envelope(create("invented")), name="first") as first:
        home.configure(models=[first.entry(), model.entry()])
        assert cli("obligations", "judge", "--json").json["created"] == 1


def test_one_bad_mail_is_set_aside_and_can_be_tried_again(home, cli, model):
    asks(home, 2)
    bad = home.receive(mail("Gravel"))
    asks(home, 2)
    model.script = lambda request: "No." if "Gravel" in request.text() else willing(request)
    done = cli("obligations", "judge", "--json", expect=1)
    assert (done.json["created"], bad in done.err) == (4, True)
    assert "obligations unjudged" in cli("obligations").err
    assert bad in str(home.tamper("select * from notices"))
    assert cli("obligations", "judge", "--json").json["created"] == 0
    assert bad in cli("obligations", "unjudged").out
    model.script = willing
    cli("obligations", "unjudged", "--retry")
    assert cli("obligations", "judge", "--json").json["created"] == 1


def test_judging_needs_a_model(home, cli):
    assert "needs a model" in cli("obligations", "judge", expect=2).err
    home.configure(obligations={"judge": True})
    with pytest.raises(SettingsError, match=r"obligations\.judge.*needs a model"):
        load_settings(home.path)


def test_no_mail_goes_to_a_model_unless_judging_is_on(home, model):
    assert not [job for job in app._jobs(home.settings, home.store) if "obligations" in job.name]


@pytest.mark.slow
async def test_the_service_judges_on_schedule(office, mailbox, skip_ahead):
    async def rows_with(check):
        async def found():
            return [row for row in open_rows(office) if check(row)]

        return await eventually(found)

    mailbox.deliver(mail(to=office.address))
    with ModelServer(willing) as server:
        slack = {"token": "xoxb-not-a-users", "api_url": server.url}
        office.configure(models=[server.entry()], obligations={"judge": True, "slack": slack})
        async with app.service(office.settings):
            await rows_with(lambda row: row.title == "Send Pat part 1")
            skip_ahead(office, hours=7)
            await rows_with(lambda row: row.reviewed_at)


def test_a_judges_token_must_reach_all_that_it_would_be_shown(home, cli):
    with_alias_and_second_account(home)
    add, accounts = ("agents", "add", "j", "--judge"), ("--account", "support", "--account", "home")
    for flags in (accounts, ["--whole-mailbox"]):
        assert f"--whole-mailbox {' '.join(accounts)}" in cli(*add, *flags, expect=2).err
    cli(*add, "--whole-mailbox", *accounts)
