import asyncio
import email

import pytest

from mailhold.approvals.card import load_card
from tests.support.mails import mail
from tests.support.rig import OWNER, account_entry

PAT = "pat@customer.test"


async def test_a_reply_comes_from_the_alias_that_was_written_to(home):
    alias = {"address": "help@example.test", "display_name": "Help Desk", "signature": "The desk"}
    home.configure(account={"aliases": [alias]})
    parent = mail(
        "Where is it?",
        to="Help <HELP@example.test>, sam@customer.test",
        subject="RE: Order",
        message_id="<2@customer.test>",
        headers={"References": "<0@customer.test> <1@example.test>", "Reply-To": "desk@other.test"},
    )
    ref = home.receive(parent)
    draft = await home.hold("On its way.", to="", reply_to="<2@customer.test>", reply_all=True)
    message = email.message_from_bytes((await home.reviewer.case(draft.id)).raw)
    assert (draft.parent_ref, draft.to, draft.cc) == (
        ref,
        ("desk@other.test",),
        ("sam@customer.test",),
    )
    assert (message["From"], message["Subject"]) == ("Help Desk <help@example.test>", "Re: Order")
    assert message["References"].split() == [
        "<0@customer.test>",
        "<1@example.test>",
        "<2@customer.test>",
    ]
    assert "On its way.\n\n-- \nThe desk\n" in draft.text and "> Where is it?" in draft.text
    assert [warning.code for warning in draft.warnings] == ["reply-to-differs", "new-recipient"]


async def test_a_plain_reply_has_no_warning_and_a_given_recipient_wins(home):
    parent = home.receive(mail())
    assert (await home.hold(reply_to=parent)).warnings == ()
    draft = await home.hold(to="sam@customer.test", reply_to=parent)
    assert draft.to == ("sam@customer.test",)


async def test_our_own_sent_mail_can_be_followed_up(home):
    async with home.courier():
        first = await home.reaches(await home.approve(await home.hold("An offer")), "sent")
    second = await home.hold("Any news?", to="", reply_to=first.message_id)
    assert (second.to, second.subject, second.thread_ref) == ((PAT,), "Re: Hello", first.thread_ref)


async def test_a_follow_up_goes_to_the_recipient_though_we_were_in_copy(home, smtp):
    async with home.courier():
        first = await home.hold("An offer", bcc=[home.address])
        first = await home.reaches(await home.approve(first), "sent")
    assert home.receive(smtp.received[0].raw) == first.sent_ref
    assert (await home.hold("Any news?", to="", reply_to=first.message_id)).to == (PAT,)

    note = mail(sender=home.address, to=f"{home.address}, {PAT}")
    home.receive(note, in_sent=True)
    assert (await home.hold(to="", reply_to=home.receive(note))).to == (home.address,)


async def test_the_card_of_a_second_answer_to_a_redelivered_mail_says_so(home):
    adapter, wordings = home.adapter(), ["Second", "First"]

    async def answer_then_fail_once(event):
        await adapter.send(event.sender, wordings.pop(), event.ref)
        assert not wordings

    adapter.set_message_handler(answer_then_fail_once)
    home.receive(mail())
    await adapter.connect()
    first, second = await home.drafts(2)
    await adapter.disconnect()
    assert first.reason is None
    assert "already answered" in (await load_card(home.reviewer, second.id)).status


async def test_a_reply_goes_out_through_its_parents_account(home, smtp):
    accounts = home.config["platforms"]["email"]["accounts"]
    ref = home.receive(mail())
    accounts.insert(
        0, account_entry("sales@example.test", accounts[0]["imap"]["port"], smtp, "sales")
    )
    home.configure()
    assert (await home.hold(reply_to=ref)).sender == "support@example.test"
    assert (await home.hold()).sender == "sales@example.test"
    assert (await home.hold(account="support")).sender == "support@example.test"


async def test_ready_made_mail_finds_its_parent_by_in_reply_to(home):
    ref = home.receive(mail(message_id="<q@customer.test>"))
    raw = mail(sender=home.address, to=PAT, headers={"In-Reply-To": "<q@customer.test>"})
    result = await home.adapter().submit(raw)
    assert (await home.reviewer.draft(result.draft_id)).parent_ref == ref


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda a: a.send(PAT, "Hi", reply_to="<nothing@x.test>"), "no stored mail"),
        (lambda a: a.send(PAT, "Hi", reply_to="\udc80"), "no stored mail"),
        (lambda a: a.send(PAT, "Hi", metadata={"account": "nobody"}), "support"),
        (lambda a: a.send(PAT, "Hi", metadata={"idempotency_key": "k" * 300}), "255"),
        (lambda a: a.send("", "Hi"), "recipient"),
        (lambda a: a.send(PAT, None), "body must be text"),
        (lambda a: a.send(PAT, "Hi", metadata={"cc": [7]}), "cc must be"),
        (lambda a: a.send(PAT, "Hi", metadata={"reply_all": "false"}), "reply_all must be"),
        (lambda a: a.send(PAT, "Hi", reply_to=7), "reply_to must be"),
        (lambda a: a.send_document(PAT, "/no/such/file.pdf"), "no such file"),
        (lambda a: a.send_document(PAT, "/dev/zero"), "no such file"),
        (lambda a: a.send_document(PAT, "file://["), "Cannot attach"),
        (lambda a: a.send_document(PAT, __file__, file_name=7), "file_name must be"),
        (lambda a: a.send(PAT, "Hi", metadata="Subject"), "metadata must be"),
        (lambda a: a.send_image(PAT, "https://x.test/a.png", ["A"]), "must be text"),
        (lambda a: a.send_multiple_images(PAT, ["a.png"]), "pairs"),
        (lambda a: a.send_multiple_images(PAT, [("https://x.test/a.png", 7)]), "pairs"),
        (lambda a: a.send_multiple_images(PAT, None), "pairs"),
        (lambda a: a.submit(mail(sender="boss@example.test")), "From"),
    ],
)
async def test_a_mistake_is_refused_with_its_cause(home, attempt, words):
    result = await attempt(home.adapter())
    assert not result.success and words in result.error
    assert await home.reviewer.drafts() == []


async def test_the_same_reply_is_one_draft_however_late_and_reports_its_state(home, skip_ahead):
    adapter, ref = home.adapter(), home.receive(mail())
    results = await asyncio.gather(*(adapter.send(PAT, "Yes", ref) for _ in range(5)))
    [draft] = await home.reviewer.drafts()
    assert {result.draft_id for result in results} == {draft.id}
    await home.reviewer.reject(draft.id, OWNER)
    skip_ahead(home, days=30)
    again = await adapter.send(PAT, "Yes", ref)
    assert (again.draft_id, again.state) == (draft.id, "rejected")


async def test_another_agent_parent_or_envelope_is_another_draft(home):
    ref = home.receive(mail())
    await home.adapter().send(PAT, "Yes", ref)
    await home.adapter(agent="second").send(PAT, "Yes", ref)
    await home.adapter().send(PAT, "Yes", home.receive(mail()))
    await home.adapter().send(PAT, "Yes", ref, {"bcc": ["log@example.test"]})
    assert len(await home.reviewer.drafts()) == 4


async def test_mail_with_no_parent_repeats_while_held_or_for_ten_minutes(home, skip_ahead):
    first = await home.hold()
    skip_ahead(home, minutes=11)
    assert (await home.hold()).id == first.id
    await home.reviewer.reject(first.id, OWNER)
    second = await home.hold()
    await home.reviewer.reject(second.id, OWNER)
    assert first.id != second.id == (await home.hold()).id


async def test_an_idempotency_key_names_one_mail(home, skip_ahead):
    first = await home.hold(idempotency_key="a")
    await home.reviewer.reject(first.id, OWNER)
    skip_ahead(home, days=1)
    assert (await home.hold(idempotency_key="a")).id == first.id
    assert (await home.hold(idempotency_key="b")).id != first.id
    other = await home.adapter().send(PAT, "Other words", metadata={"idempotency_key": "a"})
    assert not other.success and first.id in other.error


async def test_the_stated_limits_refuse_by_name(home, tmp_path):
    home.configure(
        limits={"max_outgoing_bytes": 4000, "max_recipients": 2, "max_held_per_agent": 1}
    )
    adapter = home.adapter()
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(2**36)
    (tmp_path / "grows").write_bytes(bytes(3500))
    for result, setting in [
        (await adapter.send(PAT, "x" * 4001), "max_outgoing_bytes"),
        (await adapter.send_document(PAT, tmp_path / "huge"), "max_outgoing_bytes"),
        (await adapter.send_document(PAT, tmp_path / "grows"), "max_outgoing_bytes"),
        (await adapter.send([f"{n}@customer.test" for n in range(3)], "Hi"), "max_recipients"),
        (await adapter.send("a@x.test", "Hi", None, {"subject": "a " * 5001}), "subject"),
        (await adapter.send("a@x.test, b@x.test, c@x.test", "Hi"), "max_recipients"),
    ]:
        assert not result.success and setting in result.error

    first = await adapter.send(PAT, "One")
    assert "max_held_per_agent" in (await adapter.send(PAT, "Two")).error
    assert await adapter.send(PAT, "One") == first
    assert (await home.adapter(agent="second").send(PAT, "Two")).success
    await home.reviewer.reject(first.draft_id, OWNER)
    assert (await adapter.send(PAT, "Two")).success
