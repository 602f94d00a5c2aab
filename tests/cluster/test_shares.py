from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from mailhold.cluster.duty import Kind, key_of
from mailhold.cluster.shares import share_out

ACCOUNTS = [key_of(Kind.ACCOUNT, f"box{n}") for n in range(14)]
DUTIES = [*ACCOUNTS, *(key_of(Kind.JOB, name) for name in ("digest", "triage", "export"))]
PROCESSES = st.sampled_from("abcde")
OWNERS = st.dictionaries(st.sampled_from(DUTIES), PROCESSES)


@given(st.sets(PROCESSES, min_size=1), OWNERS)
def test_each_kind_is_even_and_no_more_move_than_must(present, owners):
    plan = share_out(dict.fromkeys(present, DUTIES), owners)
    assert sorted(plan) == sorted(DUTIES)
    for kind in (ACCOUNTS, DUTIES[len(ACCOUNTS) :]):
        load = Counter(plan[duty] for duty in kind)
        assert max(load.values()) - min(load[process] for process in present) <= 1
        for process in present:
            had = [duty for duty in kind if owners.get(duty) == process]
            assert sum(plan[duty] == process for duty in had) == min(len(had), load[process])


@given(st.dictionaries(PROCESSES, st.sets(st.sampled_from(DUTIES))), OWNERS, st.randoms())
def test_processes_that_each_take_steps_come_to_rest_with_what_they_offered(offers, owners, chance):
    owners = {duty: it for duty, it in owners.items() if duty in offers.get(it, ())}
    for _ in range(20):
        for me in chance.sample(sorted(offers), len(offers)):
            for duty, planned in share_out(offers, owners).items():
                if owners.get(duty) == me != planned:
                    del owners[duty]
                elif planned == me:
                    owners.setdefault(duty, me)
    assert owners == share_out(offers, owners)
    assert owners.keys() == set().union(*offers.values())
    assert all(duty in offers[owner] for duty, owner in owners.items())
