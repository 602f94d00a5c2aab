from mailhold.outbound.states import TRANSITIONS, State, Step


def ways_into(target):
    return {
        (state, step)
        for state, steps in TRANSITIONS.items()
        for step, result in steps.items()
        if result is target
    }


def test_every_state_and_step_is_in_the_table():
    assert set(TRANSITIONS) == set(State)
    assert {step for steps in TRANSITIONS.values() for step in steps} == set(Step)


def test_sending_is_reached_only_through_an_approval():
    assert ways_into(State.SENDING) == {(State.APPROVED, Step.CLAIM)}
    assert ways_into(State.APPROVED) == {(State.HELD, Step.APPROVE), (State.SENDING, Step.DEFER)}


def test_what_may_have_left_never_returns_to_the_queue_by_itself():
    assert TRANSITIONS[State.SENT] == TRANSITIONS[State.FILED] == {}
    assert set(TRANSITIONS[State.UNKNOWN].values()) == {State.SENT, State.FILED, State.FAILED}
