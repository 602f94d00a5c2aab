"""A person asks for a nudge or a reply, and one agent drafts it."""

import asyncio

import pytest

from mailhold.app import service
from mailhold.errors import NotFound, Refused
from mailhold.message.compose import Letter
from mailhold.store import errands
from mailhold.store.events import EventKind
from tests.agent.test_feedback import PAT, handled_by, listening, settled, take
from tests.support.mails import mail
from tests.support.mcp import call, mcp_agent
from tests.support.model import ModelServer
from tests.support.rig import OWNER, account_entry, mail_seen_by


def sent(home, **options):
    raw = mail("Can you confirm?", sender=home.address, to=PAT, message_id="<q@us.test>", **options)
    return home.receive(raw, in_sent=True)


def ask(home, ref, kind=EventKind.NUDGE):
    return home.store.write(errands.give, home.settings, kind, ref, str(OWNER))


def errand(home, ref):
    return home.store.read_now(errands.latest, home.settings, [ref])[ref]


async def test_a_handler_is_told_and_a_double_click_makes_one_held_draft_in_live_mode(home, smtp):
    home.go_live()
    ref, heard = sent(home), []

    def reply(event, feedback=None):
        heard.append((event.ref, feedback.kind, feedback.to, feedback.subject))
        return f"Any news? {len(heard)}"

    async with handled_by(home, reply):
        await asyncio.gather(ask(home, ref), ask(home, ref))
        [draft] = await home.drafts(1)
        assert (await ask(home, ref)).draft_id == draft.id
        assert await settled(home) == [("held", "Any news? 1")]
    assert heard == [(ref, "nudge", (PAT,), "Re: Question")]
    assert (draft.parent_ref, draft.to) == (ref, (PAT,))
    assert not mail_seen_by(smtp)


async def test_a_handler_that_cannot_be_told_never_gets_our_own_mail(home):
    ref, heard = sent(home), []
    with pytest.raises(Refused, match="No agent takes events"):
        await ask(home, ref)
    home.adapter().set_message_handler(lambda event, feedback=None: None)
    await ask(home, ref)
    async with handled_by(home, heard.append):
        assert await settled(home) == []
        with pytest.raises(Refused, match="parameter `feedback`"):
            await ask(home, ref)
    assert heard == []


async def test_any_handler_can_be_asked_for_a_reply_which_is_held_in_live_mode(home):
    home.go_live()
    ref = home.receive(mail())
    async with handled_by(home, lambda event: "Sorry for the wait."):
        await ask(home, ref, EventKind.REPLY)
        assert await settled(home) == [("held", "Sorry for the wait.")]


async def test_a_nudge_goes_to_the_recipients_of_a_mail_that_we_copied_to_ourselves(home):
    raw = mail("Well?", sender=home.address, to=PAT, headers={"Cc": home.address})
    ref = home.receive(raw, in_sent=True)
    home.receive(raw)
    agent = await listening(home)
    await take(agent)
    home.tamper("UPDATE deliveries SET state = 'done'")
    await ask(home, ref)
    assert (await agent.drafts.write(Letter(body="Any news?"), parent=ref)).to == (PAT,)


@pytest.mark.parametrize("way", ["event", "taken", "only listed", "acknowledged first"])
async def test_however_an_agent_answers_it_is_held_in_live_mode(home, way):
    home.go_live()
    ref, agent = sent(home), await listening(home)
    await ask(home, ref)
    [event] = await (
        agent.events.waiting(with_feedback=True) if way == "only listed" else take(agent)
    )
    to = PAT if way == "only listed" else "other@customer.test"
    letter, options = Letter(body="Any news?", to=to, subject="Hi"), {}
    if way in ("event", "acknowledged first"):
        await agent.events.acknowledge(event.id)
        options = {"event": event.id} if way == "event" else {"parent": ref}
    async with home.courier():
        draft = await agent.drafts.write(letter, **options)
    assert (draft.state, "asked for a draft" in draft.reason) == ("held", True)


async def test_one_agent_is_asked_and_only_it_may_then_read_the_mail(home):
    home.configure(email={"allowed_senders": ["boss@example.test"], "trust_from_header": True})
    ref, other, agent = sent(home), await listening(home, "old"), await listening(home)
    await listening(home, "reader", rights=agent.grant.rights.READ)
    assert (await ask(home, ref)).agent == "bot"
    assert await take(other) == []
    assert await agent.events.waiting() == []
    assert (await agent.mail.read(ref)).text.strip() == "Can you confirm?"
    with pytest.raises(NotFound):
        await other.mail.read(ref)


async def test_an_agent_of_another_account_is_not_asked(home, smtp):
    accounts = home.config["platforms"]["email"]["accounts"]
    accounts.append(account_entry("sales@example.test", accounts[0]["imap"]["port"], smtp, "sales"))
    home.configure()
    await listening(home, accounts=["sales"])
    with pytest.raises(Refused, match="No agent takes events"):
        await ask(home, sent(home))


async def test_a_nudge_is_dropped_when_the_answer_comes_first(home):
    ref, agent = sent(home), await listening(home)
    await ask(home, ref)
    home.receive(mail("Confirmed.", headers={"In-Reply-To": "<q@us.test>"}))
    assert [event.kind for event in await take(agent)] == ["mail"]


async def test_an_agent_that_declines_is_heard_and_can_be_asked_again(home):
    ref, agent = sent(home), await listening(home)
    await ask(home, ref)
    [event] = await take(agent)
    assert errand(home, ref).is_waiting
    await agent.events.acknowledge(event.id, "Too early.")
    assert (errand(home, ref).is_waiting, errand(home, ref).note) == (False, "Too early.")
    assert await home.reviewer.unanswered() == []
    await ask(home, ref)
    assert [event.kind for event in await take(agent)] == ["nudge"]


async def test_a_reply_is_not_asked_for_twice_or_owed_to_an_agent_that_comes_later(home):
    later, agent = await home.agent("later"), await listening(home)
    ref = home.receive(mail())
    with pytest.raises(Refused, match="has not finished"):
        await ask(home, ref, EventKind.REPLY)
    await agent.events.acknowledge((await take(agent))[0].id)
    await ask(home, ref, EventKind.REPLY)
    assert await take(later) == []
    assert [event.kind for event in await agent.events.waiting()] == ["mail"]
    assert [event.kind for event in await take(agent)] == ["reply"]


async def test_an_mcp_agent_drafts_a_nudge(home):
    ref = sent(home)
    async with mcp_agent(home) as client:
        await call(client, "take_events")
        await ask(home, ref)
        [event] = (await call(client, "take_events"))["events"]
        assert (event["kind"], "follow-up" in event["comment"]) == ("nudge", True)
        draft = await call(client, "draft_reply", ref=event["ref"], body="Well?", event=event["id"])
    assert (draft["state"], draft["to"]) == ("held", [PAT])


async def test_the_responder_is_told_that_a_nudge_is_wanted(home):
    home.configure(email={"allowed_senders": ["boss@example.test"], "trust_from_header": True})
    ref = sent(home)
    with ModelServer([{"reason": "Asked.", "decision": "reply", "body": "Any news?"}]) as model:
        home.configure(models=[model.entry()], responder={})
        async with service(home.settings):
            assert (await ask(home, ref)).agent == "responder"
            [draft] = await home.drafts(1)
    assert (draft.state, draft.to, draft.agent) == ("held", (PAT,), "responder")
    assert "polite follow-up" in model.requests[0].text("system")
    assert "Can you confirm?" in model.requests[0].text("user")
