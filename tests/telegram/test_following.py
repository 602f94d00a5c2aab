from datetime import timedelta

from mailhold import clock
from mailhold.approvals.chat.pace import Pace
from mailhold.outbound.states import State
from mailhold.store import events
from mailhold.store.events import Progress
from tests.support.mails import mail
from tests.support.rig import OWNER
from tests.support.waiting import eventually


def bounce_of(draft):
    report = 'multipart/report; report-type=delivery-status; boundary="b"'
    body = (
        "--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; mx.test\n\n"
        "Final-Recipient: rfc822; pat@customer.test\nAction: failed\nStatus: 5.1.1\n\n"
        f"--b\nContent-Type: text/rfc822-headers\n\nMessage-ID: {draft.message_id}\n\n--b--"
    )
    headers = {"Content-Type": report, "Return-Path": "<>"}
    return mail(body, sender="mailer-daemon@mx.test", subject="See bait.example", headers=headers)


def replies_to(telegram, card):
    return [m for m in telegram.messages if m.reply_to == card.id and not m.silent]


async def test_a_decision_elsewhere_redraws_the_card_quietly(home, chat, telegram):
    draft = await home.hold()
    async with chat.running(), home.courier():
        card = await chat.card(draft)
        await home.approve(draft)
        await chat.card(draft, "Sent. Approved by terminal:owner.")
        await chat.caught_up()
    assert telegram.messages == [card] and card.buttons == {}


async def test_an_unknown_outcome_is_announced_once_and_resolved_here(home, chat, telegram, smtp):
    smtp.drop("dot")
    draft = await home.hold()
    async with chat.running(), home.courier():
        card = await chat.card(draft)
        await chat.press(card, "Approve")
        await eventually(lambda: replies_to(telegram, card))
    async with chat.running():
        assert await chat.press(card, "did not arrive") == "Recorded as not sent."
        await eventually(lambda: card.offers("Review again"))
        await chat.caught_up()
    [notice] = replies_to(telegram, card)
    assert "may or may not have left" in notice.text


async def test_a_failure_and_a_bounce_are_announced(home, chat, telegram, smtp):
    smtp.refuse("gone@customer.test")
    failing, bouncing = await home.hold(to="gone@customer.test"), await home.hold()
    async with chat.running(), home.courier():
        cards = [await chat.card(failing), await chat.card(bouncing)]
        for card in cards:
            await chat.press(card, "Approve")
        home.receive(bounce_of(await home.reaches(bouncing, "sent")))
        [failed], [bounced] = [await eventually(lambda c=c: replies_to(telegram, c)) for c in cards]
    assert "Could not be sent" in failed.text and "550" in failed.text
    assert "bait.example" in bounced.text and "bait" not in bounced.live_text + cards[1].live_text


async def test_an_approval_that_lapses_is_announced(home, chat, telegram):
    draft = await home.hold()
    async with chat.running():
        card = await chat.card(draft)
        await chat.press(card, "Approve")
    home.configure(email={"release": "drafts"})
    async with chat.running(), home.courier():
        [notice] = await eventually(lambda: replies_to(telegram, card))
    assert "release is now by drafts" in notice.text and card.offers("Approve")


async def test_drafts_that_expire_together_make_one_notice(home, chat, telegram, monkeypatch):
    ref = home.receive(mail())
    drafts = [await home.hold(f"Answer {number}", reply_to=ref) for number in range(12)]
    later = clock.now() + timedelta(hours=73)
    async with chat.running():
        fold = await chat.message("9 more drafts")
        monkeypatch.setattr(clock, "now", lambda: later)
        async with home.courier():
            notice = await chat.message("12 drafts expired")
        for draft in drafts[:3]:
            assert (await chat.card(draft, "Expired")).offers("Review again")
        await eventually(lambda: "No more" in fold.text)
    async with chat.running(Pace(interval=0, gather=0)):
        await chat.caught_up()
    assert not notice.silent and len(telegram.messages) == 5


async def test_history_gets_no_cards_but_what_still_needs_a_person_does(home, chat, telegram, smtp):
    smtp.refuse("gone@customer.test")
    sent, rejected, doubtful, held = [await home.hold(f"Text {number}") for number in range(4)]
    failed = await home.hold(to="gone@customer.test")
    await home.reviewer.reject(rejected.id, OWNER)
    async with home.courier():
        for draft, state in ((sent, "sent"), (failed, "failed"), (doubtful, "unknown")):
            if draft is doubtful:
                smtp.drop("dot")
            await home.approve(draft)
            await home.reaches(draft, state)
    async with chat.running():
        await chat.caught_up()
    assert telegram.messages == [telegram.card(doubtful.id), telegram.card(held.id)]


async def test_live_mail_gets_a_card_only_if_it_needs_a_person(home, chat, telegram, smtp):
    home.go_live(allowed_recipients=["@customer.test"])
    smtp.refuse("gone@customer.test")
    async with chat.running():
        await chat.health(True)
        held = await home.hold(to="pat@elsewhere.test")
        await chat.card(held, "Not in live.allowed_recipients")
        await home.hold("This simply goes out.")
        failed = await home.adapter().send("gone@customer.test", "Hello")
        await eventually(lambda: telegram.card(failed.draft_id))
    assert len(smtp.received) == 1 and len(telegram.messages) == 2


async def test_mail_that_the_agent_fails_on_is_reported_once_without_its_text(home, chat, telegram):
    def set_aside(tx):
        for delivery in events.take(tx, "default", 10):
            events.fail(tx, delivery, "PRIVATE", 3, Progress.SET_ASIDE, None)

    home.store.write_now(events.register, "default")
    async with chat.running():
        refs = [home.receive(mail("PRIVATE", subject=f"PRIVATE {number}")) for number in (1, 2)]
        home.store.write_now(set_aside)
        notice = await chat.message("keeps failing on 2 mails")
    async with chat.running():
        await chat.caught_up()
    assert telegram.messages == [notice]
    assert "PRIVATE" not in notice.text and all(ref in notice.text for ref in refs)


async def test_a_flood_in_one_thread_folds_and_none_is_dropped(home, chat, telegram):
    ref = home.receive(mail())
    drafts = [await home.hold(f"Answer {number}", reply_to=ref) for number in range(7)]
    elsewhere = await home.hold("Another thread")
    async with chat.running():
        notice = await chat.message("4 more drafts")
        assert telegram.card(elsewhere.id) and len(telegram.messages) == 5
        await chat.caught_up()
    drafts.append(await home.hold("Answer 7", reply_to=ref))
    async with chat.running():
        await eventually(lambda: "5 more drafts" in notice.text)
        await chat.press(notice, "Show the next")
        await chat.card(drafts[3])
        await eventually(lambda: "4 more drafts" in notice.text)
        for draft in drafts:
            await chat.press(await chat.card(draft), "Reject")
        await eventually(lambda: "No more" in notice.text and not notice.buttons)
    assert telegram.showing("📚") == [notice] and len(telegram.messages) == 10
    assert len(await home.reviewer.drafts([State.REJECTED])) == len(drafts)


async def test_an_outcome_goes_ahead_of_a_queue_of_new_cards(home, chat, telegram):
    first, *rest = [await home.hold(f"Text {number}") for number in range(6)]
    second_card = telegram.stall("sendMessage", matching="Text 1")
    async with chat.running():
        await eventually(lambda: second_card.reached)
        await chat.press(await chat.card(first), "Approve")
        second_card.release()
        await chat.card(rest[-1])
    posts = [method for method, _ in telegram.calls if method in ("sendMessage", "editMessageText")]
    assert posts.index("editMessageText") == 2
