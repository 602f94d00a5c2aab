"""Any order of proposals, decisions, claims, outcomes and crashes, against a model of the rules.

The store, the gate, the reviewer and the courier's bookkeeping are real. Only the wire is played:
a mail has left when its claim has been used.
"""

import asyncio
import contextlib
import tempfile
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from mailhold import clock
from mailhold.errors import Refused
from mailhold.message.compose import Letter
from mailhold.outbound import outcomes
from mailhold.outbound.courier import Courier
from mailhold.outbound.gate import Gate
from mailhold.outbound.proposal import Proposal
from mailhold.outbound.states import Outcome, Step
from mailhold.reviewer import Edit
from mailhold.store import claims, drafts
from tests.support.rig import OWNER, Home, account_entry

UNDO_SECONDS, LIFE_SECONDS = 10, 3600
ENDINGS = {Step.SEND: "sent", Step.DOUBT: "unknown", Step.FAIL: "failed", Step.DEFER: "approved"}
picks = st.integers(0, 5)
rarely = st.sampled_from([False, False, False, True])


@dataclass
class Expected:
    id: str
    digest: str
    raw: bytes
    held_at: float
    state: str = "held"
    round: int = 1
    approved_at: float | None = None
    # Whether this round's approval may have put the mail on the wire.
    has_left: bool = False


class DraftsLife(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = contextlib.ExitStack()
        self.do = self.stack.enter_context(asyncio.Runner()).run
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        no_server = SimpleNamespace(port=1, security="none")
        account = account_entry("support@example.test", 1, no_server) | {"save_sent": False}
        home = self.stack.enter_context(contextlib.closing(Home(folder, account)))
        home.configure(approvals={"undo_seconds": UNDO_SECONDS, "expire_hours": 1})
        self.settings, self.store, self.reviewer = home.settings, home.store, home.reviewer
        self.courier = Courier(self.settings, self.store)
        self.seconds, start = 0, clock.now()
        self.stack.callback(setattr, clock, "now", clock.now)
        clock.now = lambda: start + timedelta(seconds=self.seconds)
        self.drafts, self.by_key, self.in_hand, self.spent = {}, {}, {}, []
        self.is_paused = False

    def teardown(self):
        self.stack.close()

    def pick(self, number, *states):
        """Mostly one in a state that fits, so that runs get far."""
        fitting = [it for it in self.drafts.values() if it.state in states and number < 5]
        among = fitting or [*self.drafts.values()]
        return among[number % len(among)]

    def expect(self, draft):
        raw = self.store.read_now(drafts.raw, draft.id)
        self.drafts[draft.id] = Expected(draft.id, draft.digest, raw, self.seconds)

    def hold_again(self, it):
        it.state, it.round, it.held_at = "held", it.round + 1, self.seconds
        it.approved_at, it.has_left = None, False

    def attempt(self, is_allowed, action):
        try:
            action()
        except Refused as refusal:
            assert not is_allowed, refusal
        else:
            assert is_allowed
        return is_allowed

    def decide(self, it, states, is_replay, decision, *args, **options):
        """A replay is a button from the round before."""
        call = decision(it.id, *args, round=it.round - is_replay, **options)
        return self.attempt(it.state in states and not is_replay, lambda: self.do(call))

    def may_leave(self, it):
        return not self.is_paused and self.seconds - it.approved_at <= LIFE_SECONDS

    @initialize()
    def one_is_on_the_wire_and_one_approved(self):
        self.propose("a")
        self.approve(0, is_replay=False)
        self.courier_looks(30, crashes=False)
        self.put_on_the_wire(0)
        self.propose("b")
        self.approve(0, is_replay=False)

    @rule(key=st.sampled_from("abcd"))
    def propose(self, key):
        letter = Letter(to="pat@customer.test", subject="Hello", body=key)
        proposal = Proposal("bot", letter, idempotency_key=key)
        draft = self.do(Gate(self.settings, self.store).hold(proposal))
        if key not in self.by_key:
            self.expect(draft)
        assert draft.id == self.by_key.setdefault(key, draft.id)

    @rule(number=picks, is_replay=rarely)
    def approve(self, number, is_replay):
        it = self.pick(number, "held")
        self.decide(it, [], False, self.reviewer.approve, "0" * 64, OWNER)
        is_too_late = self.seconds - it.held_at >= LIFE_SECONDS
        if it.state == "held" and is_too_late and not is_replay:
            it.state = "expired"
        if self.decide(it, ["held"], is_replay, self.reviewer.approve, it.digest, OWNER):
            it.state, it.approved_at = "approved", self.seconds

    @rule(number=picks, is_replay=rarely)
    def undo(self, number, is_replay):
        it = self.pick(number, "approved", "sending")
        if self.decide(it, ["approved"], is_replay, self.reviewer.undo, OWNER):
            self.hold_again(it)

    @rule(number=picks, is_replay=rarely)
    def reject(self, number, is_replay):
        it = self.pick(number, "held", "failed")
        if self.decide(it, ["held", "failed"], is_replay, self.reviewer.reject, OWNER):
            it.state = "rejected"

    @rule(number=picks, is_replay=rarely)
    def retry(self, number, is_replay):
        states = ["failed", "rejected", "expired"]
        it = self.pick(number, *states, "unknown")
        if self.decide(it, states, is_replay, self.reviewer.retry, OWNER):
            self.hold_again(it)

    @rule(number=picks, is_replay=rarely)
    def edit(self, number, is_replay):
        it, edit = self.pick(number, "held"), Edit(body=f"Edit {len(self.drafts)}")
        if self.decide(it, ["held"], is_replay, self.reviewer.edit, edit, OWNER):
            it.state = "superseded"
            self.expect(self.do(self.reviewer.drafts())[-1])

    @rule(number=picks, was_sent=st.booleans())
    def resolve(self, number, was_sent):
        it = self.pick(number, "unknown")
        if self.decide(it, ["unknown"], False, self.reviewer.resolve, OWNER, was_sent=was_sent):
            it.state = "sent" if was_sent else "failed"

    @rule(is_paused=rarely)
    def pause(self, is_paused):
        self.is_paused = is_paused
        self.do((self.reviewer.pause if is_paused else self.reviewer.resume)(OWNER))

    @rule(seconds=st.sampled_from([30, 30, 30, 30, 3, LIFE_SECONDS + 1]), crashes=st.booleans())
    def courier_looks(self, seconds, crashes):
        self.seconds += seconds
        if crashes:
            for claim in self.in_hand.values():
                it = self.drafts[claim.draft.id]
                it.state = "unknown" if it.has_left else "approved"
                self.spent.append(claim)
            self.in_hand = {}
        tokens = {claim.token for claim in self.in_hand.values()}
        granted, _, _ = self.store.write_now(self.courier._plan, tokens, clock.now())
        for claim in granted:
            it = self.drafts[claim.draft.id]
            assert (it.state, it.has_left, claim.raw) == ("approved", False, it.raw)
            assert self.may_leave(it) and self.seconds - it.approved_at >= UNDO_SECONDS
            it.state, self.in_hand[it.id] = "sending", claim
        for it in self.drafts.values():
            if it.state == "held" and self.seconds - it.held_at >= LIFE_SECONDS:
                it.state = "expired"
            elif it.state == "approved" and self.seconds - it.approved_at > LIFE_SECONDS:
                if self.store.read_now(drafts.get, it.id).state == "held":
                    self.hold_again(it)
            elif it.state == "approved" and seconds >= 30 and not (crashes or self.is_paused):
                assert len(self.in_hand) == claims.MOST_AT_ONCE, "an approved mail was left lying"

    @precondition(lambda self: self.in_hand)
    @rule(number=picks)
    def put_on_the_wire(self, number):
        claim = [*self.in_hand.values()][number % len(self.in_hand)]
        it = self.drafts[claim.draft.id]
        if self.attempt(self.may_leave(it) and not it.has_left, lambda: self.use(claim)):
            it.has_left = True

    @precondition(lambda self: self.in_hand)
    @rule(number=picks, step=st.sampled_from([*ENDINGS, None]))
    def end_the_attempt(self, number, step):
        """With no step, the relay met an error of its own."""
        self.put_on_the_wire(number)
        claim = self.in_hand.pop([*self.in_hand][number % len(self.in_hand)])
        it = self.drafts[claim.draft.id]
        if step and not it.has_left:
            step = Step.DEFER
        self.store.write_now(
            outcomes.report, self.settings, claim, step and Outcome(step, "Answer")
        )
        it.state = ENDINGS[step or (Step.DOUBT if it.has_left else Step.FAIL)]
        it.has_left &= step is not Step.DEFER
        self.spent.append(claim)

    def use(self, claim):
        self.store.write_now(claims.use, self.settings, claim)

    @invariant()
    def no_old_claim_works(self):
        for claim in self.spent[-2:]:
            self.attempt(False, lambda claim=claim: self.use(claim))

    @invariant()
    def no_doubtful_draft_is_retried(self):
        for it in self.drafts.values():
            if it.state == "unknown":
                self.decide(it, [], False, self.reviewer.retry, OWNER)

    @invariant()
    def the_store_agrees(self):
        stored = [(d.id, d.state, d.round, d.digest) for d in self.store.read_now(drafts.listing)]
        assert stored == [(it.id, it.state, it.round, it.digest) for it in self.drafts.values()]


TestDraftsLife = DraftsLife.TestCase
TestDraftsLife.settings = settings(max_examples=15, stateful_step_count=30)
