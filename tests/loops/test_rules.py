"""Each rule, on whole threads."""

import pytest

from mailhold.followups.digest_mark import new_digest_id
from tests.support.digests import round_of
from tests.support.outside_mail import outside_mail
from tests.support.rig import OWNER
from tests.support.threads import (
    ALIAS,
    COLLEAGUE,
    KIM,
    ME,
    OTHER_ACCOUNT,
    PAT,
    Thread,
    kinds,
    open_loops,
    states,
    suggested,
    with_alias_and_second_account,
)

OWED, AWAITED, NOTHING = ["needs-reply"], ["waiting-on-them"], []
ASK, DAY = "Could you send the plan?", 24
AWAY = {"Auto-Submitted": "auto-replied"}
BOUNCE = {"Return-Path": "<>", "X-Failed-Recipients": PAT}
INVITATION = {"Content-Type": "text/calendar; method=REQUEST"}
EVENT = "BEGIN:VCALENDAR\nSUMMARY:Can you come?\nEND:VCALENDAR"
FORWARDED = f"FYI\n\n----- Forwarded message -----\nFrom: {KIM}\nSubject: Offer\n\nCan you pay?"
LIST = {"List-Unsubscribe": "<https://customer.test/leave>"}


def digest():
    return {"Message-ID": new_digest_id("example.test"), "Auto-Submitted": "auto-generated"}


THREADS = {
    # Needs a reply
    "their question": (OWED, lambda t: t.theirs(hours=25)),
    "their statement": (OWED, lambda t: t.theirs("The plan has changed.")),
    "their mail of today": (NOTHING, lambda t: t.theirs(hours=23)),
    "their mail to an alias": (OWED, lambda t: t.theirs(to=f"Help <{ALIAS.upper()}>")),
    "their mail to a tagged address": (OWED, lambda t: t.theirs(to="support+x@example.test")),
    "their mail after our answer": (OWED, lambda t: t.theirs().ours().theirs("And the price?", 50)),
    # Waiting on them
    "our question": (AWAITED, lambda t: t.ours(ASK, 73)),
    "our question of two days ago": (NOTHING, lambda t: t.ours(ASK, 71)),
    "our question in the subject": (AWAITED, lambda t: t.ours("See you.", subject="Lunch?")),
    "our question in Chinese": (AWAITED, lambda t: t.ours("你能确认吗？")),
    "our question in answer to theirs": (AWAITED, lambda t: t.theirs().ours("Which one?")),
    "our statement": (NOTHING, lambda t: t.ours("The plan has changed.")),
    "a question mark in a link": (
        NOTHING,
        lambda t: t.ours("See https://a.test/?q=1 or b.test/x?y"),
    ),
    "a question mark ending a link": (NOTHING, lambda t: t.ours("At <https://a.test/x?> it is.")),
    "a question that we quote": (NOTHING, lambda t: t.theirs().ours("Yes.\n\n> Can you confirm?")),
    "a question in our signature": (NOTHING, lambda t: t.ours("Done.\n-- \nQuestions? Call us")),
    "their question in our subject": (
        NOTHING,
        lambda t: t.theirs(subject="Lunch?").ours(subject="Re: Lunch?"),
    ),
    # Never opens
    "a no-reply sender": (NOTHING, lambda t: t.theirs(sender="no-reply@customer.test")),
    "a notification sender": (NOTHING, lambda t: t.theirs(sender="notifications@customer.test")),
    "a question to a no-reply sender": (NOTHING, lambda t: t.ours(ASK, to="noreply@customer.test")),
    "list mail": (NOTHING, lambda t: t.theirs(headers=LIST)),
    "an auto-reply": (NOTHING, lambda t: t.theirs(headers=AWAY)),
    "a copy": (NOTHING, lambda t: t.theirs(to=KIM, headers={"Cc": ME})),
    "their forward": (NOTHING, lambda t: t.theirs("FYI", subject="Fwd: Offer")),
    "their forward with a question": (OWED, lambda t: t.theirs("Yours?", subject="Fwd: Offer")),
    "their forward of a question": (NOTHING, lambda t: t.theirs(FORWARDED, subject="Fwd: Offer")),
    "a note to oneself": (NOTHING, lambda t: t.ours(ASK, to=ME)),
    "a note from our other account": (NOTHING, lambda t: t.theirs(sender=OTHER_ACCOUNT)),
    "their thanks": (NOTHING, lambda t: t.theirs().ours().theirs("Thanks so much!\n\nPat", 50)),
    "their thanks and a request": (
        OWED,
        lambda t: t.theirs().ours().theirs("Thanks! Please send the invoice.", 50),
    ),
    "an invitation": (
        NOTHING,
        lambda t: t.theirs(EVENT, subject="Invitation: Call", headers=INVITATION),
    ),
    "their mail of 29 days ago": (OWED, lambda t: t.theirs(hours=29 * DAY)),
    "their mail of 31 days ago": (NOTHING, lambda t: t.theirs(hours=31 * DAY)),
    "our question of 31 days ago": (NOTHING, lambda t: t.ours(ASK, 31 * DAY)),
    # Closes
    "our answer": (NOTHING, lambda t: t.theirs().ours()),
    "our answer from an alias": (NOTHING, lambda t: t.theirs().ours(sender=ALIAS)),
    "our answer from an unlisted alias": (NOTHING, lambda t: t.theirs().ours(sender="me@new.test")),
    "our answer from the other account": (
        NOTHING,
        lambda t: t.theirs().ours(sender=OTHER_ACCOUNT, account="home"),
    ),
    "our answer to their Reply-To": (
        NOTHING,
        lambda t: t.theirs(headers={"Reply-To": KIM}).ours(to=KIM),
    ),
    "our answer by a clock that is behind": (
        NOTHING,
        lambda t: t.theirs(hours=100).ours(hours=100.2),
    ),
    "their answer": (NOTHING, lambda t: t.ours(ASK, 100).theirs("Here it is.", 2)),
    "their answer to the other account": (
        NOTHING,
        lambda t: t.ours(ASK, 100).theirs("Here it is.", 2, to=OTHER_ACCOUNT, account="home"),
    ),
    "their colleague's answer": (
        NOTHING,
        lambda t: t.ours(ASK, 100).theirs("Here it is.", 2, sender=COLLEAGUE),
    ),
    "their answer through a list": (
        NOTHING,
        lambda t: t.ours(ASK, 100, to="dev@lists.test").theirs(
            "Use the new one.", 50, to="dev@lists.test", headers=LIST
        ),
    ),
    # Does not close
    "our auto-reply": (OWED, lambda t: t.theirs().ours("I am away.", headers=AWAY)),
    "our thanks": (OWED, lambda t: t.theirs().ours("Thank you!")),
    "our forward to someone else": (
        OWED,
        lambda t: t.theirs().ours("FYI", to=KIM, subject="Fwd: Offer"),
    ),
    "our note to ourselves": (OWED, lambda t: t.theirs().ours("Remember this.", to=OTHER_ACCOUNT)),
    "our acceptance": (
        OWED,
        lambda t: t.theirs().ours(EVENT, subject="Accepted: Call", headers=INVITATION),
    ),
    "our address on mail not in Sent": (OWED, lambda t: t.theirs().ours(in_sent=False)),
    "our mail in another thread": (OWED, lambda t: t.theirs().ours(headers={"In-Reply-To": None})),
    "their auto-reply": (AWAITED, lambda t: t.ours(ASK).theirs("I am away.", 80, headers=AWAY)),
    "a bounce": (
        AWAITED,
        lambda t: t.ours(ASK).theirs(
            "No such user.", 80, sender="mailer-daemon@customer.test", headers=BOUNCE
        ),
    ),
    "their bare thanks": (AWAITED, lambda t: t.ours(ASK).theirs("Thanks!", 80)),
    "their acceptance": (
        AWAITED,
        lambda t: t.ours(ASK).theirs(EVENT, 80, subject="Accepted: Call", headers=INVITATION),
    ),
    "a stranger who names our id": (
        AWAITED,
        lambda t: t.ours(ASK).theirs("Buy now.", 2, sender=KIM),
    ),
    "another customer of their provider": (
        AWAITED,
        lambda t: t.ours(ASK, to="pat@gmail.com").theirs("Buy now.", 2, sender="kim@gmail.com"),
    ),
    # Digests
    "a digest that arrives": (
        NOTHING,
        lambda t: t.theirs(ASK, sender="agent@bots.test", headers=digest()),
    ),
    "a digest in Sent": (
        NOTHING,
        lambda t: t.ours(f"{ASK} I will send it today.", headers=digest()),
    ),
    "a digest in an open thread": (OWED, lambda t: t.theirs().ours(headers=digest())),
}


async def test_what_is_open_after_each_thread(home):
    with_alias_and_second_account(home)
    names, found = {}, {name: [] for name in THREADS}
    for name, (_, write) in THREADS.items():
        write(thread := Thread(home))
        names |= dict.fromkeys(thread.refs, name)
    for loop in await open_loops(home):
        found[names[loop.ref]].append(loop.kind.value)
    assert found == {name: expected for name, (expected, _) in THREADS.items()}
    assert await suggested(home) == []


async def test_the_clock_runs_from_the_oldest_unanswered_mail(home):
    owed = Thread(home).theirs(hours=300).ours(hours=290).theirs(hours=200).theirs("Well?", 1)
    awaited = Thread(home, "Plan").ours(ASK, 100).ours("Any news?", 1)
    assert [(e.since, e.ref, e.subject, e.counterparty) for e in await open_loops(home)] == [
        (owed.mails[2].at, owed.refs[-1], "Re: Offer", PAT),
        (awaited.mails[0].at, awaited.refs[-1], "Re: Plan", PAT),
    ]


@pytest.mark.parametrize("date", ["1 Jan 1999 00:00 +0000", "1 Jan 2099 00:00 +0000", None])
async def test_the_clock_is_the_servers_and_not_the_senders(home, date):
    thread = Thread(home).theirs(hours=30, headers={"Date": date})
    Thread(home).theirs(hours=1, headers={"Date": date})
    assert [loop.since for loop in await open_loops(home)] == [thread.mails[0].at]


async def test_a_loop_comes_due_without_new_mail_and_does_not_age_out(home, skip_ahead):
    Thread(home).theirs(hours=1)
    Thread(home).ours(ASK, 0.5)
    for hours, expected in ((0, []), (24, OWED), (48, OWED + AWAITED), (2000, OWED + AWAITED)):
        skip_ahead(home, hours=hours)
        assert await kinds(home) == expected


async def test_age_counts_when_mail_is_stored_and_not_when_it_is_looked_at(home, skip_ahead):
    Thread(home).theirs(hours=29 * DAY)
    skip_ahead(home, days=5)
    assert await kinds(home) == OWED


async def test_new_mail_in_an_old_thread_starts_the_clock(home):
    thread = Thread(home).theirs(hours=60 * DAY).theirs("Well?", 30)
    assert [loop.since for loop in await open_loops(home)] == [thread.mails[1].at]


async def test_the_thresholds_are_settings(home):
    Thread(home).theirs(hours=5)
    Thread(home).ours(ASK, 4)
    assert await kinds(home) == []
    home.configure(loops={"needs_reply_hours": 0, "waiting_hours": 3})
    assert await kinds(home) == OWED + AWAITED


async def test_the_noise_list_covers_subdomains_and_mail_that_is_stored(home):
    Thread(home).theirs(sender="pat@mail.shop.test")
    Thread(home).theirs(sender="pat@myshop.test", hours=50)
    assert await kinds(home) == OWED * 2
    home.configure(loops={"noise": ["@shop.test"]})
    assert [loop.counterparty for loop in await open_loops(home)] == ["pat@myshop.test"]


async def test_a_mail_to_two_accounts_is_one_loop(home):
    thread = Thread(with_alias_and_second_account(home)).theirs(headers={"Cc": OTHER_ACCOUNT})
    [first] = await open_loops(home)
    home.receive(thread.mails[0].raw, account="home", received_at=thread.mails[0].at)
    assert await open_loops(home) == [first]


async def test_a_mail_with_no_id_in_two_accounts_does_not_stop_the_upkeep(home):
    with_alias_and_second_account(home)
    thread = Thread(home).theirs(headers={"Message-ID": None})
    home.receive(thread.mails[0].raw, account="home", received_at=thread.mails[0].at)
    assert {loop.counterparty for loop in await open_loops(home)} == {PAT}


async def test_a_closed_loop_is_kept_and_only_newer_mail_opens_one_again(home):
    thread = Thread(home).theirs(hours=200)
    assert await states(home) == ["open"]
    thread.ours(hours=100)
    assert await states(home) == ["closed"]
    thread.theirs("This was held up on its way.", 150)
    assert await kinds(home) == []
    thread.theirs("One more thing.", 30)
    assert await states(home) == ["closed", "open"]


async def test_mail_answered_in_time_is_no_history_however_late_the_answer_is_synced(home):
    thread = Thread(home).theirs(hours=200)
    assert await kinds(home) == OWED
    thread.ours(hours=199)
    assert await states(home) == []


async def test_a_draft_closes_nothing_until_it_has_left(home, smtp):
    [parent] = Thread(home).theirs().refs
    rejected = await home.hold("No.", reply_to=parent)
    await home.reviewer.reject(rejected.id, OWNER)
    draft = await home.hold("Yes, confirmed.", reply_to=parent)
    assert await kinds(home) == OWED
    await home.approve(draft)
    assert await kinds(home) == OWED
    async with home.courier():
        await home.reaches(draft, "sent")
    assert await kinds(home) == []


async def test_a_digest_that_we_mailed_asks_and_promises_nothing(home, wall):
    home.configure(digest={"to": KIM}, loops={"waiting_hours": 0})
    Thread(home, "Tomorrow. I will send the plan. Are you in?").theirs()
    await round_of(home)
    [mailed] = await home.reviewer.drafts()
    async with home.courier():
        await home.reaches(mailed, "sent")
    assert (await kinds(home), await suggested(home)) == (OWED, [])


async def test_an_answer_to_the_id_that_the_provider_gave_our_mail_closes_it(home, skip_ahead):
    draft = await home.hold(ASK)
    await home.approve(draft)
    async with home.courier():
        await home.reaches(draft, "sent")
    renamed = {"Message-ID": "<y@provider.test>"}
    Thread(home).theirs("Here it is.", -0.1, headers={"In-Reply-To": "<y@provider.test>"})
    skip_ahead(home, days=4)
    assert await kinds(home) == AWAITED + OWED
    Thread(home).ours(
        ASK, 96, headers=renamed | {"X-Microsoft-Original-Message-ID": draft.message_id}
    )
    assert await kinds(home) == OWED


async def test_our_answer_counts_once_it_turns_up_in_sent(home):
    thread = Thread(home).theirs().ours(in_sent=False)
    assert await kinds(home) == OWED
    home.receive(thread.mails[1].raw, in_sent=True, received_at=thread.mails[1].at)
    assert await kinds(home) == []


@pytest.mark.slow
async def test_no_real_bounce_or_auto_reply_opens_a_loop(home):
    home.configure(loops={"needs_reply_hours": 0})
    found = outside_mail("automated")
    machines = [raw for raw, row in found if row["kind"] in ("bounce", "auto-reply")][::4]
    for raw in machines:
        home.receive(f"To: {ME}\r\n".encode() + raw)
    Thread(home).theirs()
    assert len(machines) > 20
    assert [loop.counterparty for loop in await open_loops(home)] == [PAT]
