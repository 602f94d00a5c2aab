"""Steady traffic for a long time, to see whether the service grows. Linux only."""

import argparse
import asyncio
import itertools
import json
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from faults.campaign import PATIENCE
from faults.checker import BREACHES, judge
from faults.office import open_office

MAILS_PER_SECOND = 10
# What still counts as level: each of these swings with the work in hand.
ALLOWANCE = {"megabytes": 5, "tasks": 5, "handles": 5, "threads": 2}


def growth(samples):
    """By measure, its lowest level in each quarter of the run, and the last less the second.

    Work in hand comes and goes, but a leak raises the floor. The first quarter is left out,
    since caches and thread pools fill then.
    """
    cuts = [len(samples) * quarter // 4 for quarter in range(5)]
    found = {}
    for name in ALLOWANCE:
        parts = (samples[start:end] for start, end in itertools.pairwise(cuts))
        levels = [min(sample[name] for sample in part) for part in parts]
        found[name] = levels, levels[3] - levels[1]
    return found


async def _sample(office):
    processes = [Path(f"/proc/{pid}") for pid in office.service.pids]
    pages = sum(int((it / "statm").read_text().split()[1]) for it in processes)
    tasks = re.findall(r"(?m)^mailhold_tasks (\S+)", await office.service.metrics())
    if not tasks:
        raise RuntimeError("The metrics have no mailhold_tasks.")
    return {
        "megabytes": pages * os.sysconf("SC_PAGE_SIZE") / 2**20,
        "tasks": sum(map(float, tasks)),
        "handles": sum(len([*(it / "fd").iterdir()]) for it in processes),
        "threads": sum(len([*(it / "task").iterdir()]) for it in processes),
    }


def _show(moment, sample):
    print(f"{moment}:", ", ".join(f"{n:.0f} {name}" for name, n in sample.items()), flush=True)


async def run(folder, minutes):
    samples = []
    async with open_office(folder, 1, movable_clock=False) as office:
        _show("At rest", await _sample(office))
        accounts, began = itertools.cycle(office.accounts), time.monotonic()

        async def take_sample():
            samples.append(await _sample(office))

        async with asyncio.TaskGroup() as group:
            for number in range(round(minutes * 60 * MAILS_PER_SECOND)):
                await asyncio.sleep(began + number / MAILS_PER_SECOND - time.monotonic())
                group.create_task(office.traffic.ordinary(next(accounts)))
                if number % (2 * MAILS_PER_SECOND) == 0:
                    group.create_task(take_sample())
                if samples and number % (60 * MAILS_PER_SECOND) == 0:
                    _show(f"{number} mails", samples[-1])
        rate = office.traffic.mails / (time.monotonic() - began)
        await office.finish(PATIENCE)
        _show("At rest, afterwards", await _sample(office))
    return office, samples, rate


def main():
    parser = argparse.ArgumentParser(prog="python -m faults.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    if not options.minutes >= 0.2:
        parser.error("--minutes must be at least 0.2")
    folder = Path(tempfile.mkdtemp(prefix="soak-"))
    office, samples, rate = asyncio.run(run(folder, options.minutes))

    print("\nLowest levels, by quarter of the run:")
    grown, has_grown = {}, False
    for name, (levels, more) in growth(samples).items():
        grown[name], grows = round(more, 1), more > ALLOWANCE[name]
        row = "".join(f"{level:8.1f}" for level in levels)
        print(f"  {name:<10}{row}  {more:+6.1f}  {'GROWS' if grows else 'level'}")
        has_grown |= grows
    found, crashes = judge(office.record.path), office.service.crashes
    has_failed = has_grown or crashes > 0 or any(found[kind] for kind in BREACHES)
    if has_failed:
        print(f"The record, the log and the store are in {folder}")
    else:
        shutil.rmtree(folder)
    counts = {"mails": office.traffic.mails, "mails_per_second": round(rate, 1)}
    counts |= {"sent": len(office.reviewer.sent), "crashes": crashes}
    print(json.dumps(counts | found | {"growth": grown}))
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
