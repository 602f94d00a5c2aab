"""Who should have which duty. Every process works out the same answer from the same rows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from mailhold.cluster.duty import kind_and_name


def share_out(offers: Mapping[str, Collection[str]], owners: Mapping[str, str]) -> dict[str, str]:
    """From the duties that each process offers to do. As few as possible leave their owner."""
    able: dict[str, list[str]] = defaultdict(list)
    for process in sorted(offers):
        for duty in offers[process]:
            able[duty].append(process)
    kinds = {duty: kind_and_name(duty)[0] for duty in sorted(able)}
    plan = {duty: owners[duty] for duty in kinds if owners.get(duty) in able[duty]}
    load = Counter((process, kinds[duty]) for duty, process in plan.items())

    def least_busy(duty: str) -> str:
        processes, kind = able[duty], kinds[duty]
        return min(processes, key=lambda process: load[process, kind])

    for duty, kind in kinds.items():
        if duty not in plan:
            plan[duty] = least_busy(duty)
            load[plan[duty], kind] += 1
    is_even = False
    while not is_even:
        is_even = True
        for duty, kind in kinds.items():
            owner, other = plan[duty], least_busy(duty)
            if load[owner, kind] > load[other, kind] + 1:
                load[owner, kind] -= 1
                load[other, kind] += 1
                plan[duty], is_even = other, False
    return plan
